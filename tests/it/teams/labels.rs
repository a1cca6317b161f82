//! Labels as filters and facets, and keys that they confine.

use serde_json::json;

use super::{AGENTS, each, found, key, listed, patch, publisher_of, submit};
use crate::support::{Publisher, Reply, TestApp};
use crate::webhooks::{Hook, deliver};

#[tokio::test]
async fn teams_labels_and_versions_are_filters_and_facets() {
    let app = TestApp::start().await;
    let (pay, ops) = (publisher_of(&app, "pay").await, publisher_of(&app, "ops").await);
    listed(&pay, "A", json!({"labels": {"env": "prod", "region": "EU"}})).await;
    listed(&pay, "B", json!({"labels": {"env": "staging", "region": "eu"}})).await;
    listed(&ops, "C", json!({"labels": {"Env": "prod"}})).await;
    for (query, names) in [
        ("team=Pay", &["A", "B"][..]),
        ("label=env:prod", &["A", "C"]),
        ("label=ENV%3D+Prod", &["A", "C"]),
        ("label=env:prod&label=region:eu", &["A"]),
        ("label=env:prod,env:staging&label=region:eu", &["A", "B"]),
        ("label=env:test", &[]),
        ("version=1.0.0&team=ops", &["C"]),
        ("version=1.0", &[]),
    ] {
        assert_eq!(found(&app, &app, query).await, names, "{query}");
    }
    assert!(app.get("/api/v1/agents?label=prod").await.text.contains("such as env:prod"));
    let facets = app.get("/api/v1/agents?facets=true").await.expect(200)["facets"].take();
    assert_eq!(facets["team"], json!([{"value": "pay", "count": 2}, {"value": "ops", "count": 1}]));
    assert_eq!(each(&facets["label"], "/value"), ["env:prod", "region:eu", "env:staging"]);
}

#[tokio::test]
async fn a_key_for_production_is_never_given_staging() {
    let app = TestApp::start().await;
    let team = publisher_of(&app, "pay").await;
    let (_site, live) = listed(&team, "Refunds", json!({"labels": {"env": "prod"}})).await;
    let (_site, staging) = listed(&team, "Refunds", json!({"labels": {"env": "staging"}})).await;
    let (_site, unlabelled) = listed(&team, "Refunds", json!({})).await;
    let orchestrator = key(&app, json!({"scope": "read", "labels": {"env": "prod"}})).await;
    assert_eq!(found(&app, &orchestrator, "").await, ["Refunds"]);
    assert_eq!(found(&app, &orchestrator, "label=env:staging").await, [""; 0]);
    for path in [&staging, &unlabelled] {
        orchestrator.get(path).await.expect(404);
    }
    let task = json!({"task": "weather forecast"});
    let routed = orchestrator.post("/api/v1/route", task.clone()).await.expect(200);
    let ids = each(&routed["candidates"], "/agentId");
    assert!(ids.len() == 1 && live.ends_with(&ids[0]), "{routed}");

    // With other labels they are not replicas, so no caller fails over from one to the other.
    let routed = team.post("/api/v1/route", task).await.expect(200);
    assert_eq!(routed["candidates"].as_array().unwrap().len(), 3);
    assert_eq!(routed["candidates"][0]["alternatives"], json!([]));
}

#[tokio::test]
async fn one_teams_listings_on_two_hosts_are_replicas_and_not_copies() {
    let app = TestApp::start().await;
    let team = publisher_of(&app, "pay").await;
    let listings =
        [listed(&team, "Refunds", json!({})).await, listed(&team, "Refunds", json!({})).await];
    app.compare().await;
    let routed = app.post("/api/v1/route", json!({"task": "weather forecast"})).await.expect(200);
    assert_eq!(routed["candidates"].as_array().unwrap().len(), 1);
    assert_eq!(routed["candidates"][0]["alternatives"].as_array().unwrap().len(), 1);
    assert!(app.get(&listings[1].1).await.expect(200)["namesakeOf"].is_null());
}

#[tokio::test]
async fn a_key_for_staging_can_put_nothing_into_production() {
    let app = TestApp::start().await;
    let request = json!({"scope": "publish", "teams": ["pay"], "labels": {"env": "staging"}});
    let (deployer, production) = (key(&app, request).await, json!({"labels": {"env": "prod"}}));
    submit(&deployer, &Publisher::with_agent("A"), production.clone()).await.expect(403);

    let (_site, path) = listed(&deployer, "B", json!({"labels": {"tier": "1"}})).await;
    assert_eq!(app.get(&path).await.expect(200)["labels"], json!({"env": "staging", "tier": "1"}));
    patch(&deployer, &path, production.clone()).await.expect(403);
    let cleared = patch(&deployer, &path, json!({"labels": {}})).await.expect(200);
    assert_eq!(cleared["labels"], json!({"env": "staging"}));

    let (site, live) = listed(&publisher_of(&app, "pay").await, "C", production).await;
    deployer.delete(&live).await.expect(404);
    submit(&deployer, &site, json!({})).await.expect(403);
    assert_eq!(app.get(&live).await.expect(200)["labels"], json!({"env": "prod"}));
}

#[tokio::test]
async fn an_owner_token_does_not_free_a_subscription_from_its_keys_labels() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let confined = key(&app, json!({"scope": "publish", "labels": {"env": "prod"}})).await;
    let rights = json!({"scope": "publish", "teams": {}, "labels": {"env": "prod"}});
    assert_eq!(confined.get("/api/v1/rights").await.expect(200), rights);
    let owner = confined.with_header("owner-token", &app.claim(&site).await);
    let hook = Hook::subscribe(&owner, json!({"types": ["agent.listed"]})).await;
    let mut ids = Vec::new();
    for env in ["staging", "prod"] {
        let url = site.serve(&format!("/{env}/card.json"), Reply::json(&site.card(env)));
        let listing = app.admin.post(AGENTS, json!({"url": url, "labels": {"env": env}})).await;
        ids.push(listing.expect(201)["id"].as_str().unwrap().to_owned());
    }
    deliver(&app).await;
    assert_eq!(each(&hook.received().into(), "/data/agentId"), ids[1..]);
}
