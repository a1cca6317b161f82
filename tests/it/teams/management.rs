//! Who may give a listing a team, and what a team may do with it.

use serde_json::json;
use tempfile::TempDir;

use super::{each, found, key, listed, patch, publisher_of, submit};
use crate::protected::{configuration, profile};
use crate::support::{CARD_PATH, Publisher, Reply, TestApp};

#[tokio::test]
async fn a_team_adds_changes_removes_and_adds_again_with_no_proof() {
    let app = TestApp::start().await;
    let team = publisher_of(&app, "pay").await;
    let (site, path) = listed(&team, "Refunds", json!({"labels": {"env": "prod"}})).await;
    let changed = patch(&team, &path, json!({"visibility": "team"})).await.expect(200);
    let shown = [&changed["team"], &changed["visibility"], &changed["labels"]];
    assert_eq!(shown, [&json!("pay"), &json!("team"), &json!({"env": "prod"})]);
    team.post(&format!("{path}/refresh"), json!({})).await.expect(200);
    team.put(&format!("{path}/deprecation"), json!({"message": "Ends."})).await.expect(200);

    team.delete(&path).await.expect(200);
    assert_eq!(found(&app, &team, "").await, [""; 0]);
    let own = team.get("/api/v1/teams/pay/agents").await.expect(200);
    assert_eq!(each(&own["listings"], "/state"), ["delisted"]);
    let again = submit(&team, &site, json!({})).await.expect(201);
    assert_eq!((&again["id"], &again["visibility"]), (&changed["id"], &json!("team")));
    assert_eq!(found(&app, &team, "").await, ["Refunds"]);

    let elsewhere = Publisher::with_agent("Refunds");
    team.post(&format!("{path}/move"), json!({"url": elsewhere.url(CARD_PATH)})).await.expect(200);
    let audit = app.admin.get("/api/v1/admin/audit").await.text;
    assert!(audit.contains("\"place\"") && audit.contains("(a key)"), "{audit}");
}

#[tokio::test]
async fn nobody_else_changes_a_teams_listing() {
    let app = TestApp::start().await;
    let (site, path) = listed(&publisher_of(&app, "pay").await, "Refunds", json!({})).await;
    let reader = key(&app, json!({"scope": "read", "teams": ["pay"]})).await;
    let (other, before) = (publisher_of(&app, "ops").await, app.get(&path).await.expect(200));
    for user in [&reader, &other, &app.with_key("publish").await] {
        patch(user, &path, json!({"labels": {"env": "prod"}})).await.expect(403);
        patch(user, &path, json!({"team": "ops"})).await.expect(403);
        user.delete(&path).await.expect(403);
    }
    patch(&app, &path, json!({"visibility": "team"})).await.expect(401);
    submit(&other, &site, json!({"team": "ops"})).await.expect(403);
    submit(&other, &site, json!({"team": "pay", "visibility": "team"})).await.expect(403);
    assert_eq!(submit(&other, &site, json!({})).await.expect(200)["team"], "pay");
    other.get("/api/v1/teams/pay/agents").await.expect(403);

    let (_own_site, own) = listed(&other, "Refunds", json!({})).await;
    other.post(&format!("{own}/move"), json!({"url": site.url(CARD_PATH)})).await.expect(409);
    let after = app.get(&path).await.expect(200);
    assert!(["team", "visibility", "labels", "state"].iter().all(|it| after[it] == before[it]));
}

#[tokio::test]
async fn a_listing_with_no_team_gets_one_only_from_the_operator_or_its_owner() {
    let app = TestApp::start().await;
    let (site, path) = listed(&app.admin, "Weather", json!({})).await;
    let (team, taken) = (publisher_of(&app, "pay").await, json!({"team": "pay"}));
    submit(&team, &site, taken.clone()).await.expect(403);
    patch(&team, &path, taken.clone()).await.expect(401);
    assert!(submit(&team, &site, json!({})).await.expect(200)["team"].is_null());

    let owner = team.with_header("owner-token", &app.claim(&site).await);
    patch(&owner, &path, json!({"team": "ops"})).await.expect(403);
    assert_eq!(patch(&owner, &path, taken).await.expect(200)["team"], "pay");
    patch(&team, &path, json!({"team": null})).await.expect(403);
    patch(&app.admin, &path, json!({"team": null, "visibility": "team"})).await.expect(400);
    assert!(patch(&app.admin, &path, json!({"team": null})).await.expect(200)["team"].is_null());
}

#[tokio::test]
async fn a_team_cannot_undo_a_delisting_by_the_owner_of_the_origin() {
    let app = TestApp::start().await;
    let team = publisher_of(&app, "pay").await;
    let (site, path) = listed(&team, "Weather", json!({})).await;
    app.with_token(&app.claim(&site).await).delete(&path).await.expect(200);
    submit(&team, &site, json!({})).await.expect(403);
    team.post(&format!("{path}/relist"), json!({})).await.expect(401);
}

#[tokio::test]
async fn a_listing_that_its_owner_takes_from_a_team_loses_the_teams_credential() {
    let (site, folder) = (Publisher::start(), TempDir::new().unwrap());
    let tables = profile(&[&site], "team = 'pay'\nbearer_token_file = 'token'");
    let file = configuration(&folder, &tables).unwrap();
    let token = std::fs::read_to_string(folder.path().join("token")).unwrap();
    let bearer = format!("Bearer {}", token.trim());
    site.serve(CARD_PATH, Reply::json(&site.card("Ledger")).requiring("authorization", &bearer));
    let app = TestApp::start_with(|config| config.settings.fetch_profiles = file.fetch).await;
    let listing = submit(&publisher_of(&app, "pay").await, &site, json!({})).await.expect(201);
    let path = format!("/api/v1/agents/{}", listing["id"].as_str().unwrap());

    let owner = app.with_key("read").await.with_header("owner-token", &app.claim(&site).await);
    assert!(owner.delete(&path).await.expect(200)["team"].is_null());
    let earlier = site.requests(CARD_PATH).len();
    owner.post(&format!("{path}/relist"), json!({})).await.expect(200);
    app.refresh().await;
    let later = site.requests(CARD_PATH).split_off(earlier);
    assert!(!later.is_empty() && later.iter().all(|it| !it.contains_key("authorization")));
}

#[tokio::test]
async fn an_owner_who_may_only_read_a_teams_listing_cannot_show_it_to_everyone() {
    let app = TestApp::start().await;
    let (site, path) =
        listed(&publisher_of(&app, "hr").await, "Payroll", json!({"visibility": "team"})).await;
    let reader = key(&app, json!({"scope": "read", "teams": ["hr"]})).await;
    let owner = reader.with_header("owner-token", &app.claim(&site).await);
    assert_eq!(owner.delete(&path).await.expect(200)["team"], "hr");
    app.get(&path).await.expect(404);
    owner.post(&format!("{path}/relist"), json!({})).await.expect(200);
    app.get(&path).await.expect(404);
}

#[tokio::test]
async fn an_anonymous_publisher_gives_no_team_and_no_label() {
    let site = Publisher::with_agent("Weather");
    let url = site.url("/").parse().unwrap();
    let app = TestApp::start_with(|config| config.settings.policy.open_to_anyone(&url)).await;
    for placement in [json!({"labels": {"env": "prod"}}), json!({"team": "pay"})] {
        submit(&app, &site, placement).await.expect(401);
    }
    submit(&app, &site, json!({"visibility": "everyone", "labels": {}})).await.expect(201);
    submit(&app, &site, json!({"labels": {"env": "prod"}})).await.expect(401);
}

#[tokio::test]
async fn a_teams_submission_lists_nothing_in_the_background() {
    let app = TestApp::start().await;
    let (site, agent) = (Publisher::start(), Publisher::with_agent("Payroll"));
    let manifest = json!({"specVersion": "1.0", "entries": [
        {"identifier": "urn:ai:x:y", "type": "application/a2a-agent-card+json", "url": agent.url(CARD_PATH)},
    ]});
    let url = site.serve("/.well-known/ai-catalog.json", Reply::json(&manifest));
    let request = json!({"url": url, "visibility": "team"});
    publisher_of(&app, "hr").await.post("/api/v1/agents", request).await.expect(422);
    app.crawl().await;
    assert_eq!(app.found("").await, [""; 0]);
    app.admin.submit(&url).await.expect(201);
}

#[tokio::test]
async fn a_successor_is_never_more_hidden_than_the_listing_that_names_it() {
    let app = TestApp::start().await;
    let team = publisher_of(&app, "hr").await;
    let (_site, old) = listed(&team, "Old", json!({})).await;
    let (_site, new) = listed(&team, "New", json!({"visibility": "team"})).await;
    let (path, body) = (format!("{old}/deprecation"), json!({"successor": new.rsplit('/').next()}));
    team.put(&path, body.clone()).await.expect(400);
    patch(&team, &old, json!({"visibility": "team"})).await.expect(200);
    team.put(&path, body).await.expect(200);
    patch(&team, &old, json!({"visibility": "everyone"})).await.expect(409);
}
