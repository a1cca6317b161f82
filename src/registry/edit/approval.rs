//! What the operator's approval is tied to.

use url::Url;

use crate::model::{AgentCard, ListingRecord, Verdict, hash_of, origin_of};

/// Returns a hash of where callers are sent, and who vouches for it. A version that changes these
/// takes the listing out until it is approved, because the approved one may no longer be safe to call.
pub(super) fn terms(card_url: &Url, card: &AgentCard, verdict: &Verdict) -> String {
    let key = verdict.signature.key.as_ref().map(|key| &key.thumbprint);
    let terms = (origin_of(card_url), &card.supported_interfaces, &card.security_schemes, key);
    hash_of(serde_json::to_vec(&terms).expect("plain data"))
}

/// Returns the terms of a record as it stands.
pub(super) fn terms_of(record: &ListingRecord) -> String {
    terms(&record.card_url, &record.card, &record.verdict)
}

/// Returns whether the record's card is the one that was approved, whatever has become of its key.
pub(super) fn has_approved_card(record: &ListingRecord) -> bool {
    record.approved_digest.as_ref() == Some(&record.digest)
}
