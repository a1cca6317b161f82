//! The event log's entries: what happened, to what, and who did it.

use serde::{Deserialize, Serialize};

use super::{
    CardChange, Deprecation, HealthStatus, ListingState, Owner, Placement, Principal, Retention,
    Scope, Time, shortened, word_enum,
};

/// One thing that happened. It is written in the same transaction as the change itself.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub at: Time,
    pub actor: Actor,
    /// A listing's id, or whatever else was acted on.
    pub subject: String,
    pub kind: EventKind,
}

/// What an event says. The names are stored, so they never change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", content = "data")]
pub enum EventKind {
    /// The registry stored a listing's first version.
    #[serde(rename = "agent.registered")]
    Registered(NewVersion),
    /// A listing got another version.
    #[serde(rename = "agent.changed")]
    Changed(NewVersion),
    /// A listing entered search.
    #[serde(rename = "agent.listed")]
    Listed {
        /// Only its placement changed, from this one. It is no news to whoever saw that.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        before: Option<Placement>,
    },
    /// A listing left search for this state, or with none was erased or given another placement.
    #[serde(rename = "agent.removed")]
    Removed {
        state: Option<ListingState>,
        /// The placement that it had, which says who may hear of it.
        #[serde(default, skip_serializing_if = "Placement::is_default")]
        before: Placement,
        /// Only its placement changed, to this one. It is no news to whoever sees that.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        after: Option<Placement>,
    },
    /// A listed agent's health changed.
    #[serde(rename = "agent.health")]
    Health { from: HealthStatus, to: HealthStatus },
    /// Something happened that bears on how far a listing can be trusted.
    #[serde(rename = "agent.trust")]
    Trust { reason: TrustReason },
    /// A listing was deprecated, or with none no longer is.
    #[serde(rename = "agent.deprecated")]
    Deprecated { deprecation: Option<Deprecation> },
    /// Someone did something that belongs in the audit log.
    #[serde(rename = "audit")]
    Audit {
        action: Action,
        #[serde(flatten)]
        details: AuditDetails,
    },
}

/// What an entry of the audit log keeps so that it can be understood after its subject is gone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditDetails {
    /// What people called the subject then: an agent's or a key's name, or a source's URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The listing that a report was about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The card's URL before a move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_from: Option<String>,
    /// The card's URL after a move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved_to: Option<String>,
}

impl AuditDetails {
    /// Returns the details of a subject with this name.
    pub fn named(name: &str) -> Self {
        Self { name: Some(shortened(name, 200)), ..Self::default() }
    }

    /// Adds the two addresses of a move.
    pub fn moved(self, from: &str, to: &str) -> Self {
        Self { moved_from: Some(shortened(from, 500)), moved_to: Some(shortened(to, 500)), ..self }
    }

    /// Adds the reason, unless it is empty.
    pub fn because(self, reason: &str) -> Self {
        Self { reason: (!reason.is_empty()).then(|| shortened(reason, 500)), ..self }
    }
}

impl EventKind {
    /// Returns the event for a listing with this placement that is erased.
    pub fn erased(placement: &Placement) -> Self {
        Self::Removed { state: None, before: placement.clone(), after: None }
    }
}

/// A version of a card, as the event that makes it records it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NewVersion {
    pub version: i64,
    pub digest: String,
    pub previous_digest: Option<String>,
    pub changes: Vec<CardChange>,
    /// This card or the one before has text flagged as `prompt-injection`, which `changes` may quote.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_flagged_text: bool,
}

word_enum! {
    /// What an `agent.trust` event reports. `copied` is about the original, not the copy.
    pub enum TrustReason {
        SignatureLost, SignatureGained, KeyChanged, ClaimedAgain,
        PinsChanged, PinChangeRequested, Copied, Flagged,
    }
}

word_enum! {
    /// An action in the audit log.
    pub enum Action {
        Register, Discover, Approve, Hide, Restore, Block, Unblock, CloseReport,
        AddSource, CrawlSource, RemoveSource, CreateKey, RevokeKey,
        ClearText, MarkDistinct, MarkOfficial, UnmarkOfficial,
        Claim, SuspendToken, ReviveToken, PinKeys, UnpinKeys, RequestPins, Delist, Relist, Move, Merge,
        Deprecate, Undeprecate, Place, FollowRedirect,
    }
}

/// Whoever caused an event.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Actor {
    pub name: String,
    /// What the operator does is kept for good; anyone else could fill the log.
    pub is_operator: bool,
}

impl Actor {
    /// Returns the registry itself, as it crawls and tidies.
    pub fn registry() -> Self {
        Self { name: "registry".to_owned(), is_operator: false }
    }

    /// Returns the owner of an origin.
    pub fn owner(owner: &Owner) -> Self {
        Self { name: owner.name(), is_operator: false }
    }

    /// Returns a request's sender, named after the credential that gave them the most say.
    pub fn of(principal: &Principal) -> Self {
        let is_operator = principal.has(Scope::Admin);
        match principal.owner() {
            Some(owner) if !is_operator => Self::owner(owner),
            _ => Self { name: principal.name(), is_operator },
        }
    }

    /// Returns the audit log's entry for something that this actor did.
    pub fn did(&self, action: Action, subject: &str, at: Time) -> Event {
        self.did_with(action, subject, AuditDetails::default(), at)
    }

    /// Returns the same, with the subject's name or a reason.
    pub fn did_with(
        &self,
        action: Action,
        subject: &str,
        details: AuditDetails,
        at: Time,
    ) -> Event {
        self.caused(EventKind::Audit { action, details }, subject, at)
    }

    /// Returns an event that this actor caused.
    pub fn caused(&self, kind: EventKind, subject: &str, at: Time) -> Event {
        Event { at, actor: self.clone(), subject: subject.to_owned(), kind }
    }
}

impl Event {
    /// Returns the version of a card that the event makes.
    pub fn version(&self) -> Option<&NewVersion> {
        match &self.kind {
            EventKind::Registered(version) | EventKind::Changed(version) => Some(version),
            _ => None,
        }
    }

    /// Returns the class of events among which this one competes for room.
    pub fn retention(&self) -> Retention {
        match (self.version(), &self.kind) {
            (Some(new), _) if new.changes.iter().any(|it| it.flagged) => Retention::Flagged,
            (Some(new), _) if new.changes.iter().any(|it| it.breaking) => Retention::Breaking,
            (Some(_), _) => Retention::Routine,
            // A host can redirect at will, and must not push out what people did.
            (None, EventKind::Audit { action: Action::FollowRedirect, .. }) => Retention::Status,
            (None, EventKind::Audit { .. }) if self.actor.is_operator => Retention::Permanent,
            (None, EventKind::Audit { .. }) => Retention::Action,
            (None, EventKind::Trust { .. } | EventKind::Deprecated { .. }) => Retention::Notice,
            (None, _) => Retention::Status,
        }
    }
}
