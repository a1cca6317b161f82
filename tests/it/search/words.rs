use serde_json::json;

use super::{add, add_samples, agent, each, q};
use crate::support::{Publisher, TestApp};

#[tokio::test]
async fn words_are_found_however_they_are_typed() {
    let app = TestApp::start().await;
    let _publisher = add_samples(&app).await;
    for (typed, name) in [
        ("FORECASTING", "Sky Watch"),
        ("please book me a flight to Oslo", "Trip Planner"),
        ("bookflight", "Trip Planner"),
        ("findHotel", "Trip Planner"),
        ("cafe", "Ledger"),
        ("invocies", "Ledger"),
        ("temperture", "Sky Watch"),
        ("ingred", "Chef"),
        ("translati", "Polyglot"),
        ("Polyglto", "Polyglot"),
        ("skywatch", "Sky Watch"),
    ] {
        assert_eq!(app.found(&q(typed)).await, [name], "{typed}");
    }
    assert!(app.found("q=xqzvw+jjkpt").await.is_empty());
}

#[tokio::test]
async fn other_scripts_are_found_by_their_words() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    for (name, description) in [
        ("天气助手", "查询城市的天气预报"),
        ("翻訳くん", "日本語の文章を英語に翻訳します"),
        ("여행 도우미", "항공권을 예약합니다"),
        ("Бухгалтер", "Выставляет счета и считает налоги"),
    ] {
        add(&app, &publisher, &agent(&publisher, name, description, &[("x", "")])).await;
    }
    for (typed, name) in [
        ("明天天气怎么样", "天气助手"),
        ("翻訳", "翻訳くん"),
        ("항공권 예약", "여행 도우미"),
        ("налогов", "Бухгалтер"),
    ] {
        assert_eq!(app.found(&q(typed)).await, [name], "{typed}");
    }
}

#[tokio::test]
async fn a_result_names_the_skills_that_matched() {
    let app = TestApp::start().await;
    let _publisher = add_samples(&app).await;
    let page = app.get("/api/v1/agents?q=storm").await.expect(200);
    let result = &page["results"][0];
    assert_eq!(each(&result["matchedSkills"], "id"), ["storm-alerts"]);
    assert_eq!((&result["weak"], &result["skillCount"]), (&json!(false), &json!(2)));
    assert!((0.0..=1.0).contains(&result["score"].as_f64().unwrap()));

    let skills = app.get("/api/v1/skills?q=storm+hotel").await.expect(200);
    let mut ids = each(&skills["results"], "id");
    ids.sort();
    assert_eq!((ids, &skills["total"]), (vec!["find_hotel", "storm-alerts"], &json!(2)));

    let doubtful = q("a room with a view of volcanoes, glaciers, fjords, puffins and whales");
    let page = app.get(&format!("/api/v1/agents?{doubtful}")).await.expect(200);
    assert_eq!(page["results"][0]["weak"], true);
}

#[tokio::test]
async fn an_exact_name_or_host_comes_first() {
    let (app, publisher, other) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let keen = [("Weather", "The weather."), ("Weather map", "Weather on a map.")];
    add(&app, &publisher, &agent(&publisher, "Weather Pro", "Weather.", &keen)).await;
    add(&app, &publisher, &agent(&publisher, "Weather", "Unrelated.", &[("x", "")])).await;
    add(&app, &other, &agent(&other, "The Who", "A band.", &[("x", "")])).await;
    assert_eq!(app.found("q=weather").await, ["Weather", "Weather Pro"]);
    assert_eq!(app.found("q=the+who").await, ["The Who"]);
    assert_eq!(app.found(&q(&other.url("/"))).await, ["The Who"]);
}

#[tokio::test]
async fn repeating_words_or_listing_many_skills_buys_no_rank() {
    let app = TestApp::start().await;
    let publisher = add_samples(&app).await;
    add_cheats(&app, &publisher).await;
    for typed in ["weather forecast", "forecast", "weather"] {
        let found = app.found(&q(typed)).await;
        assert_eq!((&*found[0], found.len()), ("Sky Watch", 3), "{typed}");
    }
}

pub async fn add_cheats(app: &TestApp, publisher: &Publisher) {
    let stuffing = "weather forecast ".repeat(40);
    add(app, publisher, &agent(publisher, "Loud", &stuffing, &[("Best", &stuffing)])).await;
    let names: Vec<String> = (0..300).map(|at| format!("Weather forecast {at}")).collect();
    let skills: Vec<_> = names.iter().map(|name| (&**name, "Weather forecast.")).collect();
    add(app, publisher, &agent(publisher, "Many", "Does everything.", &skills)).await;
}

#[tokio::test]
async fn a_copy_never_outranks_its_original() {
    let (app, home, elsewhere) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let original = agent(&home, "Sky Watch", "Tells the weather and much else.", &[("x", "")]);
    let mut renamed = agent(&elsewhere, "Weather", "Weather.", &[("Weather", "Weather.")]);
    renamed["supportedInterfaces"] = original["supportedInterfaces"].clone();
    add(&app, &elsewhere, &original).await;
    add(&app, &elsewhere, &renamed).await;
    let id = add(&app, &home, &original).await;
    app.compare().await;
    for typed in ["Sky Watch", "weather", "sky wtach"] {
        let page = app.get(&format!("/api/v1/agents?{}", q(typed))).await.expect(200);
        assert_eq!(page["results"][0]["id"], id, "{typed}");
        assert!(page["total"].as_u64() > Some(1));
    }
    assert_eq!(each(&super::route(&app, json!({"task": "weather"})).await, "agentId"), [&id]);
}

#[tokio::test]
async fn no_query_is_read_as_syntax() {
    let app = TestApp::start().await;
    let _publisher = add_samples(&app).await;
    let long = "rain falls mainly in Spain. ".repeat(1100);
    for typed in [
        "\"rain",
        "rain AND NOT (",
        "-rain",
        "name:rain*",
        "rain\0\u{202e}",
        "rain\" OR stamp EXISTS",
        "http://[x/?rain",
        "rain \\ % _ '",
        "rain 🌧️\u{301}",
        &long,
    ] {
        assert_eq!(app.found(&q(typed)).await, ["Sky Watch"], "{typed:.40}");
    }
    for typed in ["*", "\u{301}", "the", "\"\""] {
        assert!(app.found(&q(typed)).await.is_empty(), "{typed}");
    }
    let too_long = app.get(&format!("/api/v1/agents?q={}", "a".repeat(33_000))).await.expect(400);
    assert!(too_long["detail"].as_str().unwrap().contains("32 kB"));
}

#[tokio::test]
async fn suggestions_complete_names_tags_and_skills() {
    let app = TestApp::start().await;
    let publisher = add_samples(&app).await;
    let mut card = agent(&publisher, "Stock Room", "Counts goods.", &[("Count", "")]);
    card["skills"][0]["tags"] = json!(["storage"]);
    add(&app, &publisher, &card).await;
    let answer = app.get("/api/v1/suggest?q=Sto").await.expect(200);
    assert_eq!(each(&answer["suggestions"], "text"), ["Stock Room", "storage", "Storm alerts"]);
    assert_eq!(each(&answer["suggestions"], "kind"), ["agent", "tag", "skill"]);
}

#[tokio::test]
async fn similar_agents_share_a_subject() {
    let app = TestApp::start().await;
    let publisher = add_samples(&app).await;
    let card = agent(&publisher, "Brolly", "Weather for walkers.", &[("Rain", "Will it rain?")]);
    let id = add(&app, &publisher, &card).await;
    let answer = app.get(&format!("/api/v1/agents/{id}/similar")).await.expect(200);
    assert_eq!(each(&answer["results"], "name"), ["Sky Watch"]);
    app.get("/api/v1/agents/nobody/similar").await.expect(404);
}

#[tokio::test]
async fn a_card_named_after_a_host_ranks_below_that_hosts_own() {
    let (app, home, elsewhere) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let url = url::Url::parse(&home.url("/")).unwrap();
    let host = url.host_str().unwrap();
    add(&app, &home, &agent(&home, "Genuine", "Payments.", &[("x", "")])).await;
    add(&app, &elsewhere, &agent(&elsewhere, host, "Payments.", &[("x", "")])).await;
    assert_eq!(app.found(&q(host)).await, ["Genuine", host]);
}

#[tokio::test]
async fn a_skill_id_in_another_script_is_searchable() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    let mut card = agent(&publisher, "Sky", "Sky.", &[("Прогноз", "")]);
    card["skills"][0]["id"] = "погода".into();
    add(&app, &publisher, &card).await;
    assert_eq!(app.found(&q("погода")).await, ["Sky"]);
}
