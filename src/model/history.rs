//! How cards, and the catalog, change.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Time, word_enum};

/// One distinct card that a listing has served.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Version {
    /// Counts up from 1.
    pub number: i64,
    /// `sha256:` and the hash of the card's RFC 8785 form, which reformatting leaves unchanged.
    pub digest: String,
    #[schema(value_type = String, format = DateTime)]
    pub seen_at: Time,
    /// Some change can break a caller of the version before.
    pub breaking: bool,
    pub changes: Vec<CardChange>,
}

impl Version {
    /// Makes a version, which is breaking if any of its changes is.
    pub fn new(number: i64, digest: String, seen_at: Time, changes: Vec<CardChange>) -> Self {
        let breaking = changes.iter().any(|change| change.breaking);
        Self { number, digest, seen_at, breaking, changes }
    }
}

/// One difference between two versions of a card.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct CardChange {
    /// Such as `skill-removed`, `endpoint-moved`, `auth-tightened` or `key-changed`.
    pub kind: String,
    /// What changed: a member's name, a skill's id or an interface.
    pub subject: String,
    pub before: Option<String>,
    pub after: Option<String>,
    pub breaking: bool,
    /// It bears on trust: a lost signature or a changed key.
    pub flagged: bool,
    /// The change in a sentence.
    pub message: String,
}

word_enum! {
    pub enum ChangeOp { Upsert, Delete }
}

/// The latest change to one listing, at its place in the catalog's single order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    /// Rises in commit order, from 1.
    pub sequence: i64,
    pub agent_id: String,
    pub op: ChangeOp,
    /// Where a mirror fetches the card; absent for a `delete`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub card_url: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
}

/// One page of a card's versions, the newest first. A page ends early when its diffs are large.
#[derive(Clone, Debug, Default, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
#[schema(as = VersionList)]
pub struct VersionPage {
    pub versions: Vec<Version>,
    /// The `cursor` of the next page; null on the last.
    pub next_cursor: Option<String>,
}
