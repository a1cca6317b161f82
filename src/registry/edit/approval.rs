//! What the operator's approval, and the official mark, are tied to.

use std::collections::BTreeSet;

use url::Url;

use crate::model::{AgentCard, Interface, ListingRecord, Verdict, hash_of, origin_of, site_of};

/// Returns a hash of where callers are sent, and who vouches for it. A version that changes these
/// takes the listing out until it is approved, because the approved one may no longer be safe to call.
fn terms(card_url: &Url, card: &AgentCard, verdict: &Verdict) -> String {
    let key = verdict.signature.key.as_ref().map(|key| &key.thumbprint);
    let terms = (origin_of(card_url), &card.supported_interfaces, &card.security_schemes, key);
    hash_of(serde_json::to_vec(&terms).expect("plain data"))
}

/// Returns the terms of a record as it stands.
pub(super) fn terms_of(record: &ListingRecord) -> String {
    terms(&record.card_url, &record.card, &record.verdict)
}

/// Returns whether a record as it stands has the approved terms.
pub(super) fn has_approved_terms(record: &ListingRecord) -> bool {
    record.approved_terms.as_ref().is_some_and(|terms| *terms == terms_of(record))
}

/// Returns whether the version that waits, if one does, has the approved terms.
pub(super) fn waits_on_approved_terms(record: &ListingRecord) -> bool {
    record.waiting.as_ref().is_none_or(|waiting| {
        let card = waiting.report.card.as_ref();
        let asked = card.map(|card| terms(&record.card_url, card, &waiting.report.verdict));
        asked.is_some() && asked == record.approved_terms
    })
}

/// Returns whether the record's card is the one that was approved, whatever has become of its key.
pub(super) fn has_approved_card(record: &ListingRecord) -> bool {
    record.approved_digest.as_ref() == Some(&record.digest)
}

/// Returns whether a new version is still what the operator marked official: it has the same name,
/// sends callers to no other site, and is verified if the old one was or keys are pinned.
pub(super) fn stays_official(old: &ListingRecord, card: &AgentCard, verdict: &Verdict) -> bool {
    let sites = |card: &AgentCard| -> BTreeSet<String> {
        let urls = card.supported_interfaces.iter().filter_map(Interface::http_url);
        urls.map(|url| site_of(&url).to_owned()).collect()
    };
    old.card.name == card.name
        && sites(card).is_subset(&sites(&old.card))
        && (verdict.signature.verified || !old.verdict.signature.verified && old.pins.is_none())
}
