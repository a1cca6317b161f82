//! Invented cards signed by the official SDKs: honest, altered by a third party, and bad.

use std::sync::LazyLock;

use agentdex::model::{AuthKind, Report, SignatureStatus};
use serde::Deserialize;

use super::fixtures::{judge_bytes, normalised, places};

const JWKS: &str = include_str!("../../vectors/jwks.json");

#[derive(Deserialize)]
pub struct Vector {
    pub name: String,
    pub expect: SignatureStatus,
    pub uncovered: Vec<String>,
    pub card_text: String,
}

pub static VECTORS: LazyLock<Vec<Vector>> = LazyLock::new(|| {
    let lines = include_str!("../../vectors/signatures.jsonl").lines();
    lines.map(|line| serde_json::from_str(line).unwrap()).collect()
});

/// The valid vectors whose signature leaves out a URL that credentials go to.
const WITH_UNSIGNED_TOKEN_URL: [&str; 7] = [
    "altered-js13-token-url",
    "altered-py14-dual-token-url",
    "altered-py14-schemes-added",
    "honest-js13-legacy-no-header",
    "honest-js13-legacy-with-header",
    "honest-js13-security",
    "honest-js13-tojson-security",
];

pub fn judge_with_vector_keys(bytes: &[u8]) -> Report {
    judge_bytes(bytes, JWKS)
}

fn report_on(name: &str) -> Report {
    let vector = VECTORS.iter().find(|vector| vector.name == name).unwrap();
    judge_with_vector_keys(vector.card_text.as_bytes())
}

#[test]
fn every_vector_gives_its_status_and_uncovered_members() {
    assert_eq!(VECTORS.len(), 114);
    for Vector { name, expect, uncovered, card_text } in VECTORS.iter() {
        let report = judge_with_vector_keys(card_text.as_bytes());
        let signature = &report.verdict.signature;
        assert_eq!((&signature.status, &signature.uncovered), (expect, uncovered), "{name}");
        let is_verified =
            *expect == SignatureStatus::Valid && !WITH_UNSIGNED_TOKEN_URL.contains(&&**name);
        assert_eq!(signature.verified, is_verified, "{name}");
        assert!(report.listable, "{name}");
        if signature.status == SignatureStatus::Valid {
            let card = normalised(&report);
            assert!(!card["supportedInterfaces"].to_string().contains("example.net"), "{name}");
        }
        if name.starts_with("honest") {
            for alarm in ["contradicting-copy", "unsigned-endpoint", "possible-secret"] {
                assert_eq!(places(&report, alarm), [""; 0], "{name}: {alarm}");
            }
        }
    }
}

#[test]
fn the_report_names_the_form_that_matched() {
    let cases = [
        ("py10-unicode", "sdk1-ascii"),
        ("py03-unicode", "sdk03"),
        ("js13-tojson-security", "js-typed"),
    ];
    for (name, profile) in cases {
        let signature = report_on(&format!("honest-{name}")).verdict.signature;
        assert_eq!(signature.profile.as_deref(), Some(profile));
    }
}

#[test]
fn every_sdk_s_form_of_the_schemes_reads_alike() {
    use AuthKind::{ApiKey, Http, Mtls, Oauth2};
    for signer in
        ["py03", "py10", "py14", "py14-dual", "js13", "js13-wire", "jspre", "spec", "plain"]
    {
        let report = report_on(&format!("honest-{signer}-security"));
        assert_eq!(report.verdict.auth, [ApiKey, Http, Oauth2, Mtls], "{signer}");
        let schemes = &normalised(&report)["securitySchemes"];
        assert_eq!(schemes["key"]["apiKeySecurityScheme"]["name"], "X-Api-Key", "{signer}");
        let flow = &schemes["oauth"]["oauth2SecurityScheme"]["flows"]["authorizationCode"];
        assert_eq!(flow["tokenUrl"], "https://login.example.com/token", "{signer}");
        assert_eq!(flow["scopes"].as_object().unwrap().len(), 2, "{signer}");
    }
}

#[test]
fn the_signed_copy_of_a_scheme_wins_over_an_altered_one() {
    let report = report_on("altered-py14-dual-token-url");
    assert_eq!(places(&report, "contradicting-copy"), ["/securitySchemes/oauth"]);
    assert!(!normalised(&report).to_string().contains("other.example.net"));
}

#[test]
fn an_added_empty_requirement_does_not_open_the_agent() {
    let report = report_on("altered-py14-anonymous");
    assert_eq!(places(&report, "unsigned-anonymous-access"), ["/securityRequirements/0"]);
    assert!(!report.verdict.auth.contains(&AuthKind::None));
}
