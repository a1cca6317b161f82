//! The event log: what it records, and what it keeps.

use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Reply, TestApp};

#[tokio::test]
async fn every_change_is_logged_with_its_actor() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Logged"));
    let id = app.register(&site.url(CARD_PATH)).await;
    site.serve(CARD_PATH, Reply::json(&site.card("Renamed")));
    app.refresh().await;
    // An owner token is a credential like any other.
    app.with_token(&app.claim(&site).await)
        .delete(&format!("/api/v1/agents/{id}"))
        .await
        .expect(200);

    let select =
        sqlx::query_as("SELECT type, actor FROM events WHERE subject = $1 ORDER BY id").bind(&id);
    let logged: Vec<(String, String)> = select.fetch_all(&mut app.database().await).await.unwrap();
    let owner = format!("owner of {}", site.url(""));
    let expected = [
        ("agent.registered", "operator"),
        ("agent.listed", "operator"),
        ("audit", "operator"),
        ("agent.changed", "registry"),
        ("agent.health", "registry"),
        ("agent.removed", &owner),
        ("audit", &owner),
    ];
    assert_eq!(logged, expected.map(|(kind, actor)| (kind.to_owned(), actor.to_owned())));
}

#[tokio::test]
async fn a_change_whose_event_cannot_be_written_does_not_happen() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Kept"));
    let id = app.register(&site.url(CARD_PATH)).await;
    sqlx::query("DROP TABLE events").execute(&mut app.database().await).await.unwrap();
    app.admin.post(&format!("/api/v1/admin/agents/{id}/hide"), json!({})).await.expect(500);
    let block = json!({"domain": site.address.ip().to_string()});
    app.admin.post("/api/v1/admin/blocks", block).await.expect(500);
    assert_eq!(app.listing(&id).await["state"], "listed");
    assert_eq!(app.admin.get("/api/v1/admin/blocks").await.expect(200), json!([]));
}

#[tokio::test]
async fn trivial_edits_push_out_neither_a_breaking_version_nor_its_bytes() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Busy"));
    let path = format!("/api/v1/agents/{}", app.register(&site.url(CARD_PATH)).await);
    let mut card = site.card("Busy");
    card["skills"] = json!([{"id": "other", "name": "Other", "description": "", "tags": []}]);
    let breaking = format!("{card:#}\r\n");
    site.serve(CARD_PATH, Reply::bytes(breaking.clone()));
    app.refresh().await;
    for edit in 0..55 {
        card["description"] = json!(format!("Edit {edit}"));
        app.admin.submit(&site.serve(CARD_PATH, Reply::json(&card))).await.expect(200);
    }

    let first = app.get(&format!("{path}/versions")).await.expect(200);
    let cursor = first["nextCursor"].as_str().unwrap();
    let last = app.get(&format!("{path}/versions?cursor={cursor}")).await.expect(200);
    let [version] = &last["versions"].as_array().unwrap()[..] else { panic!("{last}") };
    assert_eq!(
        [&version["number"], &version["breaking"], &last["nextCursor"]],
        [&json!(2), &json!(true), &Value::Null]
    );
    let bytes_of = async |version: &Value| {
        app.get(&format!("{path}/card?digest={}", version["digest"].as_str().unwrap())).await
    };
    assert_eq!(bytes_of(version).await.text, breaking);
    assert_eq!(bytes_of(&first["versions"][0]).await.text, card.to_string());
    bytes_of(&json!({"digest": "sha256:0"})).await.expect(404);
}
