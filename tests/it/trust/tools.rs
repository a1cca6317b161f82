//! `agentdex keygen`, `sign` and `check`, as a publisher runs them.

use std::fs;

use agentdex::model::format::Document;
use agentdex::verify::{KeySet, is_wholly_signed_by};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::fixtures::{current_card, legacy_card, with};
use crate::support::{CARD_PATH, Publisher, Reply, agentdex};

struct Folder(TempDir);

struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Folder {
    fn with_card(card: &Value) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("card.json", &format!("{card:#}"));
        folder
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, arguments: &str) -> Run {
        let output = agentdex().current_dir(&self.0).args(arguments.split(' ')).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code().unwrap(),
            out: text(output.stdout),
            err: text(output.stderr),
        }
    }

    #[track_caller]
    fn ok(&self, arguments: &str) -> Run {
        let run = self.run(arguments);
        assert_eq!(run.status, 0, "{}{}", run.out, run.err);
        run
    }

    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.ok(arguments).out).unwrap()
    }
}

#[test]
fn a_signed_card_verifies_until_it_is_changed() {
    for (algorithm, card) in [("ed25519", current_card()), ("ES256", legacy_card())] {
        let folder = Folder::with_card(&with(card, json!({"x-price": "4 cents"})));
        folder.ok(&format!("keygen --algorithm {algorithm}"));
        folder.ok("sign card.json --output card.json");
        let signature =
            &folder.json("check card.json --jwks jwks.json --json --strict")["signature"];
        assert_eq!((&signature["verified"], &signature["uncovered"]), (&json!(true), &json!([])));
        assert!(folder.ok("check card.json").out.contains("unverifiable"));

        folder.write("card.json", &folder.read("card.json").replace("high", "low"));
        let changed = folder.run("check card.json --jwks jwks.json");
        assert_eq!((changed.status, changed.out.contains("changed after signing")), (1, true));
        folder.ok("sign card.json --output card.json");
        assert!(!folder.ok("check card.json --jwks jwks.json").out.contains("stale"));
    }
}

#[test]
fn sign_and_check_say_how_to_get_a_token_url_signed() {
    let scheme = json!({"openIdConnectSecurityScheme": {"openIdConnectUrl": "https://tides.example.com/id"}});
    let folder =
        Folder::with_card(&with(current_card(), json!({"securitySchemes": {"id": scheme}})));
    folder.ok("keygen");
    assert!(
        folder.ok("sign card.json --profile js-typed -o card.json").err.contains("Add `served`")
    );
    assert!(folder.ok("check card.json --jwks jwks.json").out.contains("essentials-not-signed"));
    assert!(!folder.ok("sign card.json -o card.json").err.contains("Add `served`"));
    assert_eq!(
        folder.json("check card.json --jwks jwks.json --json")["signature"]["verified"],
        true
    );
}

#[test]
fn sign_proves_a_key_for_a_claim_and_never_signs_a_private_key() {
    let folder = Folder::with_card(&current_card());
    folder.ok("keygen --key key.json");
    let signed = folder.ok("sign jwks.json --key key.json --claim agentdex-proof=1").out;
    let document = Document::parse(signed.as_bytes()).unwrap();
    assert_eq!(document.root.get("proof").unwrap().as_str(), Some("agentdex-proof=1"));
    assert!(is_wholly_signed_by(
        &document,
        &KeySet::parse(folder.read("jwks.json").as_bytes()).unwrap()
    ));
    assert!(
        folder.run("sign key.json --key key.json --claim agentdex-proof=1").err.contains("private")
    );
}

#[test]
fn keygen_keeps_the_key_private_and_loses_nothing() {
    let folder = Folder::with_card(&current_card());
    folder.ok("keygen");
    let first = folder.read("agent-key.private.json");
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let file = folder.0.path().join("agent-key.private.json");
        assert_eq!(file.metadata().unwrap().mode() & 0o777, 0o600);
    }
    assert!(folder.run("keygen").err.contains("never replaced"));
    assert_ne!(folder.run("sign card.json --output agent-key.private.json").status, 0);
    assert_ne!(folder.run("keygen --key next.json --jwks card.json").status, 0);
    assert_eq!(folder.read("agent-key.private.json"), first);

    folder.ok("keygen --key next.json --kid next");
    let set: Value = serde_json::from_str(&folder.read("jwks.json")).unwrap();
    assert_eq!(
        (&set["keys"][0]["crv"], &set["keys"][1]["kid"]),
        (&json!("Ed25519"), &json!("next"))
    );
    assert!(!folder.read("jwks.json").contains("\"d\""));
}

#[test]
fn keygen_adds_to_any_public_key_set_and_keeps_the_rest() {
    let for_encryption = json!({"kty": "OKP", "crv": "X25519", "x": "AA", "use": "enc"});
    for old in [json!({"keys": []}), json!({"issuer": "harbour", "keys": [for_encryption]})] {
        let folder = Folder::with_card(&current_card());
        folder.write("jwks.json", &old.to_string());
        folder.ok("keygen --kid new");
        assert!(folder.run("keygen --kid new --key next.json").err.contains("`new` already"));
        let mut set: Value = serde_json::from_str(&folder.read("jwks.json")).unwrap();
        assert_eq!(set["keys"].as_array_mut().unwrap().pop().unwrap()["kid"], "new");
        assert_eq!(set, old);
    }
}

#[test]
fn a_private_key_signs_from_within_a_set_and_a_damaged_one_is_explained() {
    let folder = Folder::with_card(&current_card());
    folder.ok("keygen");
    let key = folder.read("agent-key.private.json");
    folder.write("set.json", &format!(r#"{{"keys": [{key}]}}"#));
    assert_eq!(
        folder.json("sign card.json --key set.json")["signatures"][0].as_object().unwrap().len(),
        2
    );
    folder.write("fenced.json", &format!("```\n{key}```"));
    assert!(folder.run("sign card.json --key fenced.json").err.contains("code fence"));
}

#[test]
fn mixed_up_files_are_explained() {
    let folder = Folder::with_card(&current_card());
    folder.ok("keygen");
    assert!(folder.run("sign card.json --key jwks.json").err.contains("no private key"));
    for (arguments, cause) in [
        ("check card.json --jwks agent-key.private.json", "private"),
        ("sign card.json --profile sdk", "sdk1-ascii"),
        ("check card.json --canonical=sdk", "sdk1-ascii"),
        ("check crad.json --only-allowed", "cannot read crad.json"),
        ("check cards/mine --only-allowed", "cannot read cards/mine"),
    ] {
        let run = folder.run(arguments);
        assert_eq!((run.status, run.err.contains(cause)), (2, true), "{}", run.err);
    }
}

#[test]
fn check_prints_the_signed_bytes() {
    let folder = Folder::with_card(&json!({"skills": [], "name": "Café", "x": 1.0}));
    assert_eq!(
        folder.ok("check card.json --canonical=served").out,
        r#"{"name":"Café","skills":[],"x":1}"#
    );
    assert_eq!(folder.ok("check card.json --canonical=sdk1-ascii").out, r#"{"name":"Caf\u00e9"}"#);
}

#[test]
fn an_upgraded_card_meets_1_0_with_no_warning() {
    let flow = json!({"tokenUrl": "https://login.example.com/token", "scopes": {"read": "Read"}});
    let folder = Folder::with_card(&json!({
        "name": "Tide Tables",
        "url": "https://tides.example.com/a2a",
        "provider": "Harbour Office",
        "skills": ["tides"],
        "securitySchemes": {"oauth": {"type": "oauth2", "flows": {"clientCredentials": flow, "password": flow}}},
        "security": [{"oauth": ["read"]}],
    }));
    assert_eq!(folder.run("check card.json --strict").status, 1);
    let upgraded = folder.ok("check card.json --upgrade");
    assert!(upgraded.err.contains("/version was missing"));
    folder.write("new.json", &upgraded.out);
    let report = folder.json("check new.json --strict --json");
    assert_eq!(report["schema"]["conformsTo"], json!(["1.0"]));
    assert_eq!(report["card"]["securityRequirements"].as_array().unwrap().len(), 2);
}

#[test]
fn an_upgrade_says_what_it_drops() {
    let dropped =
        json!({"iconUrl": "icon.png", "additionalInterfaces": [{"url": "{{BASE}}/rest"}]});
    let notes =
        Folder::with_card(&with(legacy_card(), dropped)).ok("check card.json --upgrade").err;
    assert!(notes.contains("/iconUrl") && notes.contains("/additionalInterfaces/0/url"), "{notes}");
}

#[test]
fn an_upgrade_keeps_to_the_limit_on_requirements() {
    let flow = json!({"tokenUrl": "https://login.example.com/token", "scopes": {"read": "Read"}});
    let scheme = json!({"type": "oauth2", "flows": {"clientCredentials": flow, "password": flow}});
    let each = |value: Value| Value::from_iter((0..20).map(|at| (format!("s{at}"), value.clone())));
    let security = json!({"securitySchemes": each(scheme), "security": [each(json!([]))]});
    let upgraded =
        Folder::with_card(&with(legacy_card(), security)).json("check card.json --upgrade");
    assert_eq!(upgraded["securityRequirements"].as_array().unwrap().len(), 64);
}

#[test]
fn a_card_s_text_cannot_drive_the_terminal() {
    let card = with(current_card(), json!({"name": "a\u{1b}[2Jb", "\u{1b}]0;x\u{7}": "\u{202e}"}));
    let printed = Folder::with_card(&card).ok("check card.json").out;
    assert!(printed.contains("a[2Jb") && !printed.contains(['\u{1b}', '\u{7}', '\u{202e}']));
}

#[test]
fn printed_json_cannot_drive_the_terminal_and_keeps_its_meaning() {
    let name = "a\u{9b}2J\u{202e}天";
    let folder = Folder::with_card(&with(current_card(), json!({"name": name})));
    for (option, pointer) in [("--json", "/card/name"), ("--upgrade", "/name")] {
        let printed = folder.ok(&format!("check card.json {option}")).out;
        assert!(!printed.contains(['\u{9b}', '\u{202e}']));
        assert_eq!(
            serde_json::from_str::<Value>(&printed).unwrap().pointer(pointer).unwrap(),
            name
        );
    }
}

#[tokio::test]
async fn a_loopback_address_is_checked_but_a_file_makes_no_request() {
    let site = Publisher::start();
    let folder = Folder::with_card(&site.card("Tide Tables"));
    folder.ok("keygen");
    let jku = site.serve("/.well-known/jwks.json", Reply::bytes(folder.read("jwks.json")));
    folder.ok(&format!("sign card.json --jku {jku} --output card.json"));
    site.serve(CARD_PATH, Reply::bytes(folder.read("card.json")));

    let of_file = folder.json("check card.json --json --only-allowed --allow 127.0.0.0/8");
    assert_eq!(of_file["signature"]["status"], "unverifiable");
    assert!(site.requests("/.well-known/jwks.json").is_empty());
    let typed = format!("check {} --json --only-allowed", site.address);
    let of_address = tokio::task::spawn_blocking(move || folder.json(&typed)).await.unwrap();
    assert_eq!(of_address["signature"]["binding"], "origin");
    assert_eq!(of_address["cardUrl"], site.url(CARD_PATH));
}
