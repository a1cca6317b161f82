//! Possible copies: cards that name an endpoint on a site that serves a listing of its own for it.

use foldhash::HashSet;

use super::agent::IndexedAgent;
use crate::index::slots::{KeyedSlots, Slot, Slots};

/// The originals and the possible copies, by the keys that they share.
#[derive(Default)]
pub struct CopyIndex {
    originals: KeyedSlots,
    copies: KeyedSlots,
    /// The keys that both an original and a copy have.
    contested: HashSet<u64>,
}

impl CopyIndex {
    pub(super) fn set(&mut self, agent: &IndexedAgent, slot: Slot, is_present: bool) {
        for &key in &agent.copy_keys {
            let side = if agent.is_copy { &mut self.copies } else { &mut self.originals };
            side.set(key, slot, is_present);
            if [&self.copies, &self.originals].iter().all(|side| side.get(key).next().is_some()) {
                self.contested.insert(key);
            } else {
                self.contested.remove(&key);
            }
        }
    }

    /// Lowers each copy's score below that of its matching originals.
    pub fn demote(&self, matches: &Slots, scores: &mut [f32]) {
        for &key in &self.contested {
            let originals = self.originals.get(key).filter(|&slot| matches.contains(slot));
            if let Some(lowest) = originals.map(|slot| scores[slot as usize]).reduce(f32::min) {
                for copy in self.copies.get(key) {
                    scores[copy as usize] = scores[copy as usize].min(lowest * 0.99);
                }
            }
        }
    }

    /// Returns the agents that this one may be a copy of.
    pub fn originals_of(&self, agent: &IndexedAgent) -> impl Iterator<Item = Slot> {
        let copy_keys = agent.copy_keys.iter().filter(|_| agent.is_copy);
        copy_keys.flat_map(|&key| self.originals.get(key))
    }
}
