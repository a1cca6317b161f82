//! How to call an agent: the description from which its snippets and its console are both built.

use std::time::Duration;

use super::endpoint::AgentEndpoint;
use super::requirement::{Alternative, alternatives};
use crate::model::{Interface, Listing, Reach, Skill};

/// Where a message for an agent goes, and what it must carry.
pub struct CallPlan<'a> {
    /// The first JSON-RPC or HTTP+JSON interface that works.
    pub interface: Interface,
    /// The skill that the message is for.
    pub skill: Option<&'a Skill>,
    /// A call needs any one of these. It is never empty.
    pub alternatives: Vec<Alternative<'a>>,
    pub(super) endpoint: AgentEndpoint,
}

impl<'a> CallPlan<'a> {
    /// Returns the plan for one of an agent's skills, or `None` if no interface can be called.
    pub fn new(listing: &'a Listing, skill: Option<&'a Skill>) -> Option<Self> {
        let card = listing.health.usable_card(&listing.card);
        // No request is sent from here, so it needs no limits.
        let (interface, endpoint) =
            AgentEndpoint::of_card(&card, Reach::Public, Duration::ZERO, 0)?;
        let alternatives = alternatives(listing, skill);
        Some(Self { interface: interface.clone(), skill, alternatives, endpoint })
    }

    /// Returns the URIs of the extensions that each call names, because the agent requires them.
    pub fn extensions(&self) -> &[String] {
        &self.endpoint.extensions
    }
}
