//! Versions with their diffs, and the change feed.

use std::collections::BTreeMap;

use agentdex::verify::{KeyAlgorithm, SigningKey};
use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Reply, TestApp};

async fn versions(app: &TestApp, id: &str) -> Vec<Value> {
    app.get(&format!("/api/v1/agents/{id}/versions")).await.expect(200)["versions"]
        .as_array()
        .unwrap()
        .clone()
}

/// Serves a card, has it fetched, and returns the newest version.
async fn publish(app: &TestApp, site: &Publisher, card: &Value) -> Value {
    let listing = app.admin.submit(&site.serve(CARD_PATH, Reply::json(card))).await;
    let listing: Value = serde_json::from_str(&listing.text).unwrap();
    versions(app, listing["id"].as_str().unwrap()).await.remove(0)
}

fn kinds(version: &Value) -> Vec<&str> {
    version["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|change| change["kind"].as_str().unwrap())
        .collect()
}

#[tokio::test]
async fn breaking_marks_what_breaks_callers_and_nothing_else() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let mut base = site.card("Base");
    let rest =
        json!({"url": site.url("/rest"), "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"});
    base["supportedInterfaces"].as_array_mut().unwrap().push(rest);
    base["defaultInputModes"] = json!(["text/plain", "image/png"]);
    base["securitySchemes"] = json!({"jwt": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}});
    base["securityRequirements"] = json!([{"schemes": {"jwt": {"list": ["read"]}}}]);
    base["x-extra"] = 1.into();
    let second_skill = json!([base["skills"][0], {"id": "tide", "name": "Tide", "description": "Tides.", "tags": ["sea"]}]);
    let cases = [
        ("/skills", json!([]), "skill-removed", true),
        ("/skills/0/id", json!("outlook"), "skill-renamed", true),
        (
            "/supportedInterfaces",
            json!([base["supportedInterfaces"][0]]),
            "interface-removed",
            true,
        ),
        ("/supportedInterfaces/0/url", json!(site.url("/v2")), "endpoint-moved", true),
        ("/defaultInputModes", json!(["text/plain"]), "mode-removed", true),
        ("/capabilities/streaming", json!(false), "capability-removed", true),
        (
            "/securityRequirements/0/schemes/jwt/list",
            json!(["read", "write"]),
            "auth-tightened",
            true,
        ),
        ("/securityRequirements", json!([]), "auth-relaxed", false),
        ("/skills", second_skill, "skill-added", false),
        ("/skills/0/description", json!("Other words."), "skill-changed", false),
        ("/description", json!("Other words."), "text-changed", false),
        ("/x-extra", json!(2), "other", false),
    ];
    for (pointer, value, kind, breaking) in cases {
        publish(&app, &site, &base).await;
        let mut changed = base.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        let version = publish(&app, &site, &changed).await;
        assert_eq!(
            (kinds(&version), &version["breaking"]),
            (vec![kind], &json!(breaking)),
            "{pointer}"
        );
    }
}

#[tokio::test]
async fn a_changed_key_and_a_lost_signature_are_flagged() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let keys = [0, 1].map(|_| SigningKey::generate(KeyAlgorithm::Ed25519));
    site.serve(
        "/.well-known/jwks.json",
        Reply::json(&json!({"keys": keys.each_ref().map(SigningKey::public_jwk)})),
    );
    let [first, second] = keys.map(|key| {
        let mut card = site.card("Signed");
        key.sign_card(&mut card, None);
        card
    });
    publish(&app, &site, &first).await;
    for (card, kind) in [(second, "key-changed"), (site.card("Signed"), "signature-lost")] {
        let version = publish(&app, &site, &card).await;
        assert_eq!(
            (kinds(&version), &version["changes"][0]["flagged"]),
            (vec![kind], &json!(true))
        );
    }
}

#[tokio::test]
async fn reformatting_is_no_version_but_the_latest_bytes_are_returned() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Tidy"));
    let id = app.register(&site.url(CARD_PATH)).await;
    let sorted: BTreeMap<String, Value> = serde_json::from_value(site.card("Tidy")).unwrap();
    let resaved = format!(
        "\u{feff}{}\r\n",
        serde_json::to_string_pretty(&sorted).unwrap().replace('\n', "\r\n")
    );
    site.serve(CARD_PATH, Reply::bytes(resaved.clone()));
    app.refresh().await;
    assert_eq!(versions(&app, &id).await.len(), 1);
    assert_eq!(app.get(&format!("/api/v1/agents/{id}/card")).await.text, resaved);
}

#[tokio::test]
async fn a_card_that_always_changes_keeps_fifty_versions_and_one_change_row() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Restless"));
    let id = app.register(&site.url(CARD_PATH)).await;
    for at in 0..55 {
        publish(&app, &site, &site.card(&format!("Restless {at}"))).await;
    }
    let kept = versions(&app, &id).await;
    assert_eq!((kept.len(), &kept[0]["number"]), (50, &json!(56)));
    assert_eq!(
        app.get("/api/v1/changes").await.expect(200)["changes"].as_array().unwrap().len(),
        1
    );
}

#[tokio::test]
async fn a_mirror_that_follows_the_feed_ends_with_the_catalog() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let (mut mirror, mut cursor) = (BTreeMap::new(), String::new());
    let mut follow = async |pages: usize| {
        for _ in 0..pages {
            let page =
                app.get(&format!("/api/v1/changes?limit=2&cursor={cursor}")).await.expect(200);
            cursor = page["nextCursor"].as_str().unwrap().to_owned();
            for change in page["changes"].as_array().unwrap() {
                let id = change["agentId"].as_str().unwrap().to_owned();
                match change["op"].as_str().unwrap() {
                    "upsert" => mirror.insert(
                        id.clone(),
                        app.listing(&id).await["name"].as_str().unwrap().to_owned(),
                    ),
                    _ => mirror.remove(&id),
                };
            }
        }
    };
    for name in ["a", "b", "c", "d", "e"] {
        app.register(&site.serve(&format!("/{name}"), Reply::json(&site.card(name)))).await;
    }
    follow(1).await;
    site.serve("/a", Reply::status(410));
    site.serve("/b", Reply::json(&site.card("b2")));
    site.serve("/d", Reply::status(410));
    app.refresh().await;
    follow(5).await;

    assert_eq!(mirror.into_values().collect::<Vec<_>>(), ["b2", "c", "e"]);
    let idle = app.get(&format!("/api/v1/changes?cursor={cursor}")).await.expect(200);
    assert_eq!(idle, json!({"changes": [], "nextCursor": cursor}));
    app.get("/api/v1/changes?cursor=nonsense").await.expect(400);
}

#[tokio::test]
async fn a_skill_that_sets_its_own_security_is_compared_with_the_cards() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let needs = |scopes: &[&str]| json!([{"schemes": {"token": {"list": scopes}}}]);
    let mut card = site.card("Guarded");
    card["securitySchemes"] = json!({"token": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}});
    card["securityRequirements"] = needs(&["read"]);
    let id = app.register(&site.serve(CARD_PATH, Reply::json(&card))).await;
    card["skills"][0]["securityRequirements"] = needs(&["read", "write"]);
    site.serve(CARD_PATH, Reply::json(&card));
    app.refresh().await;
    let versions = app.get(&format!("/api/v1/agents/{id}/versions")).await.expect(200);
    let change = &versions["versions"][0]["changes"][0];
    assert_eq!([&change["kind"], &change["subject"]], ["auth-tightened", "forecast"]);
    assert_eq!(change["before"], "HTTP bearer + scope read");
}
