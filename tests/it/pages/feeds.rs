//! Atom feeds, and what crawlers read.

use agentdex::verify::{KeyAlgorithm, SigningKey};
use serde_json::json;

use super::list;
use crate::support::{CARD_PATH, Publisher, Reply, TestApp};

#[tokio::test]
async fn feeds_tell_of_new_agents_and_of_breaking_changes() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "R&D <b>\u{ffff}", |_| {}).await;
    let mut card = site.card("R&D");
    card["skills"][0] =
        json!({"id": "tides", "name": "Tides", "description": "Sea.", "tags": ["sea"]});

    let new = app.get("/feed.xml").await;
    assert!(new.header("content-type").starts_with("application/atom+xml"));
    assert_eq!(new.find(r"<entry>\s*<id>([^<]*)"), format!("{}/agents/{id}", app.base));
    assert!(new.words().contains("R&D <b> (") && !new.text.contains("<b>"), "{}", new.text);

    site.serve(CARD_PATH, Reply::json(&card));
    app.refresh().await;
    let changes = app.get(&format!("/agents/{id}/feed.xml")).await;
    assert_eq!(changes.text.matches("<entry>").count(), 2);
    assert_eq!(changes.find(r#"(?s)<entry>.*?"text">([^<]*)"#), "R&D: version 2 (breaking)");
    app.get(&format!("/agents/{id}/history")).await.says(200, "Breaks callers");
}

#[tokio::test]
async fn robots_lead_through_the_sitemaps_to_each_agent() {
    let app = TestApp::start().await;
    let (_site, id) = list(&app, "Skyward", |_| {}).await;
    let follow = async |url: String| app.get(url.strip_prefix(&app.base).unwrap()).await;

    let index = follow(app.get("/robots.txt").await.find("Sitemap: (.*)")).await;
    let sitemap = follow(index.find("<sitemap><loc>([^<]*)")).await;

    assert!(sitemap.text.contains(&format!("<url><loc>{}/agents/{id}</loc>", app.base)));
    app.get("/sitemap-1.xml").await.expect(404);
    app.get("/crawler").await.says(200, "about every 30m");
}

#[tokio::test]
async fn an_agents_feed_tells_of_lost_trust_retirement_and_return() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Skyward"));
    let (key, mut signed) = (SigningKey::generate(KeyAlgorithm::Ed25519), site.card("Skyward"));
    let jku = site.serve("/.well-known/jwks.json", Reply::json(&key.public_jwks()));
    key.sign_card(&mut signed, Some(&jku));
    let id = app.register(&site.serve(CARD_PATH, Reply::json(&signed))).await;
    let newest = async || {
        let feed = app.get(&format!("/agents/{id}/feed.xml")).await;
        feed.find(r#"(?s)<entry>.*?"text">([^<]*)"#)
    };
    assert_eq!(newest().await, "Skyward: version 1");

    let unsigned = Reply::json(&site.card("Skyward"));
    for (reply, title) in [
        (unsigned.clone(), "Skyward has lost its signature"),
        (Reply::status(410), "Skyward is now retired"),
    ] {
        site.serve(CARD_PATH, reply);
        app.refresh().await;
        assert_eq!(newest().await, title);
    }
    app.admin.submit(&site.serve(CARD_PATH, unsigned)).await;
    assert_eq!(newest().await, "Skyward is listed");
}

#[tokio::test]
async fn an_empty_feed_is_dated_today() {
    let app = TestApp::start().await;
    let year = app.get("/feed.xml").await.find(r"<updated>(\d+)");
    assert_eq!(year, app.clock.now().format("%Y").to_string());
}
