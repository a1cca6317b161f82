//! Whether an endpoint answers, as the latest probe found.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AgentCard, Interface, Time, word_enum};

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

    /// Returns whether a probe has shown that a call would fail.
    pub fn is_failing(self) -> bool {
        matches!(self, Self::Broken | Self::Down)
    }

    /// Returns its place when interfaces are compared, the best first. `unchecked` is last, so that
    /// an interface that cannot be probed hides no failure of the others.
    fn place(self) -> u8 {
        match self {
            Self::Up => 0,
            Self::AuthRequired => 1,
            Self::Broken | Self::Down => 2,
            Self::Unchecked => 3,
        }
    }
}

/// What the latest probe found. An agent has the health of its best interface.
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
    /// Each probed interface, in the card's order.
    #[serde(default)]
    pub interfaces: Vec<InterfaceHealth>,
}

/// What the latest probe of one interface found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct InterfaceHealth {
    /// As the card gives it.
    pub interface: Interface,
    pub status: HealthStatus,
    pub evidence: Option<String>,
    pub latency_ms: Option<u32>,
    /// The URL and version that work, where they are not the card's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_as: Option<Interface>,
}

impl InterfaceHealth {
    /// Returns whether it answers only at another origin than the card names.
    pub fn is_redirected_elsewhere(&self) -> bool {
        let origin = |interface: &Interface| interface.http_url().map(|url| url.origin());
        self.call_as.as_ref().is_some_and(|working| origin(working) != origin(&self.interface))
    }
}

impl Health {
    /// Returns the health of an agent with these interfaces.
    pub fn best_of(interfaces: Vec<InterfaceHealth>, checked_at: Option<Time>) -> Self {
        let Some(best) = interfaces.iter().min_by_key(|it| it.status.place()) else {
            return Self::default();
        };
        let (status, evidence, latency_ms) = (best.status, best.evidence.clone(), best.latency_ms);
        let checked_at = checked_at.filter(|_| status != HealthStatus::Unchecked);
        Self { status, evidence, checked_at, latency_ms, interfaces }
    }

    /// Returns what is known of one of the card's interfaces.
    pub fn of(&self, interface: &Interface) -> Option<&InterfaceHealth> {
        self.interfaces.iter().find(|it| it.interface == *interface)
    }

    /// Returns the interfaces to call: those that answer, in the form in which they do, and then
    /// the unchecked ones. While none answers, nothing is known better than what the card says.
    pub fn usable_interfaces(&self, declared: &[Interface]) -> Vec<Interface> {
        if !self.status.is_answering() {
            return declared.to_vec();
        }
        let probed = declared.iter().map(|interface| match self.of(interface) {
            Some(health) => (health.status, health.call_as.as_ref().unwrap_or(interface)),
            None => (HealthStatus::Unchecked, interface),
        });
        let mut usable: Vec<_> = probed.filter(|(status, _)| !status.is_failing()).collect();
        usable.sort_by_key(|(status, _)| status.place());
        usable.into_iter().map(|(_, interface)| interface.clone()).collect()
    }

    /// Returns the card with its usable interfaces in place of the declared ones.
    pub fn usable_card(&self, card: &AgentCard) -> AgentCard {
        let supported_interfaces = self.usable_interfaces(&card.supported_interfaces);
        AgentCard { supported_interfaces, ..card.clone() }
    }

    /// Returns whether some interface answers only at another origin than the card names.
    pub fn is_redirected_elsewhere(&self) -> bool {
        self.interfaces.iter().any(InterfaceHealth::is_redirected_elsewhere)
    }
}

/// The answer to a request for a probe.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rechecked {
    pub agent_id: String,
    pub health: Health,
}
