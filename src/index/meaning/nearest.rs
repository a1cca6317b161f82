//! The vectors of all listings, and a quick, rough search among them by their signs alone.

use super::compact::Signs;
use super::{DIMENSIONS, Meaning, Vector};
use crate::index::catalog::{Slot, Slots};

#[derive(Default)]
pub struct Meanings {
    /// These two go by slot. The signs are repeated side by side, as a search reads them all.
    meanings: Vec<Meaning>,
    signs: Vec<Signs>,
    pub embedded: Slots,
}

impl Meanings {
    pub fn get(&self, slot: Slot) -> Option<&Meaning> {
        self.embedded.contains(slot).then(|| &self.meanings[slot as usize])
    }

    pub fn insert(&mut self, slot: Slot, meaning: Meaning) {
        let at = slot as usize;
        if at >= self.meanings.len() {
            self.meanings.resize_with(at + 1, Meaning::default);
            self.signs.resize(at + 1, Signs::default());
        }
        self.signs[at] = meaning.signs;
        self.meanings[at] = meaning;
        self.embedded.insert(slot);
    }

    pub fn remove(&mut self, slot: Slot) -> Option<Meaning> {
        self.get(slot)?;
        self.embedded.remove(slot);
        Some(std::mem::take(&mut self.meanings[slot as usize]))
    }

    /// About `count` of the slots whose signs differ least from the query's. All that tie for the
    /// last place are in, so the answer does not depend on how slots were given out.
    pub fn roughly_nearest(&self, query: &Vector, among: &Slots, count: usize) -> Vec<Slot> {
        let among = among.clone().and(&self.embedded);
        let query = query.signs;
        let mut distances = vec![0u16; self.signs.len()];
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for (distance, signs) in distances.iter_mut().zip(&self.signs) {
                    let differing = signs.iter().zip(&query).map(|(a, b)| (a ^ b).count_ones());
                    *distance = differing.sum::<u32>() as u16;
                }
            },
        );
        let mut histogram = [0; DIMENSIONS + 1];
        among.iter().for_each(|slot| histogram[usize::from(distances[slot as usize])] += 1);
        let mut within = 0;
        let reach = histogram.iter().position(|at_distance| {
            within += at_distance;
            within >= count
        });
        let reach = reach.unwrap_or(DIMENSIONS) as u16;
        let near = (0..).zip(distances).filter(|&(slot, it)| it <= reach && among.contains(slot));
        near.map(|(slot, _)| slot).collect()
    }
}
