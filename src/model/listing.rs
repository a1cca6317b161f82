//! A listing: the card that one URL serves, and what is known about it.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    AgentCard, Deprecation, ExtendedCard, Health, PROMPT_INJECTION, Pins, Placement, RenamedSkills,
    Standing, Time, Verdict, WaitingVersion, reads_as_instruction, word_enum,
};

word_enum! {
    /// The state of a listing. Only `listed` is searchable. `retired`: the card is gone. `delisted`: by its owner.
    /// `hidden`: by the operator. `pending`: waiting for the operator's approval.
    #[derive(Default)]
    pub enum ListingState { #[default] Listed, Retired, Delisted, Hidden, Pending }
}

impl ListingState {
    /// Returns whether someone took the listing out. It is then not crawled, and no fetch brings it back.
    pub fn is_withdrawn(self) -> bool {
        matches!(self, Self::Delisted | Self::Hidden)
    }
}

/// The card that one URL serves, and what is known about it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Listing<Card = AgentCard> {
    /// Lower-case ASCII letters, digits and hyphens. It never changes.
    #[schema(example = "weather-watch-k3v9x2ma")]
    pub id: String,
    pub name: String,
    /// The URL that serves the card.
    pub card_url: String,
    /// The URL on another origin that leads to `cardUrl` by a temporary redirect. Each refresh
    /// starts there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redirected_from: Option<String>,
    /// The host of `cardUrl`: the only fact about who publishes the card.
    pub host: String,
    pub state: ListingState,
    /// Why it is not `listed`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state_reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deprecation: Option<Deprecation>,
    /// The present id of each renamed skill, by its old id.
    #[serde(default, skip_serializing_if = "RenamedSkills::is_empty")]
    #[schema(value_type = std::collections::BTreeMap<String, String>)]
    pub renamed_skills: RenamedSkills,
    /// Its preferred endpoint is not on the site that serves the card, so it may be a copy.
    pub endpoint_elsewhere: bool,
    #[serde(flatten)]
    pub standing: Standing,
    #[serde(flatten)]
    pub placement: Placement,
    #[serde(skip)]
    pub pins: Option<Pins>,
    /// When its pinned keys will change, at the request of a claimant who has shown no hold on them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub pins_change_at: Option<Time>,
    /// The digest of a newer version that waits for the operator's approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiting_digest: Option<String>,
    /// The card comes from an internal network that the operator allows.
    pub internal: bool,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Time,
    /// When the newest version was first seen.
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Time,
    /// When the origin last served or confirmed the card.
    #[schema(value_type = String, format = DateTime)]
    pub fetched_at: Time,
    /// Why the latest fetch failed, or is overdue. The last good card stays listed meanwhile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fetch_problem: Option<String>,
    /// When its refresh was due, if that is late.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub overdue_since: Option<Time>,
    /// When the next crawl is or was due.
    #[serde(skip)]
    pub due_at: Option<Time>,
    /// Identifies the current version of the card.
    pub digest: String,
    pub health: Health,
    /// True of every stored card.
    pub listable: bool,
    #[schema(value_type = AgentCard)]
    pub card: Card,
    /// What its extended card adds, for its team and the operator. `card` then has those skills too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extended_card: Option<ExtendedCard>,
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl Listing {
    /// Returns whether its card is the approved one, and a newer one waits.
    pub fn shows_approved_while_one_waits(&self) -> bool {
        self.waiting_digest.as_ref().is_some_and(|waiting| *waiting != self.digest)
    }

    /// Turns it into the version that waits for approval, as the operator reviews that.
    pub fn show_waiting(&mut self, WaitingVersion { digest, report, .. }: WaitingVersion) {
        let reason = "This version waits for approval. The approved one stays listed meanwhile.";
        if self.state == ListingState::Listed {
            (self.state, self.state_reason) = (ListingState::Pending, Some(reason.to_owned()));
        }
        (self.card, self.verdict, self.digest) =
            (report.card.unwrap_or_default(), report.verdict, digest);
        self.name.clone_from(&self.card.name);
        self.standing.flagged = self.verdict.has_finding(PROMPT_INJECTION);
        self.endpoint_elsewhere =
            self.card_url.parse().is_ok_and(|url| self.card.is_endpoint_elsewhere(&url));
    }

    /// Adds what its extended card has.
    pub fn extended_by(mut self, extended: Option<ExtendedCard>) -> Self {
        self.card.skills.extend(extended.iter().flat_map(|it| it.skills.clone()));
        Self { extended_card: extended, ..self }
    }

    /// Returns the listing as programs get it, without its flagged text.
    pub fn for_programs(mut self) -> Self {
        if self.standing.flagged {
            self.card = self.card.without_instructions();
            self.name.clone_from(&self.card.name);
            self.renamed_skills
                .retain(|old, new| !reads_as_instruction(old) && !reads_as_instruction(new));
        }
        self
    }
}

/// A listing that is only passed on as JSON, which spares parsing its card.
pub type JsonListing = Listing<Box<RawValue>>;

/// One page of listings. A page ends early when its cards are large.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = ListingList)]
pub struct ListingPage {
    pub listings: Vec<Listing>,
    /// The `cursor` of the next page; null on the last.
    pub next_cursor: Option<String>,
}
