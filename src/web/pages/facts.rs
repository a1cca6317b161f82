//! The five things that can be known about an agent, each worded to claim only what was checked.

use super::words::{self, Mark, Marked, Tone};
use crate::model::{
    AgentCard, CHANGED_AFTER_SIGNING, Health, HealthStatus, KeyBinding, Listing, ListingState,
    SignatureStatus, SignatureVerdict, Time, Verdict,
};

/// One thing that is known about an agent, in words.
pub struct Fact {
    pub subject: &'static str,
    pub mark: Mark,
    pub detail: String,
}

impl Fact {
    /// Makes a fact.
    pub fn new(subject: &'static str, mark: Mark, detail: impl Into<String>) -> Self {
        Self { subject, mark, detail: detail.into() }
    }
}

/// Returns the five facts about a listing.
pub fn of(listing: &Listing, now: Time) -> [Fact; 5] {
    let verdict = &listing.verdict.signature;
    [
        card(listing, now),
        endpoint(&listing.health, now),
        signature(&listing.verdict),
        key(verdict),
        provider(&listing.card, &listing.host),
    ]
}

fn card(listing: &Listing, now: Time) -> Fact {
    let served = format!("Fetched from {} {}.", listing.host, words::ago(listing.fetched_at, now));
    let mark = match (listing.state, &listing.fetch_problem) {
        (ListingState::Retired, _) => Tone::Bad.says("No longer served"),
        (state, _) if state.is_withdrawn() => Tone::Idle.says("No longer fetched"),
        _ if listing.overdue_since.is_some() => Tone::Warn.says("Its refresh is overdue"),
        (_, Some(_)) => Tone::Warn.says("The latest fetch failed"),
        (_, None) => Tone::Good.says("Served"),
    };
    Fact::new("Card", mark, served)
}

fn endpoint(health: &Health, now: Time) -> Fact {
    let seen = match health.status {
        HealthStatus::Unchecked => "No probe has reached a verdict",
        HealthStatus::Up => "It answered as an A2A agent",
        HealthStatus::AuthRequired => "It answered as a protected service",
        HealthStatus::Broken => "It did not speak A2A when probed",
        HealthStatus::Down => "It gave no answer when probed",
    };
    let when = health.checked_at.filter(|_| health.status != HealthStatus::Unchecked);
    let when = when.map(|time| format!(" {}", words::ago(time, now))).unwrap_or_default();
    Fact::new("Endpoint", health.status.mark(), format!("{seen}{when}."))
}

/// Says whether the signature holds.
pub fn signature(verdict: &Verdict) -> Fact {
    let (mark, detail) = match (verdict.signature.status, verdict.signature.uncovered.len()) {
        (SignatureStatus::Valid, _) if verdict.has_finding(CHANGED_AFTER_SIGNING) => (
            Tone::Warn.says("Changed after signing"),
            "One signature holds, but another by the same key no longer fits the card.".to_owned(),
        ),
        (SignatureStatus::Unsigned, _) => {
            (Tone::Idle.says("Unsigned"), "A copy of this card cannot be checked.".to_owned())
        }
        (SignatureStatus::Valid, 0) => {
            (Tone::Good.says("Holds"), "What it signs has not been altered.".to_owned())
        }
        (SignatureStatus::Valid, left_out) => (
            Tone::Warn.says("Holds for part of the card"),
            format!("It leaves out {}.", words::count(left_out, "member")),
        ),
        (SignatureStatus::Invalid, _) => {
            (Tone::Bad.says("Invalid"), "It does not fit the card as served.".to_owned())
        }
        (SignatureStatus::Unverifiable, _) => (
            Tone::Warn.says("Could not be checked"),
            "That shows neither honesty nor forgery.".to_owned(),
        ),
    };
    Fact::new("Signature", mark, detail)
}

/// Says whose key signed the card.
pub fn key(verdict: &SignatureVerdict) -> Fact {
    let unproven = Tone::Warn.says("Not proven to be the publisher’s");
    let (mark, detail) = match verdict.binding {
        None => (Tone::Idle.says("None"), "No key vouches for this card."),
        Some(KeyBinding::Pinned) => {
            (Tone::Good.says("Pinned"), "The domain’s owner or the operator pinned it here.")
        }
        Some(KeyBinding::Origin) => {
            (Tone::Good.says("The publisher’s"), "The origin that serves the card publishes it.")
        }
        Some(KeyBinding::Path) => {
            (unproven, "It lies on the card’s host, where any tenant could have put it.")
        }
        Some(KeyBinding::Foreign) => (unproven, "It comes from an origin that the signer chose."),
        Some(KeyBinding::SelfIssued) => (unproven, "It is a did:key, which anyone can make."),
    };
    Fact::new("Key", mark, detail)
}

fn provider(card: &AgentCard, host: &str) -> Fact {
    let mark = match provider_name(card) {
        Some(_) => Tone::Info.says("Self-declared"),
        None => Tone::Idle.says("Not named"),
    };
    Fact::new("Provider", mark, format!("All that is known is that {host} serves the card."))
}

/// Returns the organisation that the card names.
pub fn provider_name(card: &AgentCard) -> Option<&str> {
    card.provider.as_ref().map(|provider| &*provider.organization).filter(|name| !name.is_empty())
}
