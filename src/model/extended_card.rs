//! What an agent's extended card adds to its card, for the listing's team alone.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AgentCard, Skill, Team};

/// The skills that an agent shows only to a caller with a credential.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ExtendedCard {
    /// The team for which it was fetched. Only that team and the operator see it.
    pub team: Team,
    /// The skills that the card itself lacks. No signature covers them.
    pub skills: Vec<Skill>,
    /// Why the latest fetch failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

impl AgentCard {
    /// Returns whether it announces an extended card.
    pub fn has_extended_card(&self) -> bool {
        self.capabilities.extended_agent_card == Some(true)
    }
}
