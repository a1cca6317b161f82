use std::time::Duration;

use serde_json::{Value, json};

use super::{HOOK, Hook, SUBSCRIPTIONS, deliver, describe, each, events, listed};
use crate::support::{CARD_PATH, Publisher, Reply, TestApp, eventually};

const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn a_subscriber_gets_the_events_that_it_follows_as_the_api_gives_them() {
    let app = TestApp::start().await;
    let ((site, id), (other, _)) = (listed(&app).await, listed(&app).await);
    let one =
        Hook::subscribe(&app.admin, json!({"agents": [id], "types": ["agent.changed"]})).await;
    let all = Hook::subscribe(&app.admin, json!({})).await;
    for edit in ["a", "b"] {
        describe(&app, &site, edit).await;
        describe(&app, &other, edit).await;
        app.crawl().await;
        deliver(&app).await;
    }
    assert_eq!(one.received(), events(&app, &format!("agent={id}&type=agent.changed")).await);
    assert_eq!(all.received(), events(&app, "").await[2..]);
    assert_eq!((one.received().len(), all.received().len()), (2, 6));
    let header = one.site.requests(HOOK)[1].get("webhook-id").cloned().unwrap();
    assert_eq!(one.received()[0]["id"], header.to_str().unwrap());
}

#[tokio::test]
async fn an_outage_loses_nothing_even_past_what_the_history_keeps() {
    let app = TestApp::start().await;
    let ((site, _), hook) = (listed(&app).await, Hook::subscribe(&app.admin, json!({})).await);
    hook.answer(Reply::status(503).header("retry-after", "7200"));
    let edits = Vec::from_iter((0..60).map(|edit| edit.to_string()));
    for edit in &edits {
        describe(&app, &site, edit).await;
        deliver(&app).await;
    }
    app.clock.advance(HOUR);
    deliver(&app).await;
    assert_eq!(hook.received().len(), 1);
    assert_eq!(app.admin.get(&hook.path).await.expect(200)["state"], "failing");

    hook.answer(Reply::status(200));
    app.clock.advance(HOUR);
    deliver(&app).await;
    let received = hook.received();
    assert_eq!(received[0], received[1]);
    assert_eq!(each(&received[1..], "/data/changes/0/after"), edits);
    describe(&app, &site, "Delivered events expire as usual.").await;
    assert_eq!(events(&app, "type=agent.changed").await.len(), 50);
}

#[tokio::test]
async fn one_that_keeps_failing_is_paused_and_goes_on_from_there_when_resumed() {
    let app = TestApp::start().await;
    let (site, _) = listed(&app).await;
    let failing = Hook::subscribe(&app.admin, json!({})).await;
    let gone = Hook::subscribe(&app.admin, json!({})).await;
    failing.answer(Reply::status(500));
    gone.answer(Reply::status(410));
    describe(&app, &site, "First.").await;
    for _ in 0..25 {
        deliver(&app).await;
        app.clock.advance(6 * HOUR);
    }
    describe(&app, &site, "Second.").await;
    deliver(&app).await;
    assert_eq!((failing.received().len(), gone.received().len()), (19, 1));
    let paused = app.admin.get(&failing.path).await.expect(200);
    assert_eq!(paused["state"], "paused");
    assert_eq!(each(paused["attempts"].as_array().unwrap(), "/status"), [500; 10]);
    assert!(app.get("/metrics").await.text.contains(r#"subscriptions{state="paused"} 2"#));

    gone.answer(Reply::status(200));
    app.admin.post(&format!("{}/resume", gone.path), json!({})).await.expect(200);
    deliver(&app).await;
    assert_eq!(each(&gone.received(), "/data/changes/0/after"), ["First.", "First.", "Second."]);
}

#[tokio::test]
async fn a_lease_that_ran_out_is_taken_over_and_its_late_holder_changes_nothing() {
    let app = TestApp::start().await;
    let ((site, _), hook) = (listed(&app).await, Hook::subscribe(&app.admin, json!({})).await);
    let deliveries = &app.node.registry.deliveries;
    describe(&app, &site, "First.").await;
    let stalled = deliveries.take_due(10).await.unwrap().remove(0);
    describe(&app, &site, "Second.").await;
    deliver(&app).await;
    assert_eq!(hook.received(), [Value::Null; 0]);

    app.clock.advance(Duration::from_secs(21));
    deliver(&app).await;
    deliveries.deliver(stalled).await.unwrap();
    deliver(&app).await;
    assert_eq!(each(&hook.received(), "/data/changes/0/after"), ["First.", "Second."]);
}

#[tokio::test]
async fn slow_subscribers_do_not_hold_up_another_on_their_host() {
    let mut app = TestApp::start_with(|config| config.settings.probes = false).await;
    let ((site, _), receiver) = (listed(&app).await, Publisher::start());
    for path in ["/slow"; 80].into_iter().chain([HOOK]) {
        let url = receiver.serve(path, Reply::status(200));
        app.admin.post(SUBSCRIPTIONS, json!({"url": url})).await.expect(201);
    }
    receiver.serve("/slow", Reply::status(200).after(HOUR));
    app.node.start_jobs().await.unwrap();
    for (count, edit) in [(2, "a"), (3, "b")] {
        describe(&app, &site, edit).await;
        eventually("it is delivered", async || receiver.requests(HOOK).len() == count).await;
    }
    // No slow request has even timed out yet.
    assert_eq!(app.node.registry.deliveries.attempt_counts()[1], 0);
}

#[tokio::test]
async fn one_key_cannot_fill_a_node_with_slow_deliveries() {
    let mut app = TestApp::start_with(|config| config.settings.probes = false).await;
    let (site, _) = listed(&app).await;
    let request = json!({"types": ["agent.listed"]});
    let slow = Hook::subscribe(&app.with_key("publish").await, request).await;
    slow.answer(Reply::status(200).after(HOUR));
    let repeat = "INSERT INTO subscriptions (id, holder, party, by_operator, key_id, url, internal, \
        format, filter, secret, created_at, attempts, failures, done_event, due_at) \
        WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1100) \
        SELECT id || CAST(n AS TEXT), holder, party, by_operator, key_id, url, internal, \
        format, filter, secret, created_at, attempts, 0, 0, 0 FROM subscriptions, numbers";
    sqlx::query(repeat).execute(&mut app.database().await).await.unwrap();
    let other = Hook::subscribe(&app.admin, json!({})).await;
    app.node.start_jobs().await.unwrap();
    eventually("the slow ones start", async || slow.received().len() >= 128).await;
    describe(&app, &site, "Changed.").await;
    eventually("it is delivered", async || other.received().len() == 1).await;
    assert_eq!(app.node.registry.deliveries.attempt_counts()[1], 0);
}

#[tokio::test]
async fn card_text_stays_text_in_slack() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let mut card = site.card("<!channel> R&D");
    card["skills"][0]["name"] = json!("<https://example.test|Click>");
    app.register(&site.serve(CARD_PATH, Reply::json(&card))).await;
    let hook = Hook::subscribe(&app.admin, json!({"format": "slack"})).await;
    card["skills"] = json!([]);
    app.admin.submit(&site.serve(CARD_PATH, Reply::json(&card))).await.expect(200);
    deliver(&app).await;

    let message = &hook.received()[0];
    let lines = Vec::from_iter(message["text"].as_str().unwrap().lines());
    assert_eq!(
        lines[0],
        format!("&lt;!channel&gt; R&amp;D ({}) has a breaking change.", site.address.ip())
    );
    assert_eq!(lines[1], "• Breaking: The skill “&lt;https://example.test|Click&gt;” was removed.");
    assert_eq!(message["mrkdwn"], false);
}
