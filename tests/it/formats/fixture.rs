//! Makes the fixture of the current format: a registry that holds one of everything.

use std::fs::File;
use std::path::Path;

use agentdex::app::DataDir;
use agentdex::store::Store;
use agentdex::verify::{KeyAlgorithm, SigningKey};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Map, Value, json};
use sqlx::{AnyConnection, Connection};
use tempfile::TempDir;

use crate::support::{PROOF_PATH, Publisher, Reply, TestApp, card};

/// How many changes a mirror has read when it holds the recorded `feedCursor`.
pub const CHANGES_READ: usize = 2;

/// Writes a database, its backup and the answers that they must give into a folder.
pub async fn write(folder: &Path) {
    let scratch = TempDir::new().unwrap();
    let url = DataDir::at(scratch.path()).database_url();
    let app = TestApp::start_with(|config| config.database_url = url.clone()).await;
    let (ids, mut stored) = Box::pin(fill(&app)).await;

    let owner = app.admin.with_header("owner-token", stored["ownerToken"].as_str().unwrap());
    let lists = ["blocks", "sources", "reports", "keys", "audit"];
    let lists = lists.map(|list| format!("/api/v1/admin/{list}"));
    let listings = ids
        .iter()
        .flat_map(|id| ["", "/card", "/versions"].map(|part| format!("/api/v1/agents/{id}{part}")));
    let mut answers = Map::new();
    for path in lists
        .into_iter()
        .chain(listings)
        .chain(["/.well-known/jwks.json", "/api/v1/subscriptions"].map(str::to_owned))
    {
        answers.insert(path.clone(), owner.get(&path).await.expect(200));
    }
    // Reading the answers uses a key.
    for key in answers["/api/v1/admin/keys"].as_array_mut().unwrap() {
        key.as_object_mut().unwrap().remove("lastUsedAt");
    }
    // The rest of these answers holds cursors, or follows from the rules of search.
    let member = async |path: &str, name: &str| owner.get(path).await.expect(200)[name].take();
    for (path, name) in
        [("/api/v1/changes", "changes"), ("/api/v1/agents?q=forecast&verified=true", "total")]
    {
        answers.insert(path.to_owned(), json!({name: member(path, name).await}));
    }
    // A restore gives events other ids, so that no receiver takes a later one for a repeat.
    let mut events = member("/api/v1/events", "events").await;
    for event in events.as_array_mut().unwrap() {
        event.as_object_mut().unwrap().remove("id");
    }
    answers.insert("/api/v1/events".to_owned(), json!({"events": events}));
    let owned = member("/api/v1/owner/agents", "listings").await;
    let owned: Vec<_> =
        owned.as_array().unwrap().iter().map(|it| json!({"id": it["id"]})).collect();
    answers.insert("/api/v1/owner/agents".to_owned(), json!({"listings": owned}));
    stored["feedCursor"] =
        member(&format!("/api/v1/changes?limit={CHANGES_READ}"), "nextCursor").await;
    stored["answers"] = answers.into();
    std::fs::write(folder.join("answers.json"), format!("{stored:#}\n")).unwrap();

    let zipped =
        |name| GzEncoder::new(File::create(folder.join(name)).unwrap(), Compression::best());
    let mut backup = zipped("backup.gz");
    Store::back_up(&url, &mut backup).await.unwrap();
    backup.finish().unwrap();
    let (copy, mut database) = (scratch.path().join("copy.db"), zipped("agentdex.db.gz"));
    let vacuum = sqlx::query("VACUUM INTO $1").bind(copy.to_str().unwrap());
    vacuum.execute(&mut AnyConnection::connect(&url).await.unwrap()).await.unwrap();
    std::io::copy(&mut File::open(&copy).unwrap(), &mut database).unwrap();
    database.finish().unwrap();
}

/// Returns the listings' ids, and the names and tokens that the answers are checked with.
async fn fill(app: &TestApp) -> (Vec<String>, Value) {
    // No later test can resolve this name, so none finds the owner's proof missing.
    let site = Publisher::with_agent("Unlisted");
    app.dns.addresses.lock().insert("agent.test".to_owned(), site.address.ip());
    let origin = format!("http://agent.test:{}", site.address.port());
    let key = SigningKey::generate(KeyAlgorithm::Ed25519);
    let serve_signed = |skill: &str| {
        let mut card = card("Weather Watch", &format!("{origin}/rpc"));
        card["skills"][0]["id"] = skill.into();
        key.sign_card(&mut card, None);
        site.serve("/0", Reply::json(&card));
    };
    serve_signed("forecast");
    let mut ids = vec![app.register(&format!("{origin}/0")).await];
    for (at, name) in (1..).zip(["天气助手", "Delisted", "Hidden", "Retired"]) {
        site.serve(&format!("/{at}"), Reply::json(&card(name, &format!("{origin}/rpc"))));
        ids.push(app.register(&format!("{origin}/{at}")).await);
    }
    app.crawl().await;

    let post = async |path: &str, body| app.admin.post(&format!("/api/v1/{path}"), body).await;
    let claim = post("claims", json!({"url": origin})).await.expect(200);
    site.serve(PROOF_PATH, Reply::bytes(claim["proof"].as_str().unwrap()));
    let token = post("claims/verify", claim).await.expect(200)["token"].take();
    let owner = app.with_header("owner-token", token.as_str().unwrap());
    owner.put(&format!("/api/v1/agents/{}/keys", ids[0]), key.public_jwks()).await.expect(200);
    let copier = Publisher::start();
    ids.push(
        app.register(
            &copier.serve("/copy", Reply::json(&card("Weather Watch", &format!("{origin}/rpc")))),
        )
        .await,
    );
    let payroll = copier.serve("/payroll", Reply::json(&copier.card("Payroll")));
    ids.push(app.register(&payroll).await);
    let placement =
        json!({"url": payroll, "team": "hr", "visibility": "team", "labels": {"env": "prod"}});
    let team_key = json!({"name": "hr", "scope": "publish", "teams": ["hr"], "labels": {"env": "prod"}, "expiresAt": "2999-01-01"});
    let hook =
        json!({"url": site.serve("/hook", Reply::status(204)), "types": ["agent.deprecated"]});
    let deprecation = json!({"successor": ids[0], "message": "Use the new one."});
    let report = json!({"reason": "broken", "details": "It is slow."});
    for answer in [
        owner.delete(&format!("/api/v1/agents/{}", ids[2])).await,
        post(&format!("admin/agents/{}/hide", ids[3]), json!({"reason": "Spam"})).await,
        post(&format!("agents/{}/reports", ids[1]), report).await,
        owner.put(&format!("/api/v1/agents/{}/deprecation", ids[1]), deprecation).await,
        app.admin.put(&format!("/api/v1/admin/agents/{}/official", ids[0]), json!({})).await,
        post("subscriptions", hook).await,
        post("agents", placement).await,
        post("admin/keys", team_key).await,
        post("admin/blocks", json!({"domain": "spam.test", "reason": "Spam"})).await,
        post("admin/sources", json!({"url": format!("{origin}/manifest.json")})).await,
    ] {
        assert!(answer.status < 300, "{}", answer.text);
    }
    let admin_key = post("admin/keys", json!({"name": "fixture", "scope": "admin"})).await;

    serve_signed("outlook");
    site.serve("/4", Reply::status(410));
    app.refresh().await;
    app.compare().await;
    let admin_key = admin_key.expect(200)["token"].take();
    let stored = json!({"adminKey": admin_key, "ownerToken": token, "pinnedAgent": ids[0]});
    (ids, stored)
}
