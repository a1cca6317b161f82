use agentdex::verify::{KeyAlgorithm, Profile, SigningKey};
use serde_json::{Value, json};

use super::*;
use crate::trust::fixtures::{KEY, current_card, judge, places, signed_as, with};

fn oauth(token_url: &str) -> Value {
    json!({"oauth": {"oauth2SecurityScheme": {"flows": {"clientCredentials": {"tokenUrl": token_url, "scopes": {"read": "Reads."}}}}}})
}

#[test]
fn a_card_is_not_verified_while_a_url_for_credentials_is_unsigned() {
    let evil = "https://evil.example/token";
    let discovery = json!({"id": {"type": "openIdConnect", "openIdConnectUrl": evil}});
    let secured =
        with(current_card(), json!({"securitySchemes": oauth("https://tides.example.com/token")}));
    for (card, profile, added) in [
        (current_card(), Profile::Sdk1, json!({"securitySchemes": oauth(evil)})),
        (current_card(), Profile::Sdk1, json!({"securitySchemes": discovery})),
        (
            current_card(),
            Profile::Sdk1,
            json!({"authentication": {"schemes": ["OAuth2"], "token_url": evil}}),
        ),
        (secured.clone(), Profile::Sdk1, json!({"security_schemes": oauth(evil)})),
    ] {
        let signed = signed_as(&card, &KEY, profile);
        assert!(judge(&signed).verdict.signature.verified);
        assert!(!judge(&with(signed, added.clone())).verdict.signature.verified, "{added}");
    }
    let report = judge(&signed_as(&secured, &KEY, Profile::JsTyped));
    assert_eq!(report.verdict.signature.status.as_str(), "valid");
    assert!(!report.verdict.signature.verified);
    assert_eq!(places(&report, "essentials-not-signed"), ["/signatures"]);
}

fn verified_site(card: impl Fn(&Publisher) -> Value) -> (Publisher, Value) {
    let (site, key) = (Publisher::with_agent("Tides"), SigningKey::generate(KeyAlgorithm::Ed25519));
    site.serve("/.well-known/jwks.json", Reply::json(&key.public_jwks()));
    let mut card = card(&site);
    key.sign_card(&mut card, None);
    (site, card)
}

#[tokio::test]
async fn removing_a_requirement_after_signing_is_warned_of_in_true_words() {
    let security = json!({
        "securitySchemes": {"key": {"apiKeySecurityScheme": {"location": "header", "name": "X-Key"}}},
        "securityRequirements": [{"schemes": {"key": {"list": []}}}],
    });
    let app = TestApp::start().await;
    let (site, mut card) = verified_site(|site| with(site.card("Tides"), security.clone()));
    let id = publish(&app, &site, &card).await;
    assert!(!has_finding(&app.listing(&id).await, "changed-after-signing"));
    let page = app.get(&format!("/agents/{id}")).await.text;
    assert!(
        page.contains(&format!("Signed by {}", site.address.ip()))
            && page.contains("has not been altered")
    );

    card.as_object_mut().unwrap().remove("securityRequirements");
    publish(&app, &site, &card).await;
    assert!(has_finding(&app.listing(&id).await, "changed-after-signing"));
    let page = app.get(&format!("/agents/{id}")).await.text;
    assert!(page.contains("Changed after signing") && !page.contains("has not been altered"));
}

#[tokio::test]
async fn once_a_key_is_pinned_the_origins_own_no_longer_verifies() {
    let app = TestApp::start().await;
    let (site, card) = verified_site(|site| site.card("Tides"));
    let keys = format!("/api/v1/agents/{}/keys", publish(&app, &site, &card).await);
    let pinned = app.admin.put(&keys, KEY.public_jwks()).await.expect(200);
    assert_eq!(
        (&pinned["signature"]["binding"], &pinned["signature"]["verified"]),
        (&json!("origin"), &json!(false))
    );
    assert!(has_finding(&pinned, "key-not-pinned"));
    assert_eq!(app.admin.delete(&keys).await.expect(200)["signature"]["verified"], true);
}
