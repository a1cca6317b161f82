//! Whether an endpoint answers, now and over time.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Time, word_enum};

word_enum! {
    /// `auth-required`: the endpoint answers as a protected service. `broken`: it does not speak A2A.
    #[derive(Default)]
    pub enum HealthStatus { #[default] Unchecked, Up, AuthRequired, Broken, Down }
}

impl HealthStatus {
    /// Returns whether the endpoint answers as an A2A server, with or without a credential.
    pub fn is_answering(self) -> bool {
        matches!(self, Self::Up | Self::AuthRequired)
    }
}

/// What the latest probe of an endpoint found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub status: HealthStatus,
    /// What the probe saw, in a sentence.
    pub evidence: Option<String>,
    /// When the evidence was gathered.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub checked_at: Option<Time>,
    pub latency_ms: Option<u32>,
}

/// Probe results over one stretch of time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UptimeSpan {
    #[schema(value_type = String, format = DateTime)]
    pub start: Time,
    pub checks: u32,
    /// The share of probes answered, from 0 to 1; null when there was none.
    pub uptime: Option<f32>,
    /// The mean over answered probes.
    pub latency_ms: Option<u32>,
}

/// An endpoint's probe results over the last 90 days.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Uptime {
    pub last_24_hours: UptimeSpan,
    pub last_7_days: UptimeSpan,
    pub last_90_days: UptimeSpan,
    /// 24 spans, oldest first.
    pub hours: Vec<UptimeSpan>,
    /// 90 spans, oldest first.
    pub days: Vec<UptimeSpan>,
}
