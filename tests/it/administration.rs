//! Approval, hiding, blocks, quotas, keys and the audit log.

use agentdex::store::Store;
use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Reply, TestApp, User, card};

async fn key_holder(app: &TestApp, scope: &str) -> (User, Value) {
    let key = app
        .admin
        .post("/api/v1/admin/keys", json!({"name": scope, "scope": scope}))
        .await
        .expect(200);
    (app.with_token(key["token"].as_str().unwrap()), key)
}

#[tokio::test]
async fn approval_is_tied_to_the_reviewed_card_and_lapses_when_the_endpoint_changes() {
    let app = TestApp::start_with(|config| config.settings.require_approval = true).await;
    let site = Publisher::with_agent("Awaited");
    let id = app.register(&site.url(CARD_PATH)).await;
    let approve = async |digest: &Value| {
        app.admin
            .post(&format!("/api/v1/admin/agents/{id}/approve"), json!({"digest": digest}))
            .await
    };
    app.crawl().await;
    app.get(&format!("/api/v1/agents/{id}")).await.expect(404);
    assert_eq!(app.get("/api/v1/changes").await.expect(200)["changes"], json!([]));

    let waiting = app.admin.get("/api/v1/admin/agents?state=pending").await.expect(200);
    approve(&json!("sha256:stale")).await.expect(409);
    approve(&waiting["listings"][0]["digest"]).await.expect(200);
    site.serve(CARD_PATH, Reply::json(&site.card("Reworded")));
    app.refresh().await;
    assert_eq!(app.found("").await, ["Awaited"]);

    site.serve(CARD_PATH, Reply::json(&card("Reworded", &site.url("/elsewhere"))));
    app.refresh().await;
    assert!(app.found("").await.is_empty());
    assert_eq!(app.listing(&id).await["state"], "pending");
}

#[tokio::test]
async fn a_manifests_sample_queries_put_no_pending_listing_in_the_change_feed() {
    let app = TestApp::start_with(|config| config.settings.require_approval = true).await;
    let site = Publisher::with_agent("Awaited");
    let entry =
        json!({"type": "a2a", "url": site.url(CARD_PATH), "representativeQueries": ["rain"]});
    let manifest = site.serve("/.well-known/ard.json", Reply::json(&json!({"entries": [entry]})));
    let id = app.register(&manifest).await;
    assert_eq!(app.listing(&id).await["state"], "pending");
    assert_eq!(app.get("/api/v1/changes").await.expect(200)["changes"], json!([]));
}

#[tokio::test]
async fn a_pending_listing_that_a_move_erases_is_named_in_no_feed() {
    let app = TestApp::start_with(|config| config.settings.require_approval = true).await;
    let (old, new) = (Publisher::with_agent("Awaited"), Publisher::with_agent("Awaited"));
    let id = app.register(&old.url(CARD_PATH)).await;
    let merged = app.register(&new.url(CARD_PATH)).await;
    let target = json!({"url": new.url(CARD_PATH)});
    app.admin.post(&format!("/api/v1/agents/{id}/move"), target).await.expect(200);
    app.admin.get(&format!("/api/v1/agents/{merged}")).await.expect(404);
    for feed in ["changes", "events"] {
        assert_eq!(app.get(&format!("/api/v1/{feed}")).await.expect(200)[feed], json!([]));
    }
}

#[tokio::test]
async fn a_hidden_listing_leaks_through_no_interface() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let mut secret = site.card("Xylograph");
    secret["skills"][0]["tags"] = json!(["xylotag"]);
    let id = app.register(&site.serve("/hidden", Reply::json(&secret))).await;
    let neighbour = app.register(&site.serve("/shown", Reply::json(&site.card("Shown")))).await;
    app.admin
        .post(&format!("/api/v1/admin/agents/{id}/hide"), json!({"reason": "Spam"}))
        .await
        .expect(200);
    app.admin.submit(&site.url("/hidden")).await.expect(403);
    app.refresh().await;

    for route in ["", "/card", "/versions", "/uptime", "/duplicates", "/similar"] {
        app.get(&format!("/api/v1/agents/{id}{route}")).await.expect(404);
    }
    app.get(&format!("/agents/{id}")).await.expect(404);
    let reads = [
        "/api/v1/agents?facets=true".to_owned(),
        "/api/v1/skills?q=forecast&facets=true".to_owned(),
        "/api/v1/suggest?q=xy".to_owned(),
        format!("/api/v1/agents/{neighbour}/similar"),
        format!("/api/v1/agents/{neighbour}/duplicates"),
        "/ard/agents".to_owned(),
        "/.well-known/ard.json".to_owned(),
        "/".to_owned(),
        "/?q=weather".to_owned(),
        format!("/agents/{neighbour}"),
    ];
    let mut answers = futures_util::future::join_all(reads.iter().map(|path| app.get(path))).await;
    answers.push(app.post("/api/v1/route", json!({"task": "weather forecast"})).await);
    answers.push(app.post("/ard/search", json!({"query": {"text": "weather"}})).await);
    for answer in answers {
        answer.expect(200);
        assert!(!answer.text.to_lowercase().contains("xylo"), "{}", answer.text);
    }
    assert_eq!(app.get("/api/v1/stats").await.expect(200)["agents"], 1);

    app.admin.post(&format!("/api/v1/admin/agents/{id}/restore"), json!({})).await.expect(200);
    assert_eq!(app.found("q=xylograph").await, ["Xylograph"]);
}

#[tokio::test]
async fn a_block_covers_names_under_the_domain_and_lifting_it_restores_only_what_it_hid() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Agent"));
    let url = |host: &str| {
        app.dns.addresses.lock().insert(host.to_owned(), site.address.ip());
        format!("http://{host}:{}{CARD_PATH}", site.address.port())
    };
    let mut ids = Vec::new();
    for host in ["spam.test", "a.spam.test", "notspam.test"] {
        ids.push(app.register(&url(host)).await);
    }
    app.admin.post(&format!("/api/v1/admin/agents/{}/hide", ids[0]), json!({})).await.expect(200);
    app.admin
        .post("/api/v1/admin/blocks", json!({"domain": " https://SPAM.test/ "}))
        .await
        .expect(200);
    assert_eq!(app.found("").await.len(), 1);
    app.admin.submit(&url("b.spam.test")).await.expect(403);
    app.admin.submit(&site.serve("/via", Reply::redirect(&url("c.spam.test")))).await.expect(403);

    app.admin.delete("/api/v1/admin/blocks/spam.test").await.expect(204);
    assert_eq!(app.found("").await.len(), 2);
    let log = app.admin.get("/api/v1/admin/audit").await.expect(200);
    let actions: Vec<_> = log.as_array().unwrap().iter().map(|event| &event["action"]).collect();
    assert_eq!(
        actions,
        ["restore", "unblock", "hide", "block", "hide", "register", "register", "register"]
    );
}

#[tokio::test]
async fn a_site_has_a_quota_that_only_the_operator_can_exceed() {
    let (app, site) =
        (TestApp::start_with(|config| config.settings.site_quota = 2).await, Publisher::start());
    let (publisher, _) = key_holder(&app, "publish").await;
    let urls =
        ["a", "b", "c"].map(|name| site.serve(&format!("/{name}"), Reply::json(&site.card(name))));
    let answers =
        futures_util::future::join_all(urls.iter().map(|url| publisher.submit(url))).await;
    let (listed, refused): (Vec<_>, Vec<_>) =
        urls.iter().zip(&answers).partition(|(_, answer)| answer.status == 201);
    assert_eq!((listed.len(), refused[0].1.status), (2, 403));
    publisher.submit(listed[0].0).await.expect(200);
    app.admin.submit(refused[0].0).await.expect(201);
}

#[tokio::test]
async fn reports_reach_the_operator_alone() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Reported"));
    let id = app.register(&site.url(CARD_PATH)).await;
    app.post(
        &format!("/api/v1/agents/{id}/reports"),
        json!({"reason": "spam", "details": "Ads\0 only"}),
    )
    .await
    .expect(204);
    app.get("/api/v1/admin/reports").await.expect(401);
    let report = &app.admin.get("/api/v1/admin/reports").await.expect(200)[0];
    assert_eq!((&report["agentId"], &report["details"]), (&json!(id), &json!("Ads only")));
    app.admin
        .delete(&format!("/api/v1/admin/reports/{}", report["id"].as_str().unwrap()))
        .await
        .expect(204);
    assert_eq!(app.admin.get("/api/v1/admin/reports").await.expect(200), json!([]));
}

#[tokio::test]
async fn keys_have_scopes_are_stored_hashed_and_stop_when_revoked() {
    let (app, site) = (
        TestApp::start_with(|config| config.settings.private = true).await,
        Publisher::with_agent("Inside"),
    );
    let ((reader, key), (publisher, _)) =
        (key_holder(&app, "read").await, key_holder(&app, "publish").await);
    reader.submit(&site.url("")).await.expect(403);
    publisher.submit(&site.url("")).await.expect(201);
    publisher.get("/api/v1/admin/keys").await.expect(403);
    reader.get("/api/v1/agents").await.expect(200);

    let token = key["token"].as_str().unwrap();
    let mut backup = Vec::new();
    Store::back_up(&app.database_url, &mut backup).await.unwrap();
    assert!(!String::from_utf8(backup).unwrap().contains(token));
    let session = app.node.registry.access.sign_in([127, 0, 0, 1].into(), token).await.unwrap();
    let browser = app.with_header("cookie", &format!("agentdex_session={session}"));
    browser.get("/api/v1/agents").await.expect(200);
    browser
        .with_header("sec-fetch-site", "cross-site")
        .post("/api/v1/route", json!({"task": "x"}))
        .await
        .expect(401);

    app.admin
        .delete(&format!("/api/v1/admin/keys/{}", key["id"].as_str().unwrap()))
        .await
        .expect(204);
    for revoked in [reader, browser] {
        revoked.get("/api/v1/agents").await.expect(401);
    }
}
