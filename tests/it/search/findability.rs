//! What a card is found by beyond its standard members, and advice on being found.

use serde_json::json;

use super::{add, agent, each, q};
use crate::support::{Publisher, Reply, TestApp, eventually};

#[tokio::test]
async fn a_display_name_and_words_without_their_prefixes_are_found() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    let mut card = agent(&publisher, "HomeQuote", "根据面积和户型计算装修报价", &[]);
    card["displayName"] = "安居顾问".into();
    add(&app, &publisher, &card).await;
    add(&app, &publisher, &agent(&publisher, "Hikaya", "يروي القصص للأطفال", &[])).await;
    add(&app, &publisher, &agent(&publisher, "Sipur", "מקריא סיפורים לילדים", &[])).await;
    for (typed, name) in
        [("安居顾问", "HomeQuote"), ("قصص", "Hikaya"), ("أطفال", "Hikaya"), ("הילדים", "Sipur")]
    {
        assert_eq!(app.found(&q(typed)).await, [name], "{typed}");
    }
}

#[tokio::test]
async fn a_manifest_gives_sample_queries_only_to_cards_of_its_own_origin() {
    let (app, home, other) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let cards = [(&home, "First"), (&other, "Foreign"), (&home, "Queued")];
    let urls = cards.map(|(at, name)| super::publish(at, &agent(at, name, name, &[])));
    let publish = async |query: &str| {
        let entry = |url| json!({"type": "a2a", "url": url, "representativeQueries": [query, 7]});
        let manifest = Reply::json(&json!({"entries": urls.each_ref().map(entry)}));
        app.admin.submit(&home.serve("/.well-known/ard.json", manifest)).await;
    };
    for (query, typed) in
        [("quiz about photosynthesis", "photosynthesis"), ("plan on fractions", "fraction")]
    {
        publish(query).await;
        eventually("all are listed, and two are found", async || {
            app.refresh().await;
            app.found("").await.len() == 3
                && app.found(&format!("q={typed}&sort=name")).await == ["First", "Queued"]
        })
        .await;
    }
    assert!(app.found("q=photosynthesis").await.is_empty());
}

#[tokio::test]
async fn a_publisher_is_told_when_a_card_will_be_hard_to_find() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    let advice = ["short-description", "short-skill-descriptions", "skills-without-examples"];
    let advice_on = async |card| {
        let id = add(&app, &publisher, &card).await;
        let listing = app.get(&format!("/api/v1/agents/{id}")).await.expect(200);
        let codes = each(&listing["findings"], "code");
        Vec::from_iter(advice.into_iter().filter(|code| codes.contains(code)))
    };
    assert_eq!(
        advice_on(agent(&publisher, "Vague", "An agent.", &[("Main", "Main")])).await,
        advice
    );
    let text = "Forecasts the weather for any city.";
    let mut card = agent(&publisher, "Clear", text, &[("Forecast", text)]);
    card["skills"][0]["examples"] = json!(["Will it rain in Oslo?"]);
    assert!(advice_on(card).await.is_empty());
}
