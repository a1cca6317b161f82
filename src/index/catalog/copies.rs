//! Possible copies: cards that name an endpoint on a site that serves a listing of its own for it.

use foldhash::HashSet;

use super::{Entry, KeyedSlots, Slot, Slots};

#[derive(Default)]
pub struct Copies {
    originals: KeyedSlots,
    copies: KeyedSlots,
    /// The claims that both an original and a copy make.
    contested: HashSet<u64>,
}

impl Copies {
    pub(super) fn set(&mut self, entry: &Entry, slot: Slot, is_present: bool) {
        for &claim in &entry.claims {
            let side = if entry.is_copy { &mut self.copies } else { &mut self.originals };
            side.set(claim, slot, is_present);
            if [&self.copies, &self.originals].iter().all(|side| side.get(claim).next().is_some()) {
                self.contested.insert(claim);
            } else {
                self.contested.remove(&claim);
            }
        }
    }

    /// Lowers each copy's score below that of its matching originals.
    pub fn hold_down(&self, matches: &Slots, scores: &mut [f32]) {
        for &claim in &self.contested {
            let originals = self.originals.get(claim).filter(|&slot| matches.contains(slot));
            if let Some(lowest) = originals.map(|slot| scores[slot as usize]).reduce(f32::min) {
                for copy in self.copies.get(claim) {
                    scores[copy as usize] = scores[copy as usize].min(lowest * 0.99);
                }
            }
        }
    }

    pub fn originals_of(&self, entry: &Entry) -> impl Iterator<Item = Slot> {
        let claims = entry.claims.iter().filter(|_| entry.is_copy);
        claims.flat_map(|&claim| self.originals.get(claim))
    }
}
