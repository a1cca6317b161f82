//! The vectors of all listings, and a quick, rough search among them by their signs alone.

use super::compact::{MeaningAndSigns, Signs};
use super::{Meaning, Vector};
use crate::index::catalog::{Slot, Slots};
use crate::index::simd::vectorized;
use crate::index::top::{Top, rank};

#[derive(Default)]
pub struct Meanings {
    /// These two go by slot. The signs lie side by side, as a search reads them all.
    meanings: Vec<Meaning>,
    signs: Vec<Signs>,
    pub embedded: Slots,
}

impl Meanings {
    pub fn get(&self, slot: Slot) -> Option<&Meaning> {
        self.embedded.contains(slot).then(|| &self.meanings[slot as usize])
    }

    pub fn insert(&mut self, slot: Slot, (meaning, signs): MeaningAndSigns) {
        let at = slot as usize;
        if at >= self.meanings.len() {
            self.meanings.resize_with(at + 1, Meaning::default);
            self.signs.resize(at + 1, Signs::default());
        }
        self.signs[at] = signs;
        self.meanings[at] = meaning;
        self.embedded.insert(slot);
    }

    pub fn remove(&mut self, slot: Slot) -> Option<MeaningAndSigns> {
        self.get(slot)?;
        self.embedded.remove(slot);
        Some((std::mem::take(&mut self.meanings[slot as usize]), self.signs[slot as usize]))
    }

    /// The `count` slots whose signs agree most with the query's, with their vectors in the
    /// processor's cache. `tie` settles the last places.
    pub fn roughly_nearest(
        &self,
        query: &Vector,
        among: &Slots,
        count: usize,
        tie: impl Fn(Slot) -> u32,
    ) -> Vec<Slot> {
        let among = among.clone().and(&self.embedded);
        let (query, mut top) = (query.signs, Top::new(count));
        vectorized(
            #[inline(always)]
            || {
                for (slot, signs) in (0..).zip(&self.signs) {
                    let agreeing = signs.iter().zip(&query).map(|(a, b)| (a ^ b).count_zeros());
                    let agreeing = agreeing.sum();
                    if top.wants(agreeing) && among.contains(slot) {
                        top.offer(rank(agreeing, tie(slot)), slot);
                    }
                }
            },
        );
        let nearest: Vec<Slot> = top.in_any_order().collect();
        nearest.iter().for_each(|&slot| self.meanings[slot as usize].prefetch());
        nearest
    }
}
