//! The agents by their names and endpoints, and those that yield to another.

use super::agent::IndexedAgent;
use super::claims::ClaimKeys;
use crate::index::slots::{KeyedSlots, Slot, Slots};

/// The agents by what they lay claim to, and those that have lost such a claim.
#[derive(Default)]
pub struct CopyIndex {
    /// Only agents that are nobody's namesake, so that a crowd of them makes no look-up slow.
    pub by_name: KeyedSlots,
    pub by_own_endpoint: KeyedSlots,
    /// Only agents that are not copies yet.
    pub by_borrowed_endpoint: KeyedSlots,
    /// The namesakes, by the fingerprint of the id of the listing that had the name first.
    pub by_earlier_listing: KeyedSlots,
    pub copies: Slots,
    pub namesakes: Slots,
    pub official: Slots,
    pub flagged: Slots,
}

impl CopyIndex {
    pub(super) fn set(&mut self, agent: &IndexedAgent, slot: Slot, is_present: bool) {
        let ClaimKeys { name, own_endpoints, borrowed_endpoint, .. } = &agent.claims;
        if let Some(key) = name.filter(|_| agent.namesake_of.is_none()) {
            self.by_name.set(key, slot, is_present);
        }
        agent
            .namesake_of
            .iter()
            .for_each(|&key| self.by_earlier_listing.set(key, slot, is_present));
        own_endpoints.iter().for_each(|&key| self.by_own_endpoint.set(key, slot, is_present));
        if let Some(key) = borrowed_endpoint.filter(|_| agent.copy_of.is_none()) {
            self.by_borrowed_endpoint.set(key, slot, is_present);
        }
        for (slots, is_member) in [
            (&mut self.copies, agent.copy_of.is_some()),
            (&mut self.namesakes, agent.namesake_of.is_some()),
            (&mut self.official, agent.is_official),
            (&mut self.flagged, agent.is_flagged),
        ] {
            if is_present && is_member { slots.insert(slot) } else { slots.remove(slot) }
        }
    }
}
