//! The vectors of all listings, and a quick, rough search among them by their signs alone.

use std::f32::consts::PI;
use std::sync::LazyLock;

use super::quantized::{AgentVectors, QueryVector, Signs, VectorsAndSigns};
use crate::index::simd::vectorized;
use crate::index::slots::{Slot, Slots};
use crate::index::top::{TopK, rank};

/// So many of 384 signs agree at a cosine of 0.4, and almost never between unrelated texts.
const NEAR_SIGNS: u32 = 242;

const SIGNS: usize = 8 * size_of::<Signs>();

/// The cosine that each number of agreeing signs suggests. A large corpus may have thousands near.
static COSINES: LazyLock<[f32; SIGNS + 1]> =
    LazyLock::new(|| std::array::from_fn(|agreeing| -(PI * agreeing as f32 / SIGNS as f32).cos()));

/// The vectors of every embedded agent.
#[derive(Default)]
pub struct VectorIndex {
    /// Each slot's vectors and signs. The signs lie side by side, as a search reads them all.
    vectors: Vec<AgentVectors>,
    signs: Vec<Signs>,
    pub embedded: Slots,
    /// The agents that are mostly in another language than English.
    pub foreign: Slots,
    /// The agents for which the database has the reranker's vectors.
    pub rerankable: Slots,
}

impl VectorIndex {
    /// Returns an agent's vectors, if it has them.
    pub fn get(&self, slot: Slot) -> Option<&AgentVectors> {
        self.embedded.contains(slot).then(|| &self.vectors[slot as usize])
    }

    /// Adds or replaces an agent's vectors.
    pub fn insert(&mut self, slot: Slot, (embedding, signs): VectorsAndSigns) {
        let at = slot as usize;
        if at >= self.vectors.len() {
            self.vectors.resize_with(at + 1, AgentVectors::default);
            self.signs.resize(at + 1, Signs::default());
        }
        self.foreign.remove(slot);
        if embedding.is_mostly_foreign() {
            self.foreign.insert(slot);
        }
        self.signs[at] = signs;
        self.vectors[at] = embedding;
        self.embedded.insert(slot);
    }

    /// Takes an agent's vectors out.
    pub fn remove(&mut self, slot: Slot) -> Option<VectorsAndSigns> {
        self.get(slot)?;
        for slots in [&mut self.embedded, &mut self.foreign, &mut self.rerankable] {
            slots.remove(slot);
        }
        Some((std::mem::take(&mut self.vectors[slot as usize]), self.signs[slot as usize]))
    }

    /// Returns the `count` slots whose signs agree most with the query's, in that order, and brings their
    /// vectors into the processor's cache. `tie` settles the last places. It also returns every slot whose
    /// signs alone show it to be near, with the cosine that they suggest.
    pub fn roughly_nearest(
        &self,
        query: &QueryVector,
        among: &Slots,
        count: usize,
        tie: impl Fn(Slot) -> u32,
    ) -> (Vec<Slot>, Vec<(Slot, f32)>) {
        let among = among.clone().and(&self.embedded);
        let cosines = &*COSINES;
        let (query, mut top, mut near) = (query.signs, TopK::new(count), Vec::new());
        vectorized(
            #[inline(always)]
            || {
                for (slot, signs) in (0..).zip(&self.signs) {
                    let agreeing = signs.iter().zip(&query).map(|(a, b)| (a ^ b).count_zeros());
                    let agreeing: u32 = agreeing.sum();
                    if (agreeing >= NEAR_SIGNS || top.wants(agreeing)) && among.contains(slot) {
                        if top.wants(agreeing) {
                            top.offer(rank(agreeing, tie(slot)), slot);
                        }
                        if agreeing >= NEAR_SIGNS {
                            near.push((slot, cosines[agreeing as usize]));
                        }
                    }
                }
            },
        );
        let nearest: Vec<Slot> = top.in_order();
        nearest.iter().for_each(|&slot| self.vectors[slot as usize].prefetch());
        (nearest, near)
    }
}
