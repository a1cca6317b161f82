//! Reads bytes as each kind of document that a stranger's server may send.

// The fuzz target includes this file by its path, and must find the module in the same place.
#[path = "served.rs"]
mod served;

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use agentdex::a2a::{CallPlan, Generation, SseReader, card_for, task_events};
use agentdex::diff::differences;
use agentdex::fetch::{Fetcher, NetworkPolicy, SystemDns};
use agentdex::index::AnalysedDocument;
use agentdex::judge::{CardSource, Judge};
use agentdex::model::search::SearchDocument;
use agentdex::model::{
    AgentCard, Clock, Listing, ListingRecord, PinnedKeys, Reach, Report, Time, hash_of, keys_in,
};
use agentdex::registry::{linked_manifest, manifest_in_header, read_directory};
use agentdex::verify::{IssuerKeys, KeySet, SigningKey, did, validate_pinned_jwks, with_key_added};
use serde_json::json;
use tokio::runtime::{Builder, Runtime};
use url::Url;

static BASE: LazyLock<Url> =
    LazyLock::new(|| Url::parse("https://tides.example.com/card.json").unwrap());

/// Panics if a reader does, or if it breaks a promise.
pub fn read(input: &[u8]) {
    card(input);
    directory(input);
    answer(input);
    keys(input);
    served::read(input);
}

fn keys(input: &[u8]) {
    _ = (KeySet::parse(input), IssuerKeys::parse(input));
    _ = did::document_keys("did:web:tides.example.com", input);
    _ = with_key_added(input, json!({"kid": "a"}));
    let Ok(text) = str::from_utf8(input) else { return };
    _ = (SigningKey::from_private_jwk(text), keys_in(text));
    if let Ok(pinned) = validate_pinned_jwks(text) {
        assert!(!keys_in(&pinned).is_empty());
    }
}

fn card(input: &[u8]) {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().build().unwrap());
    static JUDGE: LazyLock<Judge> = LazyLock::new(|| {
        let closed = NetworkPolicy::new(Vec::new(), true);
        let fetcher = Fetcher::new(closed, Arc::new(SystemDns::default()), "fuzz").unwrap();
        Judge::new(fetcher, Clock::default(), Duration::ZERO)
    });
    let source = CardSource {
        card_url: Some(&BASE),
        pins: PinnedKeys::Set(include_str!("../../vectors/jwks.json")),
        offline: true,
        ..CardSource::without_origin(Reach::Public)
    };
    let report = RUNTIME.block_on(JUDGE.judge(input, &source));
    assert_eq!(report.listable, report.cause().is_none());
    assert_eq!(serde_json::from_value::<Report>(json!(report)).unwrap().verdict, report.verdict);
    if let Some(card) = report.card.filter(|_| report.listable) {
        assert!(!card.name.is_empty() && !report.verdict.auth.is_empty());
        assert!(card.supported_interfaces.iter().all(|one| one.http_url().is_some()));
        let ids: HashSet<_> = card.skills.iter().map(|skill| &skill.id).collect();
        assert!(ids.len() == card.skills.len() && ids.iter().all(|id| !id.is_empty()));
        _ = agentdex::card::upgrade(&agentdex::card::parse(input).expect("it was listable"));
        compare(&ListingRecord {
            body: input.to_vec().into(),
            digest: hash_of(input),
            card: card.clone(),
            verdict: report.verdict.clone(),
            ..empty_record()
        });
        call(&Listing { card: card.clone(), verdict: report.verdict, ..<_>::default() });
        index(card);
    }
}

fn empty_record() -> ListingRecord {
    ListingRecord::new(String::new(), BASE.clone(), Time::default())
}

/// Also compares it with itself less its details, so that skills and schemes are on both sides.
fn compare(record: &ListingRecord) {
    assert!(differences(record, record).is_empty());
    let mut poorer = record.clone();
    poorer.card.security_schemes.clear();
    poorer.card.default_input_modes.clear();
    poorer.card.skills.iter_mut().step_by(2).for_each(|skill| skill.id.push('2'));
    _ = (differences(record, &poorer), differences(&poorer, record));
    assert!(!differences(record, &empty_record()).is_empty());
    assert!(!differences(&empty_record(), record).is_empty());
}

fn call(listing: &Listing) {
    _ = [Generation::V0_3, Generation::V1].map(|client| card_for(&listing.card, client));
    if let Some(plan) = CallPlan::new(listing, listing.card.skills.first()) {
        _ = plan.example("Hi", &plan.alternatives[0]);
    }
}

fn index(card: AgentCard) {
    let skills = serde_json::from_value(json!(card.skills)).unwrap();
    let AgentCard { name, description, default_input_modes: input_modes, .. } = card;
    let document = SearchDocument { name, description, input_modes, skills, ..<_>::default() };
    AnalysedDocument::of(&document.bounded());
}

fn directory(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    _ = (linked_manifest(&text, &BASE), manifest_in_header(&text, &BASE));
    let found = format!("{:?}", read_directory(input, &BASE));
    let mut urls = found.split("Url { scheme: \"").skip(1);
    assert!(urls.all(|url| url.starts_with("http\"") || url.starts_with("https\"")));
}

fn answer(input: &[u8]) {
    let events_in_chunks_of = |size: usize| {
        let mut reader = SseReader::default();
        let events = Vec::from_iter(input.chunks(size).flat_map(|chunk| reader.push(chunk)));
        [events, reader.finish()].concat()
    };
    let events = events_in_chunks_of(usize::MAX);
    assert_eq!(events, events_in_chunks_of(7));
    for event in events.iter().map(Vec::as_slice).chain([input]) {
        _ = serde_json::from_slice(event).map(|result| task_events(&result));
    }
}
