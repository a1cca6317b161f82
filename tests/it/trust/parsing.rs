//! Cards as publishers really serve them.

use agentdex::model::{AuthKind, Severity};
use serde_json::{Value, json};

use super::fixtures::*;
use crate::support::{CARD_PATH, Publisher, Reply, TestApp};

fn cause(text: &str) -> String {
    let report = judge_bytes(text.as_bytes(), "");
    report.cause().unwrap_or_else(|| panic!("{text} is listable")).code.clone()
}

fn bearer_card(members: Value) -> Value {
    let schemes =
        json!({"securitySchemes": {"token": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}}});
    with(with(current_card(), schemes), members)
}

#[test]
fn clean_cards_meet_their_schemas_and_are_told_which_clients_can_use_them() {
    let cases = [
        (current_card(), "1.0", "only-for-1-0-clients"),
        (legacy_card(), "0.1 0.2 0.3", "only-for-0-x-clients"),
    ];
    for (card, versions, note) in cases {
        let verdict = judge(&card).verdict;
        assert_eq!(verdict.schema.conforms_to.join(" "), versions);
        let findings: Vec<_> =
            verdict.findings.iter().map(|one| (one.severity, &*one.code)).collect();
        let notes = [note, "short-skill-descriptions", "skills-without-examples"];
        assert_eq!(findings, notes.map(|code| (Severity::Info, code)));
        assert_eq!(verdict.auth, [AuthKind::None]);
    }
    assert_eq!(normalised(&judge(&current_card())), current_card());
}

#[test]
fn the_way_a_card_is_saved_changes_nothing() {
    let card = signed_as(&current_card(), &KEY, agentdex::verify::Profile::Sdk1);
    let reversed = Value::from_iter(card.as_object().unwrap().clone().into_iter().rev());
    let saved = format!("\u{feff}{reversed:#}\n").replace('\n', "\r\n").replace("  ", "\t");
    assert_eq!(judge_bytes(saved.as_bytes(), &KEY.public_jwks().to_string()), judge(&card));
}

#[test]
fn what_cannot_be_listed_is_refused_with_its_cause() {
    let at = |url: &str| with(legacy_card(), json!({"url": url})).to_string();
    let many = |count: usize| vec!["x"; count];
    let cases = [
        ("\n<!DOCTYPE html><html></html>".into(), "html"),
        (" \n".into(), "empty"),
        ("{\"name\": \"x\",}".into(), "not-json"),
        ("[".repeat(10_000), "too-deep"),
        (" ".repeat((1 << 20) + 1), "too-large"),
        (
            json!({"name": "x", "type": "https://eips.ethereum.org/EIPS/eip-8004#registration-v1"})
                .to_string(),
            "erc-8004",
        ),
        (json!([current_card()]).to_string(), "agent-list"),
        (json!({"protocolVersion": "1.0", "agents": []}).to_string(), "agent-list"),
        (json!({"agentCard": current_card()}).to_string(), "wrapped-card"),
        (json!({"name": "x", "url": ENDPOINT}).to_string(), "not-a-card"),
        (with(legacy_card(), json!({"name": " "})).to_string(), "no-name"),
        (with(legacy_card(), json!({"description": "a\0b"})).to_string(), "nul-character"),
        (with(legacy_card(), json!({"skills": many(1001)})).to_string(), "too-many-skills"),
        (with(legacy_card(), json!({"signatures": many(17)})).to_string(), "too-many-signatures"),
        (at(""), "no-endpoint"),
        (at("http://localhost:9999/"), "internal-endpoint"),
        (at("http://0x7f.1/"), "internal-endpoint"),
        (at("grpc://10.0.0.1:50051"), "internal-endpoint"),
        (at("{{BASE_URL}}/a2a"), "template-endpoint"),
        (at("javascript:alert(1)"), "unusable-endpoint"),
        (at("REPLACE_ME"), "unusable-endpoint"),
    ];
    for (text, code) in cases {
        assert_eq!(cause(&text), code);
    }
}

#[test]
fn all_endpoints_are_merged_and_unusable_ones_dropped() {
    let report = judge(&with(
        current_card(),
        json!({
            "url": ENDPOINT,
            "additionalInterfaces": [
                {"url": "/rest", "transport": "rest"},
                {"url": "tides.example.com:443", "transport": "grpc"},
                {"url": "http://127.0.0.1/", "transport": "JSONRPC"},
                {"url": "https://tides.example.com\\@evil.example.net", "transport": "json-rpc"},
            ],
        }),
    ));
    let interfaces = report.card.iter().flat_map(|card| &card.supported_interfaces);
    let shown = interfaces
        .map(|one| format!("{} {} {}", one.url, one.protocol_binding, one.protocol_version));
    let expected = [
        "https://tides.example.com/a2a JSONRPC 1.0",
        "https://tides.example.com/rest HTTP+JSON 0.3",
        "tides.example.com:443 GRPC 0.3",
        "https://tides.example.com/@evil.example.net JSONRPC 0.3",
    ];
    assert_eq!(shown.collect::<Vec<_>>(), expected);
    assert!(report.listable);
    assert_eq!(places(&report, "internal-endpoint"), ["/additionalInterfaces/2/url"]);
}

#[test]
fn a_loose_card_is_read_and_each_fault_is_pointed_at() {
    let report = judge(&json!({
        "name": "天气助手",
        "description": null,
        "version": 2,
        "url": ENDPOINT,
        "protocolVersion": "0.3.0",
        "provider": "Harbour Office",
        "icon_url": "javascript:alert(1)",
        "capabilities": ["streaming", "storm_warnings", {"name": "Moon phases"}],
        "default_input_modes": ["text"],
        "skills": ["forecast", {"id": "tides", "examples": [{"input": "When is high water?"}]}, {"id": "tides", "tags": "sea, moon"}],
    }));
    let card = normalised(&report);
    assert_eq!((&card["name"], &card["version"]), (&json!("天气助手"), &json!("2")));
    assert_eq!(card["provider"]["organization"], "Harbour Office");
    assert_eq!(
        (&card["iconUrl"], &card["capabilities"]),
        (&Value::Null, &json!({"streaming": true}))
    );
    assert_eq!(card["defaultInputModes"], json!(["text/plain"]));
    let ids: Vec<_> = card["skills"].as_array().unwrap().iter().map(|skill| &skill["id"]).collect();
    assert_eq!(ids, ["forecast", "tides", "tides-2", "storm_warnings", "Moon phases"]);
    assert_eq!(card["skills"][1]["examples"], json!(["When is high water?"]));
    assert_eq!(card["skills"][2]["tags"], json!(["sea", "moon"]));

    assert!(report.listable && report.verdict.schema.conforms_to.is_empty());
    assert!(places(&report, "wrong-type").contains(&"/skills/1/examples/0"));
    assert_eq!(places(&report, "skill-without-tags"), ["/skills/1", "/capabilities/2"]);
    assert_eq!(places(&report, "snake-case"), ["/icon_url", "/default_input_modes"]);
    assert_eq!(places(&report, "duplicate-skill-id"), ["/skills/2"]);
    assert_eq!(places(&report, "unusable-link"), ["/icon_url"]);
    assert_eq!(places(&report, "declared-version-not-met"), ["/protocolVersion"]);
}

#[test]
fn skills_may_be_keyed_by_id() {
    let skills = json!({"tides": {"description": "High water."}, "moon": "Phases."});
    let card = normalised(&judge(&with(legacy_card(), json!({"skills": skills}))));
    assert_eq!(
        (&card["skills"][0]["id"], &card["skills"][1]["description"]),
        (&json!("tides"), &json!("Phases."))
    );
}

#[test]
fn the_old_security_member_in_a_current_card_still_counts() {
    let report = judge(&bearer_card(json!({"security": [{"token": []}]})));
    assert_eq!(report.verdict.auth, [AuthKind::Http]);
    assert_eq!(places(&report, "legacy-security"), ["/security"]);
}

#[test]
fn every_form_of_a_requirement_is_read() {
    let proper = json!({"schemes": {"token": {"list": ["read"]}}});
    let forms = [
        (json!({"token": ["read"]}), 1),
        (json!({"schemes": {"token": ["read"]}}), 1),
        (proper.clone(), 0),
    ];
    for (form, warnings) in forms {
        let report = judge(&bearer_card(json!({"securityRequirements": [form]})));
        assert_eq!(normalised(&report)["securityRequirements"], json!([proper]));
        assert_eq!(places(&report, "requirement-form").len(), warnings);
    }
}

#[test]
fn both_forms_of_a_scheme_are_read() {
    let flat = json!({"securitySchemes": {"token": {"type": "http", "scheme": "Bearer"}}});
    let schemes = |card: &Value| normalised(&judge(card))["securitySchemes"].take();
    assert_eq!(schemes(&with(legacy_card(), flat)), bearer_card(json!({}))["securitySchemes"]);
    assert_eq!(schemes(&bearer_card(json!({}))), bearer_card(json!({}))["securitySchemes"]);
}

#[test]
fn python_s_in_underscore_is_read_and_pointed_at() {
    let scheme = json!({"type": "apiKey", "in_": "header", "name": "X-Key"});
    let report = judge(&with(legacy_card(), json!({"securitySchemes": {"key": scheme}})));
    assert_eq!(places(&report, "misspelled-member"), ["/securitySchemes/key/in_"]);
    assert_eq!(
        normalised(&report)["securitySchemes"]["key"]["apiKeySecurityScheme"]["location"],
        "header"
    );
}

#[test]
fn authentication_that_cannot_be_read_is_unknown_never_none() {
    use AuthKind::{ApiKey, Http, None, Oauth2, Unknown};
    let cases = [
        (json!({"authentication": {"schemes": ["Bearer", "apiKey"]}}), vec![ApiKey, Http]),
        (json!({"authentication": [{"type": "oauth2"}]}), vec![Oauth2]),
        (json!({"authentication": {"schemes": ["bearer"], "required": false}}), vec![None, Http]),
        (json!({"authentication": {"schemes": ["None"]}}), vec![None]),
        (json!({"authentication": {"schemes": []}}), vec![None]),
        (json!({"authentication": {"required": false}}), vec![None]),
        (
            json!({"securitySchemes": {"open": {"type": "none"}}, "security": [{"open": []}]}),
            vec![None],
        ),
        (json!({"authentication": {"schemes": ["wallet-signature"]}}), vec![Unknown]),
        (json!({"authentication": {"schemes": [], "required": true}}), vec![Unknown]),
        (json!({"authentication": {"note": "Ask us"}}), vec![Unknown]),
        (json!({"securitySchemes": {"pay": {"type": "x402"}}}), vec![Unknown]),
        (json!({"security": [{"undeclared": []}]}), vec![Unknown]),
        (json!({"security": [{"undeclared": null}]}), vec![Unknown]),
        (json!({"security": true}), vec![Unknown]),
    ];
    for (members, auth) in cases {
        assert_eq!(judge(&with(legacy_card(), members.clone())).verdict.auth, auth, "{members}");
    }
}

#[test]
fn tags_and_findings_are_capped() {
    let tags: Vec<_> = (0..5000).map(|number| number.to_string()).collect();
    let skills = [vec![json!({"id": "first", "tags": tags})], vec![json!({"id": 7}); 999]].concat();
    let report = judge(&with(legacy_card(), json!({"skills": skills})));
    assert_eq!(report.card.as_ref().unwrap().skills[0].tags.len(), 100);
    assert_eq!(places(&report, "too-many-entries"), ["/skills/0/tags"]);
    assert_eq!(places(&report, "more-findings"), [""]);
    assert!(report.verdict.findings.len() <= 101);
}

#[tokio::test]
async fn a_name_that_serde_json_reserves_does_not_stop_the_index() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let params = json!({"a": [{"$serde_json::private::RawValue": 1}]});
    let extensions = json!({"capabilities": {"extensions": [{"uri": "urn:x", "params": params}]}});
    let card = with(site.card("Tide Tables"), extensions);
    let id = app.register(&site.serve(CARD_PATH, Reply::json(&card))).await;
    let listing = app.listing(&id).await;
    assert_eq!(listing["card"]["capabilities"]["extensions"], json!([{"uri": "urn:x"}]));
    let findings = listing["findings"].as_array().unwrap();
    let reserved = findings.iter().find(|one| one["code"] == "reserved-name").unwrap();
    assert_eq!(reserved["pointer"], "/capabilities/extensions/0/params");
    assert_eq!(app.found("q=tide").await.len(), 1);
}
