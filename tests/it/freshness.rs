//! Refreshing cards politely, and retiring those that are gone.

use std::time::Duration;

use serde_json::json;

use crate::support::{CARD_PATH, Publisher, Reply, TestApp};

const MINUTE: Duration = Duration::from_secs(60);
const DAY: Duration = Duration::from_secs(24 * 3600);

async fn listed(name: &str) -> (TestApp, Publisher, String) {
    let (app, site) = (TestApp::start().await, Publisher::with_agent(name));
    let id = app.register(&site.url(CARD_PATH)).await;
    app.crawl().await;
    (app, site, id)
}

#[tokio::test]
async fn a_changed_card_is_found_by_its_new_words_after_one_interval() {
    let (app, site, _) = listed("Oldname").await;
    site.serve(CARD_PATH, Reply::json(&site.card("Zephyr")));
    app.crawl_after(20 * MINUTE).await;
    assert_eq!(site.requests(CARD_PATH).len(), 1);
    app.crawl_after(10 * MINUTE).await;
    assert_eq!(app.found("q=zephyr").await, ["Zephyr"]);
    assert!(app.found("q=oldname").await.is_empty());
}

#[tokio::test]
async fn validators_are_sent_and_a_304_confirms_the_card() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let date = "Mon, 01 Jan 2024 00:00:00 GMT";
    let tagged = app
        .register(&site.serve("/tagged", Reply::json(&site.card("A")).header("etag", "\"v1\"")))
        .await;
    app.register(&site.serve("/dated", Reply::json(&site.card("B")).header("last-modified", date)))
        .await;
    let before = app.listing(&tagged).await;
    for _ in 0..2 {
        app.refresh().await;
    }
    assert_eq!(site.requests("/tagged")[2].get("if-none-match").unwrap(), "\"v1\"");
    assert_eq!(site.requests("/dated")[2].get("if-modified-since").unwrap(), date);
    let after = app.listing(&tagged).await;
    assert_ne!(after["fetchedAt"], before["fetchedAt"]);
    assert_eq!((&after["updatedAt"], after.get("fetchProblem")), (&before["updatedAt"], None));
}

#[tokio::test]
async fn max_age_is_followed_within_bounds() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    for seconds in [1, 600, 31_536_000] {
        let reply =
            Reply::json(&site.card("A")).header("cache-control", &format!("max-age={seconds}"));
        app.register(&site.serve(&format!("/{seconds}"), reply)).await;
    }
    let fetches = || ["/1", "/600", "/31536000"].map(|path| site.requests(path).len());
    app.crawl_after(4 * MINUTE).await;
    assert_eq!(fetches(), [1, 1, 1]);
    app.crawl_after(6 * MINUTE).await;
    assert_eq!(fetches(), [2, 2, 1]);
    app.crawl_after(20 * MINUTE).await;
    assert_eq!(fetches(), [3, 3, 2]);
}

#[tokio::test]
async fn failures_back_off_up_to_four_intervals_and_keep_the_last_good_card() {
    let (app, site, id) = listed("Steady").await;
    site.serve(CARD_PATH, Reply::bytes("<html>Maintenance</html>"));
    let mut fetched_in = Vec::new();
    for interval in 1..=12 {
        let before = site.requests(CARD_PATH).len();
        app.refresh().await;
        fetched_in.extend((site.requests(CARD_PATH).len() > before).then_some(interval));
    }
    assert_eq!(fetched_in, [1, 2, 4, 8, 12]);
    assert!(app.listing(&id).await["fetchProblem"].as_str().unwrap().contains("HTML"));
    assert_eq!(app.found("q=steady").await, ["Steady"]);

    site.serve(CARD_PATH, Reply::json(&site.card("Steady")));
    app.crawl_after(120 * MINUTE).await;
    assert_eq!(app.listing(&id).await.get("fetchProblem"), None);
}

#[tokio::test]
async fn retry_after_is_obeyed() {
    let (app, site, _) = listed("Busy").await;
    site.serve(CARD_PATH, Reply::status(429).header("retry-after", "10800"));
    app.refresh().await;
    app.crawl_after(170 * MINUTE).await;
    assert_eq!((site.requests(CARD_PATH).len(), site.requests("/rpc").len()), (2, 1));
    app.crawl_after(11 * MINUTE).await;
    assert_eq!(site.requests(CARD_PATH).len(), 3);
}

#[tokio::test]
async fn a_410_retires_at_once_and_the_same_card_brings_it_back() {
    let (app, site, id) = listed("Phoenix").await;
    site.serve(CARD_PATH, Reply::status(410));
    app.refresh().await;
    let tombstone = app.get(&format!("/api/v1/agents/{id}")).await.expect(200);
    assert_eq!(
        (&tombstone["state"], &tombstone["health"]["status"]),
        (&json!("retired"), &json!("unchecked"))
    );
    assert!(tombstone["stateReason"].as_str().unwrap().contains("410"));
    assert!(app.found("").await.is_empty());

    site.serve(CARD_PATH, Reply::json(&site.card("Phoenix")));
    app.crawl_after(120 * MINUTE).await;
    assert_eq!(app.found("health=up").await, ["Phoenix"]);
}

#[tokio::test]
async fn a_card_gone_for_fourteen_days_is_retired_with_its_reason() {
    let (app, site, id) = listed("Abandoned").await;
    site.stop().await;
    for _ in 0..14 {
        app.crawl_after(DAY).await;
    }
    assert_eq!(app.listing(&id).await["state"], "listed");
    app.crawl_after(DAY).await;
    let tombstone = app.get(&format!("/api/v1/agents/{id}")).await.expect(200);
    assert_eq!(tombstone["state"], "retired");
    assert!(tombstone["stateReason"].as_str().unwrap().contains("14 days"));
    app.crawl_after(351 * DAY).await;
    app.get(&format!("/api/v1/agents/{id}")).await.expect(404);
}

#[tokio::test]
async fn a_redirect_to_a_listed_card_retires_the_old_listing_and_leaves_the_other_alone() {
    let (app, old, old_id) = listed("Old").await;
    let new = Publisher::with_agent("New");
    let new_id = app.register(&new.url(CARD_PATH)).await;
    old.serve(CARD_PATH, Reply::moved(&new.url(CARD_PATH)));
    app.refresh().await;
    assert_eq!(app.listing(&old_id).await["state"], "retired");
    assert_eq!(app.listing(&new_id).await["cardUrl"], new.url(CARD_PATH));
    assert_eq!(app.found("").await, ["New"]);
}

#[tokio::test]
async fn a_lease_keeps_others_out_until_it_runs_out() {
    let (app, _site, _) = listed("Leased").await;
    let registry = &app.node.registry;
    app.clock.advance(30 * MINUTE);
    let crashed = registry.crawler.lease_due(7, MINUTE, 10).await.unwrap();
    assert_eq!(
        (crashed.len(), registry.crawler.lease_due(8, MINUTE, 10).await.unwrap().len()),
        (1, 0)
    );
    app.clock.advance(MINUTE);
    assert_eq!(registry.crawler.lease_due(8, MINUTE, 10).await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_slow_visit_cannot_overwrite_a_newer_submission() {
    let (app, site, id) = listed("First").await;
    let registry = &app.node.registry;
    site.serve(CARD_PATH, Reply::json(&site.card("Second")));
    app.clock.advance(30 * MINUTE);
    let crawl = registry.crawler.lease_due(7, MINUTE, 1).await.unwrap().remove(0);
    let (_, late) = registry.crawler.crawl(crawl).await.unwrap();
    site.serve(CARD_PATH, Reply::json(&site.card("Third")));
    app.admin.submit(&site.url(CARD_PATH)).await.expect(200);
    registry.crawler.finish(late).await.unwrap();
    assert_eq!(app.listing(&id).await["name"], "Third");
}

#[tokio::test]
async fn a_permanent_redirect_moves_a_listing_and_resubmitting_keeps_its_id() {
    let (app, old, id) = listed("Mover").await;
    let new = Publisher::with_agent("Mover");
    old.serve(CARD_PATH, Reply::moved(&new.url(CARD_PATH)));
    let moved = app.admin.submit(&old.url("")).await.expect(200);
    assert_eq!((&moved["id"], &moved["cardUrl"]), (&json!(id), &json!(new.url(CARD_PATH))));
    new.serve(CARD_PATH, Reply::status(410));
    app.admin.submit(&new.url("")).await.expect(422);
    assert_eq!(app.listing(&id).await["state"], "retired");
}
