//! Health follows current evidence.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Reply, TestApp, card};

const RETRY: Duration = Duration::from_secs(60);

async fn status(app: &TestApp, id: &str) -> Value {
    app.listing(id).await["health"]["status"].clone()
}

#[tokio::test]
async fn a_new_agent_is_unchecked_with_no_uptime_until_its_probe() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("New"));
    let id = app.register(&site.url(CARD_PATH)).await;
    let uptime = async || {
        app.get(&format!("/api/v1/agents/{id}/uptime")).await.expect(200)["last24Hours"]["uptime"]
            .clone()
    };
    assert_eq!((status(&app, &id).await, uptime().await), (json!("unchecked"), Value::Null));
    assert_eq!(app.admin.get("/api/v1/admin/crawl").await.expect(200)["overdue"], 1);

    app.crawl().await;
    let health = &app.listing(&id).await["health"];
    assert_eq!((&health["status"], uptime().await), (&json!("up"), json!(1.0)));
    assert!(health["evidence"].is_string() && health["checkedAt"].is_string());
    assert_eq!(site.requests(CARD_PATH).len(), 1);
}

#[tokio::test]
async fn a_definite_answer_sets_health_at_once() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Moody"));
    let id = app.register(&site.url(CARD_PATH)).await;
    let answers = [
        (Reply::status(404), "broken"),
        (Reply::status(401).header("www-authenticate", "Bearer"), "auth-required"),
        (Reply::status(405), "broken"),
        (Reply::task_not_found(), "up"),
        (Reply::bytes("<html>Welcome</html>"), "broken"),
    ];
    for (reply, expected) in answers {
        site.serve("/rpc", reply);
        app.refresh().await;
        assert_eq!(status(&app, &id).await, expected);
        assert_eq!(app.found(&format!("health={expected}")).await, ["Moody"]);
    }
}

#[tokio::test]
async fn one_failure_is_no_outage_two_are_and_recovery_clears_at_once() {
    let (app, site, mut endpoint) =
        (TestApp::start().await, Publisher::start(), Publisher::with_agent("Endpoint"));
    let id = app.register(&site.serve("/card", Reply::json(&endpoint.card("Flaky")))).await;
    app.crawl().await;
    endpoint.stop().await;
    app.refresh().await;
    assert_eq!(status(&app, &id).await, "up");
    app.crawl_after(RETRY).await;
    assert_eq!(status(&app, &id).await, "down");

    endpoint.resume();
    app.refresh().await;
    let health = &app.listing(&id).await["health"];
    assert_eq!(health["status"], "up");
    assert!(!health["evidence"].as_str().unwrap().contains("connection"));
    let uptime = app.get(&format!("/api/v1/agents/{id}/uptime")).await.expect(200);
    assert_eq!(uptime["last7Days"]["checks"], 3);
}

#[tokio::test]
async fn when_no_host_at_all_answers_nobody_is_marked_down() {
    let app = TestApp::start().await;
    let mut sites: Vec<Publisher> =
        (0..7).map(|at| Publisher::with_agent(&format!("Agent {at}"))).collect();
    for site in &sites {
        app.register(&site.url(CARD_PATH)).await;
    }
    app.crawl().await;
    for site in &sites {
        site.stop().await;
    }
    app.refresh().await;
    app.crawl_after(RETRY).await;
    assert_eq!(app.found("health=up").await.len(), 7);
    for days in [1, 1, 10, 10, 10] {
        app.crawl_after(Duration::from_secs(days * 24 * 3600)).await;
        app.crawl_after(RETRY).await;
    }
    assert_eq!(app.found("health=unchecked").await.len(), 7);

    sites[0].resume();
    app.refresh().await;
    app.crawl_after(RETRY).await;
    assert_eq!(app.found("health=down").await.len(), 6);
}

#[tokio::test]
async fn a_moved_endpoint_does_not_inherit_health() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Mover"));
    let id = app.register(&site.url(CARD_PATH)).await;
    app.crawl().await;
    site.serve(CARD_PATH, Reply::json(&card("Mover", &site.url("/elsewhere"))));
    assert_eq!(
        app.admin.submit(&site.url(CARD_PATH)).await.expect(200)["health"]["status"],
        "unchecked"
    );
    app.crawl().await;
    assert_eq!(status(&app, &id).await, "broken");
}

#[tokio::test]
async fn an_agent_with_a_binding_of_its_own_stays_unchecked_and_says_why() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let mut card = site.card("Custom");
    card["supportedInterfaces"][0]["protocolBinding"] = "MQTT".into();
    let id = app.register(&site.serve("/card", Reply::json(&card))).await;
    app.crawl().await;
    let health = &app.listing(&id).await["health"];
    assert_eq!(health["status"], "unchecked");
    assert!(health["evidence"].as_str().unwrap().contains("JSON-RPC"));
}

#[tokio::test]
async fn a_server_in_maintenance_is_down_and_so_are_a_few_that_all_refuse() {
    let app = TestApp::start().await;
    let sites = ["a", "b", "c"].map(Publisher::with_agent);
    for site in &sites {
        app.register(&site.url(CARD_PATH)).await;
    }
    app.crawl().await;
    for path in [CARD_PATH, "/rpc"] {
        sites[0].serve(path, Reply::status(503).header("retry-after", "3"));
    }
    app.refresh().await;
    app.crawl_after(RETRY).await;
    assert_eq!(app.found("health=down").await, ["a"]);
    for site in &sites {
        site.stop().await;
    }
    app.refresh().await;
    app.crawl_after(RETRY).await;
    assert_eq!(app.found("health=down").await.len(), 3);
}
