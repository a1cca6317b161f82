//! Claims, tokens, and what owners can do.

use agentdex::verify::{KeyAlgorithm, SigningKey};
use serde_json::{Value, json};

use crate::support::{CARD_PATH, PROOF_PATH, Publisher, Reply, TestApp, User};

async fn challenge(app: &TestApp, origin: &str) -> Value {
    app.admin.post("/api/v1/claims", json!({"url": origin})).await.expect(200)
}

async fn owned(name: &str) -> (TestApp, Publisher, String, User) {
    let (app, site) = (TestApp::start().await, Publisher::with_agent(name));
    let path = format!("/api/v1/agents/{}", app.register(&site.url(CARD_PATH)).await);
    let owner = app.with_header("owner-token", &app.claim(&site).await);
    (app, site, path, owner)
}

/// Serves a card signed with a key that only pinning makes known.
async fn pin_a_key(site: &Publisher, path: &str, owner: &User) -> Value {
    let (key, mut card) = (SigningKey::generate(KeyAlgorithm::Ed25519), site.card("Pinned"));
    key.sign_card(&mut card, None);
    site.serve(CARD_PATH, Reply::json(&card));
    assert_eq!(
        owner.post(&format!("{path}/refresh"), json!({})).await.expect(200)["signature"]["status"],
        "unverifiable"
    );
    let signature =
        &owner.put(&format!("{path}/keys"), key.public_jwks()).await.expect(200)["signature"];
    assert_eq!((&signature["binding"], &signature["verified"]), (&json!("pinned"), &json!(true)));
    card
}

#[tokio::test]
async fn nobody_without_proof_can_change_or_remove_a_listing() {
    let (app, _site, path, _) = owned("Mine").await;
    let stranger_site = Publisher::with_agent("Theirs");
    let stranger_token = app.claim(&stranger_site).await;
    let publisher_key = app
        .admin
        .post("/api/v1/admin/keys", json!({"name": "ci", "scope": "publish"}))
        .await
        .expect(200);
    let before = app.get(&path).await.text;
    let strangers = [
        (User::clone(&app), 401),
        (app.with_token(publisher_key["token"].as_str().unwrap()), 401),
        (app.with_header("owner-token", "adx_owner_guess"), 401),
        (app.with_header("owner-token", &stranger_token), 403),
    ];
    for (stranger, status) in strangers {
        let to_theirs = json!({"url": stranger_site.url(""), "newOwnerToken": stranger_token});
        stranger.post(&format!("{path}/move"), to_theirs).await.expect(status);
        stranger
            .put(&format!("{path}/keys"), SigningKey::generate(KeyAlgorithm::Ed25519).public_jwks())
            .await
            .expect(status);
        stranger.delete(&format!("{path}/keys")).await.expect(status);
        stranger.post(&format!("{path}/refresh"), json!({})).await.expect(status);
        stranger.post(&format!("{path}/relist"), json!({})).await.expect(status);
        stranger.delete(&path).await.expect(status);
    }
    assert_eq!(app.get(&path).await.text, before);
}

#[tokio::test]
async fn a_proof_is_tied_to_its_claimant_follows_no_redirect_and_works_once() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let (mine, theirs) =
        (challenge(&app, &site.url("")).await, challenge(&app, &site.url("")).await);
    let proof = Reply::bytes(mine["proof"].as_str().unwrap());
    site.serve(PROOF_PATH, Reply::redirect(&site.serve("/upload.txt", proof.clone())));
    app.admin.post("/api/v1/claims/verify", mine.clone()).await.expect(422);
    site.serve(PROOF_PATH, proof);
    app.admin.post("/api/v1/claims/verify", theirs).await.expect(422);
    app.admin.post("/api/v1/claims/verify", mine.clone()).await.expect(200);
    app.admin.post("/api/v1/claims/verify", mine).await.expect(409);
}

#[tokio::test]
async fn a_dns_record_proves_an_origin_until_it_is_dropped() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Named"));
    app.dns.addresses.lock().insert("agent.test".to_owned(), site.address.ip());
    let challenge = challenge(&app, &format!("http://agent.test:{}", site.address.port())).await;
    let [name, proof] =
        ["dnsName", "proof"].map(|member| challenge[member].as_str().unwrap().to_owned());
    app.dns.texts.lock().insert(name, proof);
    let token = app.admin.post("/api/v1/claims/verify", challenge).await.expect(200);
    let owner = app.with_header("owner-token", token["token"].as_str().unwrap());
    owner.get("/api/v1/owner/agents").await.expect(200);
    app.dns.texts.lock().clear();
    owner.get("/api/v1/owner/agents").await.expect(401);
}

#[tokio::test]
async fn a_delisted_agent_stays_delisted_until_its_owner_relists_it() {
    let (app, site, path, owner) = owned("Quiet").await;
    owner.delete(&path).await.expect(200);
    app.get(&path).await.expect(410);
    site.serve("/.well-known/agent.json", Reply::json(&site.card("Quiet")));
    for spelling in ["", "/.well-known/agent.json", "/.well-known/agent-card.json?again"] {
        app.admin.submit(&site.url(spelling)).await.expect(403);
    }
    let pointer = Publisher::with_agent("Pointer");
    app.register(&pointer.url(CARD_PATH)).await;
    pointer.serve(CARD_PATH, Reply::moved(&site.url("/.well-known/agent.json")));
    app.refresh().await;
    assert!(app.found("").await.is_empty());
    assert_eq!(
        owner.get("/api/v1/owner/agents").await.expect(200)["listings"][0]["state"],
        "delisted"
    );

    owner.post(&format!("{path}/relist"), json!({})).await.expect(200);
    app.crawl().await;
    assert_eq!(app.found("health=up").await, ["Quiet"]);
}

#[tokio::test]
async fn a_move_keeps_the_id_needs_proof_of_the_new_origin_and_works_with_the_old_host_dead() {
    let (app, old, path, owner) = owned("Mover").await;
    let new = Publisher::with_agent("Mover");
    let squatter =
        app.register(&new.serve("/.well-known/agent.json", Reply::json(&new.card("Mover")))).await;
    old.stop().await;
    app.refresh().await;
    owner.post(&format!("{path}/move"), json!({"url": new.url("")})).await.expect(403);

    let body = json!({"url": new.url(""), "newOwnerToken": app.claim(&new).await});
    assert_eq!(
        owner.post(&format!("{path}/move"), body).await.expect(200)["cardUrl"],
        new.url(CARD_PATH)
    );
    assert_eq!(
        app.get(&format!("{path}/versions")).await.expect(200)["versions"][0]["breaking"],
        true
    );
    app.get(&format!("/api/v1/agents/{squatter}")).await.expect(404);
    assert_eq!(app.found("").await, ["Mover"]);
    owner.delete(&path).await.expect(403);
}

#[tokio::test]
async fn a_delisted_agent_cannot_be_redirected_onto_a_stranger_to_keep_it_out() {
    let (app, site, path, owner) = owned("Decoy").await;
    let stranger = Publisher::with_agent("Stranger");
    owner.delete(&path).await.expect(200);
    site.serve(CARD_PATH, Reply::moved(&stranger.url(CARD_PATH)));
    owner.post(&format!("{path}/refresh"), json!({})).await.expect(200);
    app.admin.submit(&stranger.url(CARD_PATH)).await.expect(201);
}

#[tokio::test]
async fn a_move_cannot_take_a_site_past_its_quota() {
    let app = TestApp::start_with(|config| config.settings.site_quota = 1).await;
    let (old, full) = (Publisher::with_agent("Mover"), Publisher::with_agent("Resident"));
    let path = format!("/api/v1/agents/{}/move", app.register(&old.url(CARD_PATH)).await);
    app.register(&full.url(CARD_PATH)).await;
    let owner = app.with_header("owner-token", &app.claim(&old).await);
    let url = full.serve("/mover", Reply::json(&full.card("Mover")));
    let body = json!({"url": url, "newOwnerToken": app.claim(&full).await});
    assert!(owner.post(&path, body).await.text.contains("quota"));
    app.admin.post(&path, json!({"url": url})).await.expect(200);
}

#[tokio::test]
async fn a_fresh_proof_replaces_the_token_and_keeps_the_pins() {
    let (app, site, path, owner) = owned("Pinned").await;
    pin_a_key(&site, &path, &owner).await;
    let successor = app.with_header("owner-token", &app.claim(&site).await);
    assert_eq!(app.get(&path).await.expect(200)["signature"]["verified"], true);
    owner.delete(&path).await.expect(401);
    successor.delete(&path).await.expect(200);
}

#[tokio::test]
async fn an_owner_and_their_pins_vouch_for_nothing_after_a_redirect_to_another_origin() {
    let (app, site, path, owner) = owned("Pinned").await;
    let (card, elsewhere) = (pin_a_key(&site, &path, &owner).await, Publisher::start());
    site.serve(CARD_PATH, Reply::moved(&elsewhere.serve(CARD_PATH, Reply::json(&card))));
    app.refresh().await;
    let listing = app.get(&path).await.expect(200);
    assert_eq!(
        (&listing["cardUrl"], &listing["signature"]["verified"]),
        (&json!(elsewhere.url(CARD_PATH)), &json!(false))
    );
    owner.delete(&path).await.expect(403);
}

#[tokio::test]
async fn a_copy_is_marked_and_neither_blocks_nor_outranks_the_original() {
    let (app, original, copier) =
        (TestApp::start().await, Publisher::with_agent("Famous"), Publisher::start());
    let mut stuffed = original.card("Famous");
    stuffed["skills"][0]["tags"] = json!(["famous", "weather", "forecast"]);
    let decoy = copier.card("Famous")["supportedInterfaces"][0].clone();
    stuffed["supportedInterfaces"].as_array_mut().unwrap().push(decoy);
    let copy = app.register(&copier.serve(CARD_PATH, Reply::json(&stuffed))).await;
    let id = app.register(&original.url(CARD_PATH)).await;
    app.compare().await;
    assert_eq!(app.listing(&copy).await["endpointElsewhere"], true);
    assert_eq!(app.listing(&id).await["endpointElsewhere"], false);
    assert_eq!(
        app.get(&format!("/api/v1/agents/{copy}/duplicates")).await.expect(200)["listings"][0]["id"],
        id
    );
    for query in ["Famous", "forecast"] {
        assert_eq!(
            app.get(&format!("/api/v1/agents?q={query}")).await.expect(200)["results"][0]["id"],
            id
        );
    }
}
