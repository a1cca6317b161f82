//! A listing as it is stored.

use bytes::Bytes;
use url::Url;

use super::{
    AgentCard, CrawlState, Deprecation, ExtendedCard, ListingState, PROMPT_INJECTION, PinnedKeys,
    Pins, Placement, RenamedSkills, Report, Skill, Time, Verdict,
};

/// Both rows of a stored listing.
#[derive(Clone, Debug)]
pub struct StoredListing {
    pub record: ListingRecord,
    pub crawl: CrawlState,
}

/// The large part of a listing, which changes only when its card or its state does.
#[derive(Clone, Debug, PartialEq)]
pub struct ListingRecord {
    pub id: String,
    pub card_url: Url,
    pub state: ListingState,
    pub state_reason: Option<String>,
    /// Why its card is gone. It outlasts a withdrawal, so that ending one revives nothing.
    pub retired_reason: Option<String>,
    pub internal: bool,
    pub created_at: Time,
    pub updated_at: Time,
    /// The bytes served, from which `card` and `verdict` are derived.
    pub body: Bytes,
    pub digest: String,
    /// The number of the newest version.
    pub version: i64,
    pub card: AgentCard,
    pub verdict: Verdict,
    pub deprecation: Option<Deprecation>,
    pub renamed_skills: RenamedSkills,
    pub placement: Placement,
    pub extended_card: Option<ExtendedCard>,
    pub pins: Option<Pins>,
    /// A hash of the endpoints and key that the operator approved, and that version's digest.
    pub approved_terms: Option<String>,
    pub approved_digest: Option<String>,
    pub waiting: Option<Box<WaitingVersion>>,
    pub official: bool,
    /// It has text that reads as instructions to a model, which the operator has not cleared.
    pub flagged: bool,
    /// A hash of the flagged text that the operator has cleared.
    pub cleared_text: Option<String>,
}

impl ListingRecord {
    /// Returns a record with no card yet.
    pub fn new(id: String, card_url: Url, now: Time) -> Self {
        Self {
            id,
            card_url,
            state: ListingState::Pending,
            state_reason: None,
            retired_reason: None,
            internal: false,
            created_at: now,
            updated_at: now,
            body: Bytes::new(),
            digest: String::new(),
            version: 0,
            card: AgentCard::default(),
            verdict: Verdict::default(),
            deprecation: None,
            renamed_skills: RenamedSkills::new(),
            placement: Placement::default(),
            extended_card: None,
            pins: None,
            approved_terms: None,
            approved_digest: None,
            waiting: None,
            official: false,
            flagged: false,
            cleared_text: None,
        }
    }

    /// Works out whether it has flagged text that the operator has not cleared.
    pub fn update_flag(&mut self) {
        self.flagged = self.verdict.has_finding(PROMPT_INJECTION)
            && self.cleared_text.as_ref().is_none_or(|it| *it != self.card.hash_of_instructions());
    }

    /// Returns the skills that only its team sees.
    pub fn extended_skills(&self) -> &[Skill] {
        self.extended_card.as_ref().map_or(&[], |extended| &extended.skills)
    }

    /// Returns the pinned keys by which a card at this URL is judged.
    pub fn pinned_keys(&self, card_url: &Url) -> PinnedKeys<'_> {
        self.pins.as_ref().map_or(PinnedKeys::None, |pins| pins.keys_at(card_url))
    }
}

/// A version that is served, and waits for approval while the approved one stays listed.
#[derive(Clone, Debug, PartialEq)]
pub struct WaitingVersion {
    pub digest: String,
    pub body: Bytes,
    pub report: Report,
}
