//! Events as callers get them, from the API and by webhook.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    CardChange, EventKind, HealthStatus, ListingState, NewVersion, Time, TrustReason,
    reads_as_instruction,
};

/// The longest subject that a change keeps when its text is withheld.
const MAX_IDENTIFIER_BYTES: usize = 64;

/// The types of event that callers can follow.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantArray,
)]
pub enum EventType {
    #[serde(rename = "agent.listed")]
    #[strum(serialize = "agent.listed")]
    Listed,
    #[serde(rename = "agent.changed")]
    #[strum(serialize = "agent.changed")]
    Changed,
    #[serde(rename = "agent.health")]
    #[strum(serialize = "agent.health")]
    Health,
    #[serde(rename = "agent.trust")]
    #[strum(serialize = "agent.trust")]
    Trust,
    #[serde(rename = "agent.deprecated")]
    #[strum(serialize = "agent.deprecated")]
    Deprecated,
    #[serde(rename = "agent.removed")]
    #[strum(serialize = "agent.removed")]
    Removed,
}

/// Which events a reader wants.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct EventFilter {
    /// The ids of the agents; empty for all.
    pub agents: Vec<String>,
    /// Only agents that this origin serves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    pub types: Vec<EventType>,
}

/// Something that happened to an agent.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct AgentEvent {
    /// Never used for another event. It is also the `cursor` of the events after this one.
    pub id: String,
    pub r#type: EventType,
    #[schema(value_type = String, format = DateTime)]
    pub timestamp: Time,
    pub data: AgentEventData,
}

/// What an event says. Its type decides which members it has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentEventData {
    pub agent_id: String,
    /// `agent.changed`: the new version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// `agent.changed`: the version before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous_digest: Option<String>,
    /// `agent.changed`: some change can break a caller.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub breaking: Option<bool>,
    /// `agent.changed`: the diff. It quotes the card, whose text is untrusted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Vec<CardChange>>,
    /// `agent.health`: the status before.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<HealthStatus>,
    /// `agent.health`: the status now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<HealthStatus>,
    /// `agent.trust`: what happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<TrustReason>,
    /// `agent.deprecated`: false when a deprecation is undone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub deprecated: Option<bool>,
    /// `agent.deprecated`: the id of the listing to call instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<String>,
    /// `agent.deprecated`: when the agent is expected to stop answering.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub sunset: Option<Time>,
    /// `agent.deprecated`: its manager's words, which are untrusted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// `agent.removed`: the state that the listing went to, if the reader may know it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<ListingState>,
}

/// One page of events.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventPage {
    pub events: Vec<AgentEvent>,
    /// Where to go on from, also when the page is empty.
    pub next_cursor: String,
}

impl AgentEvent {
    /// Returns an entry of the log as callers get it, or none if it is not for them.
    pub fn of(id: String, timestamp: Time, agent_id: String, kind: EventKind) -> Option<Self> {
        let mut data = AgentEventData { agent_id, ..AgentEventData::default() };
        let r#type = match kind {
            EventKind::Registered(_) | EventKind::Audit { .. } => return None,
            EventKind::Listed { .. } => EventType::Listed,
            EventKind::Changed(version) => {
                let NewVersion { digest, previous_digest, mut changes, has_flagged_text, .. } =
                    version;
                // Versions from before the mark existed have only their own words to go by.
                if has_flagged_text || changes.iter().any(quotes_instruction) {
                    changes.iter_mut().for_each(withhold_text);
                }
                (data.digest, data.previous_digest) = (Some(digest), previous_digest);
                data.breaking = Some(changes.iter().any(|change| change.breaking));
                data.changes = Some(changes);
                EventType::Changed
            }
            EventKind::Health { from, to } => {
                (data.from, data.to) = (Some(from), Some(to));
                EventType::Health
            }
            EventKind::Trust { reason } => {
                data.reason = Some(reason);
                EventType::Trust
            }
            EventKind::Deprecated { deprecation } => {
                data.deprecated = Some(deprecation.is_some());
                if let Some(it) = deprecation {
                    (data.successor, data.sunset, data.message) =
                        (it.successor, it.sunset, it.message);
                }
                EventType::Deprecated
            }
            EventKind::Removed { state, .. } => {
                data.state = state;
                EventType::Removed
            }
        };
        Some(Self { id, r#type, timestamp, data })
    }
}

fn quotes_instruction(change: &CardChange) -> bool {
    let texts = [&change.subject, &change.message].into_iter();
    texts.chain(&change.before).chain(&change.after).any(|text| reads_as_instruction(text))
}

/// Takes the card's words out of a change. An excerpt can hold an instruction without the phrase
/// that got it flagged, so only a subject that is a plain identifier stays.
fn withhold_text(change: &mut CardChange) {
    let is_identifier = change.subject.len() <= MAX_IDENTIFIER_BYTES
        && change
            .subject
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
        && !reads_as_instruction(&change.subject);
    if !is_identifier {
        "card".clone_into(&mut change.subject);
    }
    (change.before, change.after) = (None, None);
    change.message = format!(
        "A change of the kind {} was made to {}. Its text is withheld, because the card has text \
         flagged as prompt-injection.",
        change.kind, change.subject
    );
}
