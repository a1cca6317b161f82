//! The bodies of deliveries: an event as JSON, or as text for Slack.

use serde_json::json;

use crate::model::{
    AgentEvent, AgentEventData, DeliveryFormat, Deprecation, EventType, Time, TrustReason,
    is_invisible,
};

/// The most changes that a text spells out.
const CHANGES_SHOWN: usize = 10;

/// One thing to deliver.
pub(super) struct Message {
    pub id: String,
    pub r#type: String,
    pub body: String,
}

/// Something that the registry says about a subscription itself.
#[derive(Clone, Copy)]
pub(super) enum SubscriptionNotice {
    Test,
    /// A new claim has ended its owner token.
    Ended,
}

impl Message {
    /// Returns an event as JSON.
    pub fn json(event: &AgentEvent) -> Self {
        Self {
            id: event.id.clone(),
            r#type: event.r#type.to_string(),
            body: json!(event).to_string(),
        }
    }

    /// Returns an event as text, with the agent's name and the address of its page.
    pub fn slack(event: &AgentEvent, name: &str, page_url: &str) -> Self {
        let mut lines = vec![format!("{} {}", name, event_summary(event))];
        let changes = event.data.changes.as_deref().unwrap_or_default();
        lines.extend(changes.iter().take(CHANGES_SHOWN).map(|change| {
            format!("• {}{}", if change.breaking { "Breaking: " } else { "" }, change.message)
        }));
        if changes.len() > CHANGES_SHOWN {
            lines.push(format!("• And {} more.", changes.len() - CHANGES_SHOWN));
        }
        lines.push(page_url.to_owned());
        Self { id: event.id.clone(), r#type: event.r#type.to_string(), body: slack_body(&lines) }
    }

    /// Returns a notice about a subscription.
    pub fn notice(
        notice: SubscriptionNotice,
        subscription_id: &str,
        format: DeliveryFormat,
        now: Time,
    ) -> Self {
        let mut data = json!({"subscriptionId": subscription_id});
        let (name, text) = match notice {
            SubscriptionNotice::Test => {
                ("test", "This channel now gets events from agentdex (subscription.test).")
            }
            SubscriptionNotice::Ended => {
                data["reason"] = json!(TrustReason::ClaimedAgain);
                (
                    "ended",
                    "Your origin was claimed again, which ends your owner token and this subscription.",
                )
            }
        };
        let (id, r#type) = (format!("{subscription_id}-{name}"), format!("subscription.{name}"));
        let body = match format {
            DeliveryFormat::Json => {
                json!({"id": id, "type": r#type, "timestamp": now, "data": data}).to_string()
            }
            DeliveryFormat::Slack => slack_body(&[text.to_owned()]),
        };
        Self { id, r#type, body }
    }
}

/// Says what happened, as the rest of a sentence that starts with the agent's name.
pub fn event_summary(event: &AgentEvent) -> String {
    let AgentEventData {
        breaking,
        from,
        to,
        reason,
        deprecated,
        successor,
        sunset,
        message,
        state,
        ..
    } = &event.data;
    match event.r#type {
        EventType::Listed => "is listed.".to_owned(),
        EventType::Changed if *breaking == Some(true) => "has a breaking change.".to_owned(),
        EventType::Changed => "has changed.".to_owned(),
        EventType::Health => {
            format!("is now {}. It was {}.", to.unwrap_or_default(), from.unwrap_or_default())
        }
        EventType::Trust => reason.map_or("", trust_summary).to_owned(),
        EventType::Deprecated if *deprecated == Some(true) => {
            let (successor, message) = (successor.clone(), message.clone());
            let deprecation =
                Deprecation { since: event.timestamp, successor, sunset: *sunset, message };
            format!("is deprecated. {}", deprecation.details())
        }
        EventType::Deprecated => "is no longer deprecated.".to_owned(),
        EventType::Removed => {
            state.map_or("is no longer listed.".to_owned(), |state| format!("is now {state}."))
        }
    }
}

fn trust_summary(reason: TrustReason) -> &'static str {
    match reason {
        TrustReason::SignatureLost => "has lost its signature.",
        TrustReason::SignatureGained => "has gained a signature.",
        TrustReason::KeyChanged => "is signed with another key.",
        TrustReason::ClaimedAgain => "has a new owner token: its origin was claimed again.",
        TrustReason::PinsChanged => "has other pinned keys.",
        TrustReason::PinChangeRequested => "has a request to change its pinned keys.",
        TrustReason::Copied => "was copied by another listing.",
        TrustReason::Flagged => "has text that is flagged as prompt injection.",
    }
}

/// Slack reads `<`, `>` and `&` as mentions and links even with formatting off, so they are escaped.
/// Each line stays one line, so that a card cannot write one that looks like the registry's.
fn slack_body(lines: &[String]) -> String {
    let escaped = |line: &String| {
        let line = Vec::from_iter(line.split_whitespace()).join(" ").replace(is_invisible, "");
        line.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
    };
    let text = Vec::from_iter(lines.iter().map(escaped)).join("\n");
    json!({"text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false}).to_string()
}
