//! Subscriptions: webhooks that tell a caller of events.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::{EventFilter, Reach, Rights, Time, word_enum};

word_enum! {
    /// `json` sends the event itself. `slack` sends it as text, for an incoming webhook.
    #[derive(Default)]
    pub enum DeliveryFormat { #[default] Json, Slack }
}

word_enum! {
    /// `failing`: the latest attempt failed, and another will follow. `paused`: none will.
    pub enum SubscriptionState { Active, Failing, Paused }
}

/// A URL that is sent the events which pass a filter.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Subscription {
    pub id: String,
    #[schema(value_type = String)]
    pub url: Url,
    #[serde(flatten)]
    pub filter: EventFilter,
    pub format: DeliveryFormat,
    pub state: SubscriptionState,
    /// Why it is `paused`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state_reason: Option<String>,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Time,
    /// When a `failing` one is tried again.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, format = DateTime)]
    pub next_attempt_at: Option<Time>,
    /// The latest attempts, the newest first.
    pub attempts: Vec<DeliveryAttempt>,
    /// The key that signs deliveries. It is shown only when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

/// One request to a subscription's URL. It never quotes the answer's body.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeliveryAttempt {
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub event_id: String,
    pub event_type: String,
    /// Null when no answer came.
    pub status: Option<u16>,
    pub millis: u32,
    /// Why it failed; null for a success.
    pub problem: Option<String>,
}

/// The credentials that made a subscription. They are looked up again for its deliveries.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Subscriber {
    pub is_operator: bool,
    pub key_id: Option<String>,
    /// An account's id, and the rights that it had then, which its deliveries never exceed.
    pub account: Option<(String, Rights)>,
    /// The proof on which the owner token rests.
    pub owner_proof: Option<String>,
}

impl Subscriber {
    /// Returns the name of whoever manages its subscriptions.
    pub fn holder(&self) -> String {
        match (&self.owner_proof, &self.key_id, &self.account) {
            (Some(proof), ..) => format!("owner {proof}"),
            (None, Some(id), _) => format!("key {id}"),
            (None, None, Some((id, _))) => id.clone(),
            (None, None, None) => "operator".to_owned(),
        }
    }
}

/// Where and how a subscription's deliveries go.
#[derive(Clone)]
pub struct Destination {
    pub url: Url,
    pub reach: Reach,
    /// The secret and, for a while after a rotation, the one before it.
    pub secrets: Vec<String>,
}

/// A subscription that one node has taken, to send what it has waiting.
#[derive(Clone)]
pub struct LeasedSubscription {
    pub id: String,
    pub subscriber: Subscriber,
    /// Whose quota it counts against: a key, or the owners of a site.
    pub party: String,
    pub destination: Destination,
    /// The origin of its URL, which is fit for a log. A path can be a secret.
    pub receiver: Url,
    pub format: DeliveryFormat,
    pub filter: EventFilter,
    /// The end of the lease, which also tells it from any later one.
    pub leased_until: Time,
    /// The number of the last event that it is done with.
    pub done_event: i64,
    /// The number of the last event that this lease covers.
    pub last_event: i64,
    /// A new claim has ended its owner token, and it ends after `last_event`.
    pub is_ending: bool,
    /// The attempts that have failed since the last success.
    pub failures: u32,
    pub attempts: Vec<DeliveryAttempt>,
}

/// What becomes of a subscription when its lease is given back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NextStep {
    /// It is due at once if more events wait, and otherwise idle.
    Continue,
    RetryAt(Time),
    Pause(String),
    End,
}

/// How many subscriptions there are, over all nodes.
#[derive(Clone, Copy, Debug)]
pub struct SubscriptionCounts {
    pub all: i64,
    pub failing: i64,
    pub paused: i64,
}
