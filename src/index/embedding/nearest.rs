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
/// How many slots a [`SignBlock`] has.
const BLOCK: usize = 8;

/// The cosine that each number of agreeing signs suggests. A large corpus may have thousands near.
static COSINES: LazyLock<[f32; SIGNS + 1]> =
    LazyLock::new(|| std::array::from_fn(|agreeing| -(PI * agreeing as f32 / SIGNS as f32).cos()));

/// The signs of some slots in a row. The same word of each lies side by side, so that one vector
/// instruction compares them all.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct SignBlock([[u64; BLOCK]; SIGNS / 64]);

/// The vectors of every embedded agent.
#[derive(Default)]
pub struct VectorIndex {
    vectors: Vec<AgentVectors>,
    signs: Vec<SignBlock>,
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
            self.signs.resize(at / BLOCK + 1, SignBlock::default());
        }
        self.foreign.remove(slot);
        if embedding.is_mostly_foreign() {
            self.foreign.insert(slot);
        }
        for (words, word) in self.signs[at / BLOCK].0.iter_mut().zip(signs) {
            words[at % BLOCK] = word;
        }
        self.vectors[at] = embedding;
        self.embedded.insert(slot);
    }

    /// Takes an agent's vectors out.
    pub fn remove(&mut self, slot: Slot) -> Option<VectorsAndSigns> {
        self.get(slot)?;
        for slots in [&mut self.embedded, &mut self.foreign, &mut self.rerankable] {
            slots.remove(slot);
        }
        let at = slot as usize;
        let signs = self.signs[at / BLOCK].0.map(|words| words[at % BLOCK]);
        Some((std::mem::take(&mut self.vectors[at]), signs))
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
        let (among, agreeing) = (among.clone().and(&self.embedded), self.agreeing(query.signs));
        let (agreeing, mut top) = (agreeing.as_flattened(), TopK::new(count));
        for slot in among.contenders(agreeing, count).iter() {
            top.offer(rank(agreeing[slot as usize], tie(slot)), slot);
        }
        let nearest: Vec<Slot> = top.in_order();
        nearest.iter().for_each(|&slot| self.vectors[slot as usize].prefetch());
        let (near, cosines) = (Slots::reaching(agreeing, NEAR_SIGNS).and(&among), &*COSINES);
        (
            nearest,
            near.iter().map(|slot| (slot, cosines[agreeing[slot as usize] as usize])).collect(),
        )
    }

    /// Returns for each slot how many of its signs agree with these.
    fn agreeing(&self, query: Signs) -> Vec<[u32; BLOCK]> {
        let mut agreeing = vec![[0; BLOCK]; self.signs.len()];
        vectorized(
            #[inline(always)]
            || {
                for (agreeing, block) in agreeing.iter_mut().zip(&self.signs) {
                    let mut differing = [0u64; BLOCK];
                    for (words, word) in block.0.iter().zip(query) {
                        for at in 0..BLOCK {
                            differing[at] += u64::from((words[at] ^ word).count_ones());
                        }
                    }
                    *agreeing = differing.map(|count| SIGNS as u32 - count as u32);
                    // Left alone, the compiler gathers one word from each of several blocks.
                    std::hint::black_box(());
                }
            },
        );
        agreeing
    }
}
