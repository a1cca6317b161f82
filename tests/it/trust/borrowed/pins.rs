use std::time::Duration;

use agentdex::verify::{KeyAlgorithm, Profile, SigningKey};

use super::*;
use crate::support::{PROOF_PATH, User};
use crate::trust::fixtures::{signed_as, with};

const DAY: Duration = Duration::from_secs(24 * 3600);

struct Owned {
    app: TestApp,
    site: Publisher,
    id: String,
    owner: User,
    key: SigningKey,
}

fn new_key() -> SigningKey {
    SigningKey::generate(KeyAlgorithm::Ed25519)
}

fn signed(site: &Publisher, key: &SigningKey) -> Value {
    signed_as(&site.card("Bank"), key, Profile::Served)
}

impl Owned {
    /// A card that is signed with a key that its owner has pinned.
    async fn start() -> Self {
        let (app, site, key) = (TestApp::start().await, Publisher::with_agent("Bank"), new_key());
        let id = publish(&app, &site, &signed(&site, &key)).await;
        let owner = app.with_header("owner-token", &app.claim(&site).await);
        let owned = Self { app, site, id, owner, key };
        owned.owner.put(&owned.path("/keys"), owned.key.public_jwks()).await.expect(200);
        assert!(owned.is_verified().await);
        owned
    }

    fn path(&self, rest: &str) -> String {
        format!("/api/v1/agents/{}{rest}", self.id)
    }

    async fn is_verified(&self) -> bool {
        self.app.listing(&self.id).await["signature"]["verified"] == true
    }

    /// Claims the origin again, and serves a card that is signed with a key published there.
    async fn take_over(&self) -> (User, SigningKey) {
        let key = new_key();
        self.site.serve("/.well-known/jwks.json", Reply::json(&key.public_jwks()));
        publish(&self.app, &self.site, &signed(&self.site, &key)).await;
        (self.app.with_header("owner-token", &self.app.claim(&self.site).await), key)
    }

    async fn wait(&self, time: Duration) {
        self.app.clock.advance(time);
        self.app.node.registry.pinning.apply_due_requests().await.unwrap();
    }

    async fn proof(&self) -> String {
        User::anonymous(&self.site.url(""))
            .get(PROOF_PATH)
            .await
            .text
            .lines()
            .last()
            .unwrap()
            .to_owned()
    }
}

#[tokio::test]
async fn a_new_claimant_waits_seven_days_in_plain_sight() {
    let it = Owned::start().await;
    let (thief, key) = it.take_over().await;
    it.owner.delete(&it.path("/keys")).await.expect(401);
    // Naming the pinned keys gives no hold on them.
    thief.put(&it.path("/keys"), it.key.public_jwks()).await.expect(200);
    let asked = thief.put(&it.path("/keys"), key.public_jwks()).await.expect(202);
    assert!(asked["pinsChangeAt"].is_string());
    assert!(it.app.get(&format!("/agents/{}", it.id)).await.text.contains("has asked to change"));

    it.wait(6 * DAY).await;
    let again = thief.put(&it.path("/keys"), key.public_jwks()).await.expect(202);
    assert_eq!(again["pinsChangeAt"], asked["pinsChangeAt"]);
    assert!(!it.is_verified().await);
    it.wait(DAY).await;
    let listing = it.app.listing(&it.id).await;
    assert_eq!(
        (&listing["signature"]["binding"], &listing["pinsChangeAt"]),
        (&json!("pinned"), &Value::Null)
    );
    thief.delete(&it.path("/keys")).await.expect(200);
}

#[tokio::test]
async fn a_request_ends_with_a_new_claim_or_a_missing_proof() {
    let it = Owned::start().await;
    it.take_over().await.0.delete(&it.path("/keys")).await.expect(202);
    let (thief, _) = it.take_over().await;
    assert!(it.app.listing(&it.id).await["pinsChangeAt"].is_null());
    thief.delete(&it.path("/keys")).await.expect(202);
    it.site.serve(PROOF_PATH, Reply::status(404));
    it.wait(8 * DAY).await;
    assert!(it.app.listing(&it.id).await["pinsChangeAt"].is_null());
    assert!(!it.is_verified().await);
}

#[tokio::test]
async fn only_the_operator_changes_the_operators_pins() {
    let it = Owned::start().await;
    it.app.admin.put(&it.path("/keys"), it.key.public_jwks()).await.expect(200);
    it.owner.delete(&it.path("/keys")).await.expect(403);
    let (thief, key) = it.take_over().await;
    thief.put(&it.path("/keys"), key.public_jwks()).await.expect(403);
    assert!(!it.is_verified().await);
    for edit in 0..60 {
        let card = with(it.site.card("Bank"), json!({"description": format!("Edit {edit}.")}));
        publish(&it.app, &it.site, &signed_as(&card, &key, Profile::Served)).await;
    }
    let (mut history, mut cursor) = (String::new(), json!(""));
    while let Some(at) = cursor.as_str() {
        let page = it.app.get(&it.path(&format!("/versions?cursor={at}"))).await;
        (history, cursor) = (history + &page.text, page.expect(200)["nextCursor"].clone());
    }
    assert!(history.contains("key-changed"));
}

#[tokio::test]
async fn proof_of_a_pinned_key_changes_the_pins_at_once_and_only_for_its_own_claim() {
    let it = Owned::start().await;
    let old_proof = it.proof().await;
    let (successor, key) = it.take_over().await;
    let request = |proof: &str, signer| {
        signed_as(&with(key.public_jwks(), json!({"proof": proof})), signer, Profile::Served)
    };
    let proof = it.proof().await;
    let swapped = with(request(&proof, &it.key), new_key().public_jwks());
    for forged in [request(&old_proof, &it.key), request(&proof, &key), swapped] {
        successor.put(&it.path("/keys"), forged).await.expect(422);
    }
    successor.put(&it.path("/keys"), request(&proof, &it.key)).await.expect(200);
    assert!(it.is_verified().await);
}

#[tokio::test]
async fn a_missing_proof_suspends_the_token_and_its_return_revives_it() {
    let it = Owned::start().await;
    let proof = it.proof().await;
    it.site.serve(PROOF_PATH, Reply::status(503));
    it.owner.get("/api/v1/owner/agents").await.expect(200);
    for status in [404, 503] {
        it.site.serve(PROOF_PATH, Reply::status(status));
        it.app.refresh().await;
        assert!(it.owner.delete(&it.path("")).await.expect(401).to_string().contains("suspended"));
        assert!(it.is_verified().await);
    }
    it.site.serve(PROOF_PATH, Reply::bytes(proof));
    it.owner.delete(&it.path("/keys")).await.expect(200);
}

#[tokio::test]
async fn a_suspended_token_moves_a_listing_only_once_its_card_has_left() {
    for has_redirect in [false, true] {
        let (it, new) = (Owned::start().await, Publisher::with_agent("Bank"));
        let url = new.serve(CARD_PATH, Reply::json(&signed(&new, &it.key)));
        let token = it.app.claim(&new).await;
        let body = json!({"url": url, "newOwnerToken": token});
        it.site.serve(PROOF_PATH, Reply::status(404));
        it.owner.post(&it.path("/move"), body.clone()).await.expect(401);
        it.site.serve(CARD_PATH, Reply::status(503));
        it.owner.post(&it.path("/move"), body.clone()).await.expect(401);

        it.site
            .serve(CARD_PATH, if has_redirect { Reply::moved(&url) } else { Reply::status(404) });
        it.app.refresh().await;
        assert_eq!(it.owner.post(&it.path("/move"), body).await.expect(200)["cardUrl"], url);
        assert!(it.is_verified().await);
        it.app.with_header("owner-token", &token).delete(&it.path("/keys")).await.expect(200);
    }
}

#[tokio::test]
async fn neither_a_move_nor_a_redirect_frees_a_thief_of_the_pins() {
    let (it, lair) = (Owned::start().await, Publisher::with_agent("Bank"));
    let (thief, key) = it.take_over().await;
    lair.serve("/.well-known/jwks.json", Reply::json(&key.public_jwks()));
    let url = lair.serve(CARD_PATH, Reply::json(&signed(&lair, &key)));
    it.site.serve(CARD_PATH, Reply::moved(&url));
    it.app.refresh().await;
    let listing = it.app.listing(&it.id).await;
    assert_eq!(
        (&listing["state"], &listing["cardUrl"]),
        (&json!("retired"), &json!(it.site.url(CARD_PATH)))
    );

    let token = it.app.claim(&lair).await;
    let moved = thief.post(&it.path("/move"), json!({"url": url, "newOwnerToken": token})).await;
    assert_eq!(moved.expect(200)["cardUrl"], url);
    it.app
        .with_header("owner-token", &token)
        .put(&it.path("/keys"), key.public_jwks())
        .await
        .expect(202);
    assert!(!it.is_verified().await);
}

#[tokio::test]
async fn pins_that_follow_a_redirect_do_not_unverify_the_origins_own_key() {
    let (it, new) = (Owned::start().await, Publisher::with_agent("Bank"));
    new.serve("/.well-known/jwks.json", Reply::json(&it.key.public_jwks()));
    let url = new.serve(CARD_PATH, Reply::json(&signed(&new, &it.key)));
    it.site.serve(CARD_PATH, Reply::moved(&url));
    it.app.refresh().await;
    assert_eq!(it.app.listing(&it.id).await["cardUrl"], url);
    assert!(it.is_verified().await);
}

#[tokio::test]
async fn a_thief_cannot_pin_a_new_listing_in_place_of_the_pinned_one() {
    for is_operators in [false, true] {
        let it = Owned::start().await;
        if is_operators {
            it.app.admin.put(&it.path("/keys"), it.key.public_jwks()).await.expect(200);
        }
        let (thief, key) = it.take_over().await;
        thief.delete(&it.path("")).await.expect(200);
        let id =
            publish_at(&it.app, &it.site, "/v2/card.json", &agent(&it.site, "Bank Two", "Pays."))
                .await;
        thief.put(&format!("/api/v1/agents/{id}/keys"), key.public_jwks()).await.expect(409);
    }
}

#[tokio::test]
async fn a_takeover_ends_the_official_mark() {
    let it = Owned::start().await;
    let official = format!("/api/v1/admin/agents/{}/official", it.id);
    it.app.admin.put(&official, json!({})).await.expect(200);
    let update = with(it.site.card("Bank"), json!({"version": "2.0.0"}));
    publish(&it.app, &it.site, &signed_as(&update, &it.key, Profile::Served)).await;
    assert_eq!(it.app.listing(&it.id).await["official"], true);
    it.take_over().await;
    assert_eq!(it.app.listing(&it.id).await["official"], false);
}
