//! The visitor's task stays in view from the results to a comparison and an agent's page.

use serde_json::{Value, json};

use super::list;
use crate::support::{CARD_PATH, Reply, TestApp};

/// Gives a card thirty dull skills, and then one that reads receipts.
fn bury_a_skill(card: &mut Value) {
    let dull = |n| json!({"id": format!("s{n}"), "name": format!("Chore {n}"), "description": "Sweeps.", "tags": ["home"]});
    let sought = json!({
        "id": "read & file", "name": "Read receipts", "description": "Reads a photographed receipt.",
        "tags": ["paper"], "inputModes": ["image/png"],
    });
    card["skills"] = (0..30).map(dull).chain([sought]).collect();
}

#[tokio::test]
async fn a_result_opens_its_agent_at_the_skill_that_matched() {
    let app = TestApp::start().await;
    let (_site, id) = list(&app, "Butler", bury_a_skill).await;
    let first_skill = r#"<article class="skill"[^>]*><h3[^>]*>([^<]*)"#;

    let link = app.get("/?q=receipt").await.find(r#"<h3[^>]*><a href="([^"]*)""#);
    let page = app.get(&link).await;
    page.says(200, "Its best skill for “receipt” Read receipts");
    assert_eq!(page.find(first_skill), "Read receipts");
    assert!(page.find(r#"rel="canonical" href="([^"]*)""#).ends_with(&id));

    let page = app.get(&format!("/agents/{id}?skill=renamed&q=receipt")).await;
    assert_eq!(page.omits("best skill").find(first_skill), "Chore 0");
}

#[tokio::test]
async fn a_comparison_shows_the_skill_searched_for_with_its_own_modes() {
    let app = TestApp::start().await;
    let (_site, butler) = list(&app, "Butler", bury_a_skill).await;
    let (_other, weather) = list(&app, "Skyward", |_| {}).await;
    let compare = format!("/compare?id={butler}&id={weather}");

    for search in ["q=receipt", "tag=Paper"] {
        let page = app.get(&format!("{compare}&{search}")).await;
        page.says(200, "Matching skillRead receipts").says(200, "None of its skills");
        page.says(200, "Acceptsimage/pngFor that skilltext/plain")
            .says(200, "Read receiptsChore 0");
    }
    app.get(&compare).await.omits("Matching skill").says(200, "Acceptstext/plaintext/plain");
}

#[tokio::test]
async fn a_comparison_takes_each_agent_once_and_says_which_it_lacks() {
    let app = TestApp::start().await;
    let (_site, id) = list(&app, "Skyward", |_| {}).await;
    let (_other, other) = list(&app, "Almanac", |_| {}).await;

    let page = app.get(&format!("/compare?q=forecast&id={id}&id=gone-1&id={id}")).await;
    page.says(200, "1 agent is not listed here, and left out: gone-1.");
    assert_eq!(page.text.matches(r#"scope="col""#).count(), 1);
    let added = page.find(r#"href="([^"]*)">Add<"#);
    assert_eq!(added, format!("/compare?q=forecast&id={id}&id={other}"));
    let removed = app.get(&added).await.find(r#"href="([^"]*)">Remove<"#);
    assert_eq!(removed, format!("/compare?q=forecast&id={other}"));
}

#[tokio::test]
async fn ticks_go_on_to_the_next_page() {
    let app = TestApp::start().await;
    let (_site, id) = list(&app, "Almanac", |_| {}).await;
    let _other = list(&app, "Skyward", |_| {}).await;
    let ticked = r#"name="id" value="([^"]*)" checked"#;

    let first = app.get(&format!("/?sort=name&limit=1&id={id}")).await;
    let second = app.get(&first.find(r#"rel="next" href="([^"]*)""#)).await;
    assert_eq!([first.find(ticked), second.find(ticked)], [id.clone(), id]);
    second.says(200, "Skyward").says(200, "Almanac Tick up to 4");
}

#[tokio::test]
async fn loose_matches_neither_hide_close_ones_nor_deny_them() {
    let app = TestApp::start().await;
    let _close = list(&app, "Zed", bury_a_skill).await;
    let about = json!("Answers questions about the weather, and nothing that was photographed.");
    let _loose = list(&app, "Abe", |card| card["description"] = about).await;
    let search = "/?q=read+a+photographed+receipt";

    let first = app.get(&format!("{search}&limit=1")).await;
    let second = app.get(&first.says(200, "2 agents").find(r#"rel="next" href="([^"]*)""#)).await;
    second.says(200, "on this page are loose matches").omits("No agent here fits");

    let by_name = app.get(&format!("{search}&sort=name")).await;
    by_name.says(200, "1 agent").says(200, "“Best match” has all 2.").omits("Abe");
    app.get(&format!("{search}&sort=name&name=abe")).await.says(200, "No agent here fits well");
}

#[tokio::test]
async fn suggestions_keep_to_what_is_being_browsed() {
    let app = TestApp::start().await;
    let _inside = list(&app, "Sky Butler", bury_a_skill).await;
    let _outside = list(&app, "Skyward", |_| {}).await;

    let api = app.get("/tags/paper").await.find(r#"data-api="([^"]*)""#);
    let found = app.get(&format!("{api}&q=sky")).await.expect(200);
    assert_eq!((found[0]["text"].as_str(), found.get(1)), (Some("Sky Butler"), None));
    let found = app.get(&format!("{api}&q=read+rec")).await.expect(200);
    assert_eq!(found[0]["href"], "/?q=Read+receipts&allTags=paper");
}

#[tokio::test]
async fn the_overview_names_a_few_changes_and_the_breaking_ones_first() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "Butler", bury_a_skill).await;
    let mut card = site.card("Butler");
    bury_a_skill(&mut card);
    let skills = card["skills"].as_array_mut().unwrap();
    skills.pop();
    skills.iter_mut().for_each(|skill| skill["description"] = json!("Mops."));
    site.serve(CARD_PATH, Reply::json(&card));
    app.refresh().await;

    let page = app.get(&format!("/agents/{id}")).await;
    assert!(page.says(200, "All 31 changes").find(r#"class="change">(.*)"#).contains("Breaks"));
    assert_eq!(page.text.matches(r#"class="change""#).count(), 6);
}

#[tokio::test]
async fn a_page_ignores_parameters_that_it_does_not_know() {
    let app = TestApp::start().await;
    let (_site, id) = list(&app, "Skyward", |_| {}).await;
    let unknown = "mc_cid=1&gad_source=1&_ga=1&source=x&=&%ff";

    app.get(&format!("/?{unknown}")).await.says(200, "Find the agent");
    let agent = ["", "/try", "/history", "/card"].map(|part| format!("/agents/{id}{part}?"));
    let compare = format!("/compare?id={id}&");
    let others = ["/?q=sky&", "/tags/weather?", "/categories/travel?", &compare];
    for path in agent.iter().map(String::as_str).chain(others) {
        app.get(&format!("{path}{unknown}")).await.says(200, "Skyward");
    }
    app.get(&format!("/api/v1/agents?{unknown}")).await.expect(400);
}
