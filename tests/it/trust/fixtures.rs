//! An invented card, and a judge that makes no request.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use agentdex::fetch::{Fetcher, NetworkPolicy, SystemDns};
use agentdex::judge::{CardSource, Judge};
use agentdex::model::format::Document;
use agentdex::model::{Clock, PinnedKeys, Reach, Report};
use agentdex::verify::{KeyAlgorithm, Profile, SigningKey};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use url::Url;

pub const ENDPOINT: &str = "https://tides.example.com/a2a";

/// The publisher's key, which [`judge`] has pinned.
pub static KEY: LazyLock<SigningKey> = LazyLock::new(|| SigningKey::generate(KeyAlgorithm::Es256));

pub fn current_card() -> Value {
    json!({
        "name": "Tide Tables",
        "description": "Tells when the water is high.",
        "version": "2.1.0",
        "supportedInterfaces": [{"url": ENDPOINT, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": true},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "tides", "name": "Tides", "description": "High and low water.", "tags": ["sea"]}],
    })
}

pub fn legacy_card() -> Value {
    let mut card = with(current_card(), json!({"url": ENDPOINT, "protocolVersion": "0.3.0"}));
    card.as_object_mut().unwrap().remove("supportedInterfaces");
    card
}

/// The card with these top-level members set.
pub fn with(mut card: Value, members: Value) -> Value {
    card.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    card
}

pub fn signed_as(card: &Value, key: &SigningKey, profile: Profile) -> Value {
    let text = card.to_string();
    let mut root = Document::parse(text.as_bytes()).unwrap().root;
    key.sign(&mut root, &[profile], None);
    json!(root)
}

pub fn judge(card: &Value) -> Report {
    judge_bytes(card.to_string().as_bytes(), &KEY.public_jwks().to_string())
}

pub fn judge_bytes(bytes: &[u8], pinned_jwks: &str) -> Report {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().build().unwrap());
    static JUDGE: LazyLock<Judge> = LazyLock::new(|| {
        let closed = NetworkPolicy::new(Vec::new(), true);
        let fetcher = Fetcher::new(closed, Arc::new(SystemDns::default()), "test").unwrap();
        Judge::new(fetcher, Clock::default(), Duration::ZERO)
    });
    let url = Url::parse("https://tides.example.com/.well-known/agent-card.json").unwrap();
    let source = CardSource {
        card_url: Some(&url),
        pins: PinnedKeys::Set(pinned_jwks),
        offline: true,
        ..CardSource::without_origin(Reach::Public)
    };
    RUNTIME.block_on(JUDGE.judge(bytes, &source))
}

/// The pointers of the findings with that code.
pub fn places<'r>(report: &'r Report, code: &str) -> Vec<&'r str> {
    let found = report.verdict.findings.iter().filter(|finding| finding.code == code);
    found.map(|finding| finding.pointer.as_str()).collect()
}

/// The normalised card.
pub fn normalised(report: &Report) -> Value {
    json!(report.card)
}

/// A pointer to every value in a document except the whole and the signatures.
pub fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(elements) => {
            elements.iter().enumerate().map(|(at, one)| (at.to_string(), one)).collect()
        }
        Value::Object(members) => members
            .iter()
            .map(|(name, one)| (name.replace('~', "~0").replace('/', "~1"), one))
            .collect(),
        _ => Vec::new(),
    };
    let below =
        children.into_iter().filter(|(name, _)| name != "signatures").flat_map(|(name, child)| {
            std::iter::once(String::new())
                .chain(pointers(child))
                .map(move |rest| format!("/{name}{rest}"))
        });
    below.collect()
}
