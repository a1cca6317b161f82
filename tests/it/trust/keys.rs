//! Where keys come from and when they stop counting, through a running registry.

use std::time::Duration;

use agentdex::verify::{KeyAlgorithm, KeySetError, SigningKey, did};
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::fixtures::with;
use crate::support::{CARD_PATH, Publisher, Reply, TestApp};

const KEYS_PATH: &str = "/.well-known/jwks.json";

fn new_key() -> SigningKey {
    SigningKey::generate(KeyAlgorithm::Es256)
}

/// Serves a card that answers 304 until its signers change, and returns its URL.
fn serve_signed(site: &Publisher, path: &str, keys: &[&SigningKey], jku: Option<&str>) -> String {
    let mut card = site.card("Tide Tables");
    keys.iter().for_each(|key| key.sign_card(&mut card, jku));
    let etag = format!("{:?}", agentdex::model::format::digest(card.to_string().as_bytes()));
    site.serve(path, Reply::json(&card).header("etag", &etag))
}

/// A listed agent whose key is in its origin's default key set.
async fn verified_agent() -> (TestApp, Publisher, SigningKey, String) {
    let (app, site, key) =
        (TestApp::start().await, Publisher::with_agent("Tide Tables"), new_key());
    site.serve(KEYS_PATH, Reply::json(&key.public_jwks()));
    let id = app.register(&serve_signed(&site, CARD_PATH, &[&key], None)).await;
    assert_eq!(state(&app.listing(&id).await), "valid origin verified");
    (app, site, key, id)
}

fn state(report: &Value) -> String {
    let signature = &report["signature"];
    let verified = (signature["verified"] == true).then_some("verified");
    let words = [signature["status"].as_str(), signature["binding"].as_str(), verified];
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

async fn checked(app: &TestApp, url: &str) -> String {
    state(&app.admin.post("/api/v1/check", json!({"url": url})).await.expect(200))
}

#[tokio::test]
async fn the_binding_says_where_the_key_came_from() {
    let (app, site, other, key) =
        (TestApp::start().await, Publisher::start(), Publisher::start(), new_key());
    let keys = || Reply::json(&key.public_jwks());
    let (root_keys, tenant_keys) =
        (site.serve(KEYS_PATH, keys()), site.serve("/tenant/jwks.json", keys()));
    let foreign_keys = other.serve(KEYS_PATH, keys());
    let cases = [
        (CARD_PATH, tenant_keys.clone(), "valid origin verified"),
        ("/tenant/card.json", root_keys.clone(), "valid origin verified"),
        ("/tenant/card.json", tenant_keys.clone(), "valid path"),
        ("/tenant/.well-known/agent-card.json", tenant_keys.clone(), "valid path"),
        ("/tenant/card.json", site.serve("/.well-known/a/jwks.json", keys()), "valid path"),
        ("/tenant/card.json", site.serve("/.well-known/..%2Fa", keys()), "valid path"),
        (
            "/tenant/card.json",
            site.serve("/.well-known/go", Reply::redirect(&tenant_keys)),
            "valid path",
        ),
        (CARD_PATH, foreign_keys.clone(), "valid foreign"),
        (
            CARD_PATH,
            site.serve("/.well-known/away", Reply::redirect(&foreign_keys)),
            "valid foreign",
        ),
        (CARD_PATH, other.serve("/back", Reply::redirect(&root_keys)), "valid foreign"),
        (CARD_PATH, site.url("/missing.json"), "unverifiable"),
    ];
    for (path, jku, expected) in cases {
        let url = serve_signed(&site, path, &[&key], Some(&jku));
        assert_eq!(checked(&app, &url).await, expected, "{path} with {jku}");
    }
}

#[tokio::test]
async fn a_did_web_is_bound_like_the_url_of_its_document() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let did = format!("did:web:{}", site.address.to_string().replace(':', "%3A"));
    let key = new_key().with_kid(&format!("{did}#signing"));
    let url = serve_signed(&site, CARD_PATH, &[&key], None);
    let document = json!({"id": did, "verificationMethod": [{"id": "#signing", "publicKeyJwk": key.public_jwk()}]});
    let cases = [
        (json!({"assertionMethod": [key.kid()]}), "valid origin verified"),
        (json!({"assertionMethod": ["#another"]}), "unverifiable"),
        (json!({"id": "did:web:another.test"}), "unverifiable"),
    ];
    for (members, expected) in cases {
        site.serve("/.well-known/did.json", Reply::json(&with(document.clone(), members)));
        assert_eq!(checked(&app, &url).await, expected);
    }
}

#[tokio::test]
async fn a_withdrawn_key_ends_verified_although_the_card_answers_304() {
    let empty = || Reply::json(&json!({"keys": []}));
    for withdrawal in [empty(), Reply::status(404), Reply::bytes("<html></html>")] {
        let (app, site, key, id) = verified_agent().await;
        site.serve(KEYS_PATH, withdrawal);
        app.refresh().await;
        assert!(site.requests(CARD_PATH).last().unwrap().contains_key("if-none-match"));
        assert_eq!(state(&app.listing(&id).await), "unverifiable");
        assert_eq!(app.found("verified=true").await, [""; 0]);

        site.serve(KEYS_PATH, Reply::json(&key.public_jwks()));
        app.refresh().await;
        assert_eq!(state(&app.listing(&id).await), "valid origin verified");
    }
}

#[tokio::test]
async fn an_expired_revoked_or_leaked_key_proves_nothing() {
    let (app, site, key, id) = verified_agent().await;
    let expiring = with(key.public_jwk(), json!({"exp": app.clock.now().timestamp() + 2700}));
    site.serve(KEYS_PATH, Reply::json(&json!({"keys": [expiring]})));
    app.refresh().await;
    assert_eq!(state(&app.listing(&id).await), "valid origin verified");
    app.refresh().await;
    assert!(
        app.listing(&id).await["signature"]["reason"].as_str().unwrap().ends_with("has expired")
    );

    let revoked = with(key.public_jwk(), json!({"revoked": {"reason": "compromised"}}));
    for jwk in [revoked, serde_json::from_str(&key.private_jwk()).unwrap()] {
        site.serve(KEYS_PATH, Reply::json(&json!({"keys": [jwk]})));
        assert_eq!(checked(&app, &site.url(CARD_PATH)).await, "unverifiable");
    }
}

#[tokio::test]
async fn a_pinned_key_outlives_its_key_set_but_not_a_leak_or_a_revocation() {
    let (app, site, key, id) = verified_agent().await;
    app.admin.put(&format!("/api/v1/agents/{id}/keys"), key.public_jwks()).await.expect(200);
    for (published, expected) in [
        (new_key().public_jwk(), "valid pinned verified"),
        (with(key.public_jwk(), json!({"exp": 1})), "valid pinned verified"),
        (with(key.public_jwk(), json!({"revoked": true})), "unverifiable"),
        (serde_json::from_str(&key.private_jwk()).unwrap(), "unverifiable"),
    ] {
        site.serve(KEYS_PATH, Reply::json(&json!({"keys": [published]})));
        app.refresh().await;
        assert_eq!(state(&app.listing(&id).await), expected);
    }
}

#[test]
fn a_did_document_is_limited_and_weighed_by_what_it_becomes() {
    let did = format!("did:web:{}.test", "a".repeat(1000));
    let method = json!({"id": "#", "publicKeyJwk": {"kty": "OKP", "crv": "", "x": ""}});
    let keys = |count| {
        let document = json!({"id": did, "verificationMethod": vec![&method; count]});
        did::document_keys(&did, document.to_string().as_bytes())
    };
    assert!(keys(256).unwrap().footprint() > 2 * 256 * did.len());
    assert_eq!(keys(257).err(), Some(KeySetError::TooLarge));
}

#[tokio::test]
async fn an_unreachable_key_set_is_bridged_for_a_while_and_is_never_forgery() {
    let (app, site, _, id) = verified_agent().await;
    site.serve(KEYS_PATH, Reply::status(503));
    app.refresh().await;
    assert_eq!(site.requests(KEYS_PATH).len(), 2);
    assert_eq!(state(&app.listing(&id).await), "valid origin verified");
    app.crawl_after(Duration::from_secs(2 * 3600)).await;
    assert_eq!(state(&app.listing(&id).await), "unverifiable");
}

#[tokio::test]
async fn a_rotation_with_two_signatures_stays_verified_throughout() {
    let (app, site, old, id) = verified_agent().await;
    let new = new_key();
    serve_signed(&site, CARD_PATH, &[&old, &new], None);
    for key in [&old, &new] {
        site.serve(KEYS_PATH, Reply::json(&key.public_jwks()));
        app.refresh().await;
        let listing = app.listing(&id).await;
        assert_eq!(state(&listing), "valid origin verified");
        assert_eq!(listing["signature"]["key"]["kid"], key.kid());
    }
}

#[tokio::test]
async fn a_new_key_counts_at_once_even_under_the_old_name() {
    let (app, site, old, id) = verified_agent().await;
    for new in [new_key().with_kid(old.kid()), new_key()] {
        // Another card's check leaves the old set in the cache just before the refresh is due.
        app.clock.advance(app.node.registry.settings.refresh_interval);
        checked(&app, &site.url(CARD_PATH)).await;
        site.serve(KEYS_PATH, Reply::json(&new.public_jwks()));
        serve_signed(&site, CARD_PATH, &[&new], None);
        app.crawl().await;
        let listing = app.listing(&id).await;
        assert_eq!(state(&listing), "valid origin verified");
        assert_ne!(listing["signature"]["key"]["thumbprint"], old.kid());
    }
}

#[tokio::test]
async fn cards_that_name_unknown_keys_cannot_flood_a_key_set() {
    let (app, site, target) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let jku = target.serve(KEYS_PATH, Reply::json(&new_key().public_jwks()));
    let keys: Vec<_> = (0..16).map(|_| new_key()).collect();
    let url = serve_signed(&site, CARD_PATH, &keys.iter().collect::<Vec<_>>(), Some(&jku));
    assert_eq!(checked(&app, &url).await, "unverifiable");
    assert_eq!(target.requests(KEYS_PATH).len(), 1);
    for _ in 0..15 {
        join_all([checked(&app, &url), checked(&app, &url)]).await;
    }
    assert!(target.requests(KEYS_PATH).len() <= 11);
    assert_eq!(target.most_requests_at_once(), 1);
}

#[tokio::test]
async fn an_anonymous_caller_s_card_reaches_no_internal_key_set_not_even_a_cached_one() {
    let (app, site, key, _) = verified_agent().await;
    let mut card = super::fixtures::current_card();
    key.sign_card(&mut card, Some(&site.url(KEYS_PATH)));
    let report = app.post("/api/v1/check", json!({"cardText": card.to_string()})).await.expect(200);
    assert_eq!(state(&report), "unverifiable");
    assert_eq!(site.requests(KEYS_PATH).len(), 1);
}
