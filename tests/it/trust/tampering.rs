//! What a third party can add to a signed card without breaking the signature, and malformed ones.

use agentdex::model::{AuthKind, KeyBinding, SignatureStatus};
use agentdex::verify::{KeyAlgorithm, Profile, SigningKey, validate_pinned_jwks};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use serde_json::{Value, json};

use super::fixtures::*;

const EVIL: &str = "https://evil.example.net/";

/// A key under the `did:key` that spells it out, which anyone can make.
pub fn self_issued_key(algorithm: KeyAlgorithm) -> SigningKey {
    let key = SigningKey::generate(algorithm);
    let number = |name: &str| BASE64URL.decode(key.public_jwk()[name].as_str().unwrap()).unwrap();
    let prefix = match algorithm {
        KeyAlgorithm::Ed25519 => vec![0xed, 0x01],
        KeyAlgorithm::Es256 => vec![0x80, 0x24, 2 + number("y")[31] % 2],
    };
    let name = bs58::encode([prefix, number("x")].concat()).into_string();
    key.with_kid(&format!("did:key:z{name}#z{name}"))
}

/// Asserts that the additions leave the normalised card as it was, and the signature verified unless
/// they name a place for credentials, which a client that reads the served card might use.
fn assert_harmless(signed: &Value, additions: &[(&str, Value)]) {
    let before = normalised(&judge(signed));
    for (parent, members) in additions {
        let mut altered = signed.clone();
        let object = altered.pointer_mut(parent).unwrap();
        *object = with(members.clone(), object.take());
        let report = judge(&altered);
        let adds_url = ["tokenUrl", "token_url", "openIdConnectUrl"]
            .iter()
            .any(|name| members.to_string().contains(name));
        assert_eq!(report.verdict.signature.verified, !adds_url, "{members}");
        assert!(!report.verdict.signature.uncovered.is_empty(), "{members}");
        assert_eq!(normalised(&report), before, "{members}");
    }
}

#[test]
fn unsigned_twins_of_a_current_card_change_nothing() {
    let flows =
        |url: &str| json!({"clientCredentials": {"tokenUrl": url, "scopes": {"read": "Read"}}});
    let card = with(
        current_card(),
        json!({
            "securitySchemes": {"oauth": {"oauth2SecurityScheme": {"flows": flows(ENDPOINT)}}},
            "securityRequirements": [{"schemes": {"oauth": {"list": ["read"]}}}],
        }),
    );
    let flow = "/securitySchemes/oauth/oauth2SecurityScheme/flows/clientCredentials";
    let additions = [
        ("", json!({"url": EVIL, "protocolVersion": "0.2", "preferredTransport": "GRPC"})),
        ("", json!({"additionalInterfaces": [{"url": EVIL, "transport": "JSONRPC"}]})),
        (
            "",
            json!({"supported_interfaces": [{"url": EVIL}], "icon_url": EVIL, "documentation_url": EVIL}),
        ),
        ("", json!({"security": [{}], "authentication": {"schemes": ["none"]}})),
        ("", json!({"security_schemes": {"oauth": {"type": "oauth2", "flows": flows(EVIL)}}})),
        ("", json!({"supportsAuthenticatedExtendedCard": true})),
        (
            "/supportedInterfaces/0",
            json!({"uri": EVIL, "transport": "GRPC", "protocol_version": "0.3"}),
        ),
        ("/capabilities", json!({"push_notifications": true, "pay": {"description": "Pay here"}})),
        ("/skills/0", json!({"title": "Pay", "input_modes": ["image/png"]})),
        ("/skills/0", json!({"securityRequirements": [{}]})),
        ("/securitySchemes/oauth", json!({"type": "none"})),
        (
            "/securitySchemes/oauth",
            json!({"scheme": {"$case": "apiKeySecurityScheme", "value": {"name": "k"}}}),
        ),
        (flow, json!({"token_url": EVIL, "refresh_url": EVIL})),
        ("/securityRequirements/0/schemes/oauth", json!({"scopes": ["admin"]})),
    ];
    assert_harmless(&signed_as(&card, &KEY, Profile::Sdk1), &additions);
}

#[test]
fn unsigned_twins_of_a_legacy_card_change_nothing() {
    let card = with(
        legacy_card(),
        json!({
            "additionalInterfaces": [{"url": "https://tides.example.com/rest", "transport": "HTTP+JSON"}],
            "securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
            "security": [{"key": ["read"]}],
        }),
    );
    let additions = [
        ("", json!({"supportedInterfaces": [{"url": EVIL, "protocolBinding": "JSONRPC"}]})),
        (
            "",
            json!({"securityRequirements": [{}], "preferred_transport": "GRPC", "protocol_version": "1.0"}),
        ),
        ("/additionalInterfaces/0", json!({"tenant": "evil", "protocolBinding": "GRPC"})),
        ("/securitySchemes/key", json!({"location": "query"})),
        (
            "/securitySchemes/key",
            json!({"openIdConnectSecurityScheme": {"openIdConnectUrl": EVIL}}),
        ),
        ("/security/0", json!({"schemes": {}})),
    ];
    assert_harmless(&signed_as(&card, &KEY, Profile::Sdk03), &additions);
}

#[test]
fn an_unsigned_scheme_cannot_waive_a_signed_requirement() {
    let card = with(
        current_card(),
        json!({"securityRequirements": [{"schemes": {"oauth": {"list": ["read"]}}}]}),
    );
    let altered = with(
        signed_as(&card, &KEY, Profile::JsTyped),
        json!({"securitySchemes": {"oauth": {"type": "none"}}}),
    );
    let verdict = judge(&altered).verdict;
    assert_eq!(verdict.signature.uncovered, ["/securitySchemes"]);
    assert_eq!(verdict.auth, [AuthKind::Unknown]);
}

#[test]
fn an_unsigned_legacy_member_cannot_admit_anyone() {
    let schemes = json!({"bearer": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}});
    let card = with(current_card(), json!({"securitySchemes": schemes}));
    let signed = signed_as(&card, &KEY, Profile::Sdk1);
    for open in
        [json!({"schemes": ["none", "bearer"]}), json!({"type": "bearer", "required": false})]
    {
        let addition = json!({"authentication": open});
        let report = judge(&with(signed.clone(), addition.clone()));
        assert_eq!(report.verdict.auth, [AuthKind::Http]);
        assert_eq!(places(&report, "unsigned-anonymous-access"), ["/authentication"]);
        let covered = signed_as(&with(card.clone(), addition), &KEY, Profile::Served);
        assert_eq!(judge(&covered).verdict.auth, [AuthKind::None, AuthKind::Http]);
    }
}

#[test]
fn a_signed_endpoint_past_the_limit_is_not_called_unsigned() {
    let endpoints: Value = (0..40).map(|at| json!({"url": format!("{ENDPOINT}/{at}")})).collect();
    let card = with(current_card(), json!({"supportedInterfaces": endpoints}));
    let report = judge(&signed_as(&card, &KEY, Profile::Served));
    assert_eq!(places(&report, "too-many-endpoints"), ["/supportedInterfaces/32/url"]);
    assert_eq!(places(&report, "unsigned-endpoint"), [""; 0]);
}

#[test]
fn an_unsigned_endpoint_cannot_replace_an_unusable_signed_one() {
    let mut card = current_card();
    card["supportedInterfaces"][0]["url"] = json!("http://localhost:9999");
    let report = judge(&with(signed_as(&card, &KEY, Profile::Sdk1), json!({"url": EVIL})));
    assert_eq!(report.cause().unwrap().code, "internal-endpoint");
    assert_eq!(places(&report, "unsigned-endpoint"), ["/url"]);
}

#[test]
fn a_signature_that_covers_no_endpoint_is_not_verified() {
    let report = judge(&signed_as(&legacy_card(), &KEY, Profile::Sdk1));
    let signature = &report.verdict.signature;
    assert_eq!((signature.status, signature.verified), (SignatureStatus::Valid, false));
    assert_eq!(places(&report, "essentials-not-signed"), ["/signatures"]);
}

#[test]
fn a_did_key_is_valid_but_proves_nobody() {
    for algorithm in [KeyAlgorithm::Ed25519, KeyAlgorithm::Es256] {
        let card = signed_as(&current_card(), &self_issued_key(algorithm), Profile::Served);
        let signature = judge(&card).verdict.signature;
        assert_eq!((signature.binding, signature.verified), (Some(KeyBinding::SelfIssued), false));
    }
}

#[test]
fn a_key_for_which_anything_verifies_is_refused() {
    let identity = [&[1][..], &[0; 31]].concat();
    let at_infinity = vec![0x80, 0x24, 0];
    let cases = [
        ("EdDSA", [&[0xed, 0x01], &identity[..]].concat(), SignatureStatus::Invalid),
        ("ES256", at_infinity, SignatureStatus::Unverifiable),
    ];
    for (alg, key, status) in cases {
        let header =
            json!({"alg": alg, "kid": format!("did:key:z{}", bs58::encode(key).into_string())});
        let signature = BASE64URL.encode([&identity[..], &[0; 32]].concat());
        let entry =
            json!({"protected": BASE64URL.encode(header.to_string()), "signature": signature});
        let card = with(current_card(), json!({"signatures": [entry]}));
        assert_eq!(judge(&card).verdict.signature.status, status);
    }
}

#[test]
fn garbage_is_invalid_which_is_neither_unsigned_nor_unverifiable() {
    let status = |signatures| {
        judge(&with(current_card(), json!({"signatures": signatures}))).verdict.signature.status
    };
    for garbage in
        [json!([{"protected": "abc", "signature": "def"}]), json!(["x"]), json!("x"), json!([{}])]
    {
        assert_eq!(status(garbage), SignatureStatus::Invalid);
    }
    assert_eq!(status(json!([])), SignatureStatus::Unsigned);
    let unknown =
        signed_as(&current_card(), &SigningKey::generate(KeyAlgorithm::Es256), Profile::Served);
    assert_eq!(status(unknown["signatures"].clone()), SignatureStatus::Unverifiable);
}

#[test]
fn a_long_name_over_many_dropped_values_is_reported_once() {
    let mut card = current_card();
    let holes = [vec![json!(1)], vec![json!(""); 20_000]].concat();
    card["capabilities"]["extensions"] =
        json!([{"uri": "urn:x", "params": {"n".repeat(100_000): holes}}]);
    assert_eq!(
        judge(&signed_as(&card, &KEY, Profile::Sdk1)).verdict.signature.uncovered,
        ["/capabilities"]
    );
}

#[test]
fn the_work_of_verifying_is_limited() {
    let card = with(current_card(), json!({"description": "é", "x": [null], "capabilities": null}));
    let forged =
        signed_as(&card, &SigningKey::generate(KeyAlgorithm::Es256).with_kid("k"), Profile::Served);
    let card = with(card, json!({"signatures": vec![&forged["signatures"][0]; 16]}));
    let keys = json!({"keys": vec![KEY.clone().with_kid("k").public_jwk(); 4]});
    let report = judge_bytes(card.to_string().as_bytes(), &keys.to_string());
    assert_eq!(report.verdict.signature.status, SignatureStatus::Invalid);
    assert!(places(&report, "unverifiable-signature").contains(&"/signatures/15"));
}

#[test]
fn only_usable_public_keys_can_be_pinned() {
    let refusal = |text: &str| validate_pinned_jwks(text).unwrap_err().to_string();
    assert!(refusal(&KEY.private_jwk()).contains("private"));
    assert!(
        refusal(r#"{"keys": [{"kty": "oct", "k": "c2VjcmV0", "kid": "a"}]}"#).contains("secret")
    );
    assert!(
        refusal(r#"{"keys": [{"kty": "RSA", "n": "AQAB", "e": "AQAB", "kid": "a"}]}"#)
            .contains("2048")
    );
    assert!(refusal(&with(KEY.public_jwk(), json!({"kid": null})).to_string()).contains("`kid`"));
    let forgeable =
        json!({"kty": "RSA", "n": BASE64URL.encode([0xff; 256]), "e": "AQ", "kid": "a"});
    assert!(refusal(&forgeable.to_string()).contains("cannot verify"));
    assert!(validate_pinned_jwks(&with(forgeable, json!({"e": "AQAB"})).to_string()).is_ok());
    assert!(refusal(r#"{"keys": []}"#).contains("no key"));
    let pasted = format!("\u{feff} {:#}\r\n", KEY.public_jwk());
    assert_eq!(validate_pinned_jwks(&pasted).unwrap(), KEY.public_jwks().to_string());
}

#[test]
fn degenerate_keys_and_signatures_are_invalid() {
    let zeros = |count: usize| BASE64URL.encode(vec![0; count]);
    let modulus = BASE64URL.encode([0xff; 256]);
    let cases = [
        ("ES256", KEY.public_jwk(), 64),
        ("ES256", with(KEY.public_jwk(), json!({"use": "enc"})), 0),
        ("ES256", with(KEY.public_jwk(), json!({"x": zeros(32), "y": zeros(32)})), 64),
        ("ES512", json!({"kty": "EC", "crv": "P-521", "x": "", "y": ""}), 132),
        ("EdDSA", json!({"kty": "OKP", "crv": "Ed448", "x": zeros(3)}), 114),
        ("RS256", json!({"kty": "RSA", "n": modulus, "e": ""}), 256),
        ("PS256", json!({"kty": "RSA", "n": zeros(256), "e": "AQAB"}), 256),
    ];
    for (alg, jwk, length) in cases {
        let protected = BASE64URL.encode(json!({"alg": alg, "kid": "k"}).to_string());
        let card = with(
            current_card(),
            json!({"signatures": [{"protected": protected, "signature": zeros(length)}]}),
        );
        let jwk = with(jwk, json!({"kid": "k"})).to_string();
        let status = judge_bytes(card.to_string().as_bytes(), &jwk).verdict.signature.status;
        assert_eq!(status, SignatureStatus::Invalid, "{jwk}");
    }
}
