//! The vectors of all listings, and a quick, rough search among them by their signs alone.

use super::{DIMENSIONS, Vector, Vectors};
use crate::index::catalog::{Slot, Slots};

type Signs = [u64; DIMENSIONS / 64];

fn signs(vector: &Vector) -> Signs {
    std::array::from_fn(|word| {
        let components = &vector.components[word * 64..][..64];
        components.iter().fold(0, |bits, &component| bits << 1 | u64::from(component > 0))
    })
}

#[derive(Default)]
pub struct Meanings {
    /// These two go by slot.
    vectors: Vec<Vectors>,
    signs: Vec<Signs>,
    pub embedded: Slots,
}

impl Meanings {
    pub fn get(&self, slot: Slot) -> Option<&Vectors> {
        self.embedded.contains(slot).then(|| &self.vectors[slot as usize])
    }

    pub fn insert(&mut self, slot: Slot, vectors: Vectors) {
        let at = slot as usize;
        if at >= self.vectors.len() {
            self.vectors.resize_with(at + 1, Vectors::default);
            self.signs.resize(at + 1, Signs::default());
        }
        self.signs[at] = vectors.centre().as_ref().map(signs).unwrap_or_default();
        self.vectors[at] = vectors;
        self.embedded.insert(slot);
    }

    pub fn remove(&mut self, slot: Slot) -> Option<Vectors> {
        self.get(slot)?;
        self.embedded.remove(slot);
        Some(std::mem::take(&mut self.vectors[slot as usize]))
    }

    /// About `count` of the slots whose signs differ least from the query's. All that tie for the
    /// last place are in, so the answer does not depend on how slots were given out.
    pub fn roughly_nearest(&self, query: &Vector, among: &Slots, count: usize) -> Vec<Slot> {
        let among = among.clone().and(&self.embedded);
        let query = signs(query);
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
