//! A key's end, and its last use.

use serde_json::json;

use super::key;
use crate::support::{TestApp, WEEK, eventually};

const KEYS: &str = "/api/v1/admin/keys";

#[tokio::test]
async fn a_key_shows_its_last_use_and_stops_at_its_end() {
    let app = TestApp::start().await;
    let end = (app.clock.now() + WEEK).to_rfc3339();
    let request = json!({"scope": "read", "teams": [" Payments"], "expiresAt": end});
    let user = key(&app, request).await;
    let stored = async || app.admin.get(KEYS).await.expect(200)[0].take();
    assert_eq!(stored().await["teams"], json!(["payments"]));
    assert!(stored().await["lastUsedAt"].is_null());

    assert_eq!(user.get("/api/v1/teams").await.expect(200), json!(["payments"]));
    eventually("the use", async || stored().await["lastUsedAt"].is_string()).await;
    let used_at = stored().await["lastUsedAt"].take();

    app.clock.advance(WEEK);
    assert!(user.get("/api/v1/teams").await.text.contains("expired"));
    user.get("/api/v1/agents").await.expect(401);
    assert_eq!(stored().await["lastUsedAt"], used_at);
}

#[tokio::test]
async fn a_key_that_could_not_work_as_asked_is_refused() {
    let app = TestApp::start().await;
    for (member, value, cause) in [
        ("expiresAt", json!("2001-01-01"), "passed"),
        ("expiresAt", json!("next week"), "RFC 3339"),
        ("teams", json!(["two words"]), "team's name"),
        ("labels", json!({"env": ""}), "needs a value"),
        ("labels", json!({"env": "prod"}), "admin key"),
    ] {
        let refusal =
            app.admin.post(KEYS, json!({"name": "x", "scope": "admin", member: value})).await;
        refusal.expect(400);
        assert!(refusal.text.contains(cause), "{}", refusal.text);
    }
}
