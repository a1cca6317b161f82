//! A listing as an ARD entry. Empty members are left out: real clients refuse a null.

use serde::Serialize;

use crate::model::search::AgentSummary;
use crate::model::{HealthStatus, SignatureStatus, Time, cut};

/// The media type of an agent card in ARD.
pub const CARD_TYPE: &str = "application/a2a-agent-card+json";
/// The media type of a registry in ARD.
pub const REGISTRY_TYPE: &str = "application/ai-registry+json";

/// Ends a publisher that stands for a host which is no domain name in ARD's sense.
pub(super) const STAND_IN_SUFFIX: &str = ".invalid";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ArdEntry<'a> {
    identifier: String,
    display_name: &'a str,
    r#type: &'static str,
    url: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    description: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    version: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    tags: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    capabilities: &'a [String],
    /// The 0.9 schema wants two to five, or none.
    #[serde(skip_serializing_if = "Option::is_none")]
    representative_queries: Option<&'a [String]>,
    updated_at: Time,
    metadata: Metadata<'a>,
}

/// Verdicts stand here, where they can be filtered and stay out of the score.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    agent_id: &'a str,
    health: HealthStatus,
    signature: SignatureStatus,
    verified: bool,
    official: bool,
    flagged: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    copy_of: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    namesake_of: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deprecated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    successor: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sunset: Option<Time>,
}

impl<'a> ArdEntry<'a> {
    /// Makes the entry of an agent.
    pub fn of(agent: &'a AgentSummary) -> Self {
        Self {
            identifier: identifier(&agent.host, "agent", &agent.id),
            display_name: &agent.name,
            r#type: CARD_TYPE,
            url: &agent.card_url,
            description: &agent.description,
            version: &agent.version,
            tags: &agent.tags,
            capabilities: &agent.skill_ids,
            representative_queries: Some(&agent.examples[..])
                .filter(|examples| examples.len() >= 2),
            updated_at: agent.updated_at,
            metadata: Metadata {
                agent_id: &agent.id,
                health: agent.health.status,
                signature: agent.signature.status,
                verified: agent.signature.verified,
                official: agent.standing.official,
                flagged: agent.standing.flagged,
                copy_of: agent.standing.copy_of.as_deref(),
                namesake_of: agent.standing.namesake_of.as_deref(),
                provider: agent.provider.as_deref(),
                deprecated: agent.deprecation.is_some(),
                successor: agent.deprecation.as_ref().and_then(|it| it.successor.as_deref()),
                sunset: agent.deprecation.as_ref().and_then(|it| it.sunset),
            },
        }
    }
}

/// Returns the URN of something that a host publishes.
pub fn identifier(host: &str, namespace: &str, name: &str) -> String {
    format!("urn:air:{}:{namespace}:{}", publisher(host), name.replace(is_foreign, "-"))
}

/// Clients refuse a whole answer over one IP address, single label or punycode top-level domain.
pub(super) fn publisher(host: &str) -> String {
    const MAX_LABELS_BYTES: usize = 253 - STAND_IN_SUFFIX.len();
    let host = host.trim_end_matches('.');
    let spelled = cut(host, MAX_LABELS_BYTES).replace(is_foreign, "-");
    let labels = spelled.split('.').map(|label| label[..label.len().min(63)].trim_matches('-'));
    let labels: Vec<&str> =
        labels.map(|label| if label.is_empty() { "0" } else { label }).collect();
    let is_domain =
        matches!(labels[..], [_, .., top] if top.len() > 1 && top.chars().all(char::is_alphabetic));
    match labels.join(".") {
        name if is_domain && name == host => name,
        name => name + STAND_IN_SUFFIX,
    }
}

fn is_foreign(character: char) -> bool {
    !character.is_ascii_alphanumeric() && !matches!(character, '.' | '-')
}

#[cfg(test)]
mod tests {
    use super::publisher;

    #[test]
    fn a_host_that_is_no_plain_domain_gets_a_stand_in() {
        for (host, expected) in [
            ("agents.example.com.", "agents.example.com"),
            ("127.0.0.1", "127.0.0.1.invalid"),
            ("[2001:db8::1]", "2001-db8--1.invalid"),
            ("localhost", "localhost.invalid"),
            ("xn--fsqu00a.xn--fiqs8s", "xn--fsqu00a.xn--fiqs8s.invalid"),
            ("_a.example.com", "a.example.com.invalid"),
        ] {
            assert_eq!(publisher(host), expected);
        }
    }
}
