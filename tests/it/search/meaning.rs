//! These need the model, in the folder that `MODEL_DIR` names. It is downloaded there if missing.

use agentdex::model::search::ModelSet;
use serde_json::json;

use super::{add, add_samples, agent, each, q, route, settled};
use crate::support::{Publisher, TestApp, eventually};

fn use_model(config: &mut agentdex::app::Config) {
    config.search.models = Some(super::models(ModelSet::Small));
}

#[tokio::test]
#[ignore = "needs the model"]
async fn a_task_finds_its_agent_with_no_word_in_common() {
    let app = TestApp::start_with(use_model).await;
    let _publisher = add_samples(&app).await;
    settled(&app).await;
    for (task, name) in [
        ("Is it going to snow tomorrow?", "Sky Watch"),
        ("what should I make for dinner", "Chef"),
        ("billing", "Ledger"),
        ("I have to fly to Paris", "Trip Planner"),
    ] {
        assert_eq!(app.found(&q(task)).await[0], name, "{task}");
        assert!(app.found(&format!("mode=keyword&{}", q(task))).await.is_empty(), "{task}");
    }
    assert!(app.found("q=billing&name=Chef").await.is_empty());
    assert_eq!(
        each(&route(&app, json!({"task": "I have to fly to Paris"})).await, "skillId"),
        ["bookflight"]
    );
}

#[tokio::test]
#[ignore = "needs the model"]
async fn nonsense_and_other_scripts_are_not_answered_with_noise() {
    let app = TestApp::start_with(use_model).await;
    let publisher = add_samples(&app).await;
    add(&app, &publisher, &agent(&publisher, "天气助手", "查询天气预报", &[("预报", "")])).await;
    settled(&app).await;
    for typed in ["asdfgh qwrtzp", "xkcdq", "!!!", "12345", "расписание поездов", "股票行情"]
    {
        assert!(app.found(&q(typed)).await.is_empty(), "{typed}");
    }
    assert_eq!(app.found(&q("今天天气")).await, ["天气助手"]);
    assert_eq!(
        route(&app, json!({"task": "Prove this theorem about prime numbers"})).await,
        json!([])
    );
}

#[tokio::test]
#[ignore = "needs the model"]
async fn a_word_that_the_model_does_not_know_means_what_the_cards_use_it_for() {
    let app = TestApp::start_with(use_model).await;
    let publisher = add_samples(&app).await;
    for (name, description, skill) in [
        ("Books", "Accounting.", ("Invoices", "Writes invoices and sends them through Likuxk.")),
        ("Likixk Nukuxk", "Lukixk likaxk.", ("Nukilixk", "Likaxk lukixk nikuxk.")),
    ] {
        add(&app, &publisher, &agent(&publisher, name, description, &[skill])).await;
    }
    settled(&app).await;
    assert_eq!(app.found("q=likuxk").await, ["Books", "Ledger"]);
    assert_eq!(app.found("q=likuxk&mode=keyword").await, ["Books"]);
}

#[tokio::test]
#[ignore = "needs the model"]
async fn stuffing_buys_no_rank_by_meaning_either() {
    let app = TestApp::start_with(use_model).await;
    let publisher = add_samples(&app).await;
    super::words::add_cheats(&app, &publisher).await;
    settled(&app).await;
    for typed in ["weather forecast", "weather", "What is the weather forecast for Oslo?"] {
        assert_eq!(app.found(&q(typed)).await[0], "Sky Watch", "{typed}");
    }
}

#[tokio::test]
#[ignore = "needs the model"]
async fn vectors_are_kept_in_the_database() {
    let app = TestApp::start_with(use_model).await;
    let _publisher = add_samples(&app).await;
    settled(&app).await;
    assert_eq!(app.store().await.vectors_after("", 10).await.unwrap().len(), 5);
    let before = app.get("/api/v1/agents?q=billing").await.expect(200);

    let app = app.restart_with(use_model).await;
    settled(&app).await;
    assert_eq!(app.get("/api/v1/agents?q=billing").await.expect(200), before);
}

#[tokio::test]
#[ignore = "needs the model"]
async fn a_newcomer_is_embedded_before_another_sites_large_cards() {
    let (app, flood) = (TestApp::start_with(use_model).await, Publisher::start());
    for at in 0..3 {
        add(&app, &flood, &super::limits::large_card(&flood, &format!("Flood {at}"), 1000, 9))
            .await;
    }
    let _publisher = add_samples(&app).await;
    eventually("it is found by meaning", async || {
        app.found("q=billing").await.contains(&"Ledger".into())
    })
    .await;
    assert!(app.get("/api/v1/stats").await.expect(200)["backlog"].as_u64() >= Some(3));
}

#[tokio::test]
#[ignore = "needs the model"]
async fn a_card_with_no_telling_word_is_filed_by_its_meaning() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    for (name, about) in
        [("Chef", "Suggests what to bake for dinner."), ("Sky", "Will it snow or rain tomorrow?")]
    {
        add(&app, &publisher, &agent(&publisher, name, about, &[(name, about)])).await;
    }
    assert!(app.found("category=living,travel").await.is_empty());

    // The second start finds the vectors stored.
    let mut app = app;
    for _ in 0..2 {
        app = app.restart_with(use_model).await;
        settled(&app).await;
        assert_eq!(app.found("category=living").await, ["Chef"]);
        assert_eq!(app.found("category=travel").await, ["Sky"]);
    }
}
