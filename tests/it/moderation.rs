//! Blocks, hiding and reports lose nothing and revive nothing.

use std::time::Duration;

use serde_json::json;

use crate::support::{CARD_PATH, Publisher, Reply, Response, TestApp, eventually};

async fn block(app: &TestApp, domain: &str) -> Response {
    app.admin.post("/api/v1/admin/blocks", json!({"domain": domain})).await
}

#[tokio::test]
async fn a_block_holds_for_a_card_that_was_being_fetched() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let url = site.serve(CARD_PATH, Reply::json(&site.card("Late")).after(Duration::from_secs(2)));
    let block_meanwhile = async {
        eventually("the fetch starts", async || !site.requests(CARD_PATH).is_empty()).await;
        block(&app, &site.address.ip().to_string()).await.expect(200);
    };
    tokio::join!(app.admin.submit(&url), block_meanwhile);
    assert!(app.found("").await.is_empty());
    assert!(app.admin.submit(&url).await.expect(403)["detail"].to_string().contains("blocked"));
}

#[tokio::test]
async fn a_block_holds_against_a_crawl_under_way_a_relisting_and_a_move() {
    let (app, site, other) =
        (TestApp::start().await, Publisher::with_agent("Spam"), Publisher::with_agent("Other"));
    app.register(&site.url(CARD_PATH)).await;
    app.clock.advance(Duration::from_secs(1800));
    site.serve(CARD_PATH, Reply::json(&site.card("More spam")));
    let crawler = &app.node.registry.crawler;
    let leased = crawler.lease_due(7, Duration::from_secs(60), 1).await.unwrap().remove(0);
    let (_, late) = crawler.crawl(leased).await.unwrap();
    let delisted = app.register(&site.serve("/quiet", Reply::json(&site.card("Quiet")))).await;
    app.admin.delete(&format!("/api/v1/agents/{delisted}")).await.expect(200);
    let mover = app.register(&other.url(CARD_PATH)).await;

    assert_eq!(block(&app, &site.address.ip().to_string()).await.expect(200)["hidden"], 1);
    crawler.finish(late).await.unwrap();
    app.admin.post(&format!("/api/v1/agents/{delisted}/relist"), json!({})).await.expect(403);
    let target = json!({"url": site.serve("/new", Reply::json(&site.card("Other")))});
    app.admin.post(&format!("/api/v1/agents/{mover}/move"), target).await.expect(403);
    assert_eq!(app.found("").await, ["Other"]);
}

#[tokio::test]
async fn a_block_is_read_as_meant_or_refused_and_counts_what_it_hid() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Agent"));
    for host in ["corp.test", "a.corp.test"] {
        app.dns.addresses.lock().insert(host.to_owned(), site.address.ip());
        app.register(&format!("http://{host}:{}", site.address.port())).await;
    }
    for typed in ["127.0.4.0/24", "*", "a.test,b.test"] {
        block(&app, typed).await.expect(400);
    }
    assert_eq!(app.admin.get("/api/v1/admin/blocks").await.expect(200), json!([]));
    let blocked = block(&app, ".corp.test").await.expect(200);
    assert_eq!((&blocked["domain"], &blocked["hidden"]), (&json!("corp.test"), &json!(2)));
    assert_eq!(block(&app, "*.corp.test").await.expect(200)["hidden"], 0);
}

#[tokio::test]
async fn ending_any_withdrawal_leaves_a_retired_listing_retired() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Gone"));
    let (id, host) = (app.register(&site.url(CARD_PATH)).await, site.address.ip().to_string());
    site.serve(CARD_PATH, Reply::status(410));
    app.refresh().await;
    let retired = app.listing(&id).await;
    let is_still_retired = async || {
        let listing = app.listing(&id).await;
        assert_eq!(
            [&listing["state"], &listing["stateReason"]],
            [&json!("retired"), &retired["stateReason"]]
        );
        assert!(app.found("").await.is_empty());
    };

    for action in ["hide", "restore"] {
        app.admin.post(&format!("/api/v1/admin/agents/{id}/{action}"), json!({})).await.expect(200);
    }
    is_still_retired().await;
    block(&app, &host).await.expect(200);
    app.admin.delete(&format!("/api/v1/admin/blocks/{host}")).await.expect(204);
    is_still_retired().await;
    app.admin.delete(&format!("/api/v1/agents/{id}")).await.expect(200);
    app.admin.post(&format!("/api/v1/agents/{id}/relist"), json!({})).await.expect(200);
    is_still_retired().await;

    site.serve(CARD_PATH, Reply::json(&site.card("Gone")));
    app.crawl().await;
    assert_eq!(app.found("").await, ["Gone"]);
}

#[tokio::test]
async fn a_report_is_kept_or_its_sender_is_told() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Reported"));
    let path = format!("/api/v1/agents/{}/reports", app.register(&site.url(CARD_PATH)).await);
    for _ in 0..100 {
        app.admin.post(&path, json!({"reason": "spam"})).await.expect(204);
    }
    assert!(
        app.post(&path, json!({"reason": "spam"})).await.expect(409)["detail"]
            .to_string()
            .contains("not kept")
    );
    let count = async |query| {
        app.admin
            .get(&format!("/api/v1/admin/reports{query}"))
            .await
            .expect(200)
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!([count("").await, count("?offset=90").await], [100, 10]);
}
