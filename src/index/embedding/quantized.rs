//! Vectors as they are searched: four bits a dimension, which moves a cosine by about 0.005.

use super::spec::MINILM;
use super::vector::Embedding;
use crate::index::simd::vectorized;

/// The search is compiled for vectors of one length, which lets it use vector instructions.
const DIMENSIONS: usize = MINILM.dimensions;
const HALF: usize = DIMENSIONS / 2;
/// The best step for sixteen levels of a normal distribution, whose deviation here is 1/√384.
const STEP: f32 = 0.0171;
const MIDDLE_LEVEL: f32 = 7.5;
/// The processor reads ahead by itself in an agent with more.
const PREFETCHED_UNITS: usize = 16;
/// Two texts that are both mapped from other languages come out nearer than they are.
const BOTH_FOREIGN: f32 = 0.9;
/// A foreign card shares no words with an English query, and its cosine makes up for that.
const FOREIGN_CARD: f32 = 1.1;

/// The signs of a vector's components, at one bit each.
pub type Signs = [u64; DIMENSIONS / 64];

fn signs_of(embedding: &Embedding) -> Signs {
    let components: [f32; DIMENSIONS] = embedding.to_array();
    std::array::from_fn(|word| {
        let components = &components[word * 64..][..64];
        components.iter().fold(0, |bits, &component| bits << 1 | u64::from(component > 0.0))
    })
}

/// A query's embedding in whole numbers.
pub struct QueryVector {
    components: [i16; DIMENSIONS],
    sum: f32,
    pub(super) signs: Signs,
    /// Whether the multilingual models made it.
    pub is_foreign: bool,
}

impl QueryVector {
    const SCALE: f32 = 4096.0;

    /// Converts an embedding, unless it is of a text that the model cannot read.
    pub fn of(embedding: &Embedding) -> Option<Self> {
        let components = embedding.to_array::<DIMENSIONS>().map(|x| (x * Self::SCALE) as i16);
        let sum = components.iter().copied().map(f32::from).sum();
        (components != [0; DIMENSIONS]).then(|| Self {
            components,
            sum,
            signs: signs_of(embedding),
            is_foreign: false,
        })
    }
}

/// Byte `n` holds dimension `n` in its low half, and dimension `n + 192` in its high half.
struct Levels {
    pairs: [u8; HALF],
    /// Brings the levels to unit length; zero for a passage that the model could not read.
    scale: f32,
    is_foreign: bool,
}

impl Levels {
    fn of(embedding: &Embedding, is_foreign: bool) -> Self {
        let levels = embedding
            .to_array::<DIMENSIONS>()
            .map(|x| ((x / STEP + MIDDLE_LEVEL + 0.5) as u8).min(15));
        let doubled_squares = levels.iter().map(|&level| (2 * i32::from(level) - 15).pow(2));
        let length = (doubled_squares.sum::<i32>() as f32).sqrt() / 2.0;
        Self {
            pairs: std::array::from_fn(|at| levels[at] | levels[HALF + at] << 4),
            scale: if embedding.0.iter().all(|&x| x == 0.0) { 0.0 } else { 1.0 / length },
            is_foreign,
        }
    }

    #[inline(always)]
    fn cosine(&self, query: &QueryVector) -> Option<f32> {
        let (low, high) = query.components.split_at(HALF);
        let (mut low_dot, mut high_dot) = (0, 0);
        for at in 0..HALF {
            low_dot += i32::from(low[at]) * i32::from(self.pairs[at] & 15);
            high_dot += i32::from(high[at]) * i32::from(self.pairs[at] >> 4);
        }
        let centred = (low_dot + high_dot) as f32 - MIDDLE_LEVEL * query.sum;
        let factor = match (self.is_foreign, query.is_foreign) {
            (true, true) => BOTH_FOREIGN,
            (true, false) => FOREIGN_CARD,
            (false, _) => 1.0,
        };
        (self.scale > 0.0).then_some(factor * centred * self.scale / QueryVector::SCALE)
    }

    fn embedding(&self) -> Embedding {
        let level = |at: usize| self.pairs[at % HALF] >> (at / HALF * 4) & 15;
        let component = |at| (f32::from(level(at)) - MIDDLE_LEVEL) * self.scale;
        Embedding(std::array::from_fn::<_, DIMENSIONS, _>(component).into())
    }
}

/// One listing's vectors: the card's, then each skill's.
#[derive(Default)]
pub struct AgentVectors {
    units: Box<[Levels]>,
}

/// An agent's vectors, and the signs of their sum.
pub type VectorsAndSigns = (AgentVectors, Signs);

impl AgentVectors {
    /// Quantizes the embeddings of an agent's units, each given with whether its text is foreign.
    pub fn of(embeddings: impl ExactSizeIterator<Item = (Embedding, bool)>) -> VectorsAndSigns {
        let mut sum = Embedding::NONE;
        let embeddings = embeddings.inspect(|(embedding, _)| sum.add(&embedding.0, 1.0));
        let units = embeddings.map(|(it, is_foreign)| Levels::of(&it, is_foreign)).collect();
        (Self { units }, signs_of(&sum))
    }

    /// Returns whether a unit's text is in another language than English.
    pub fn is_foreign(&self, unit: usize) -> bool {
        self.units[unit].is_foreign
    }

    /// Returns whether most of the agent's text is in another language than English.
    pub(super) fn is_mostly_foreign(&self) -> bool {
        self.units.iter().filter(|unit| unit.is_foreign).count() * 2 >= self.units.len()
    }

    /// Returns one unit's vector at full precision.
    pub fn embedding(&self, unit: usize) -> Embedding {
        self.units[unit].embedding()
    }

    /// Returns one direction for the whole agent.
    pub fn centre(&self) -> Option<QueryVector> {
        let embeddings: Vec<Embedding> = self.units.iter().map(Levels::embedding).collect();
        QueryVector::of(&Embedding::blend(embeddings.iter().map(|embedding| (embedding, 1.0))))
    }

    /// Reads a byte of each cache line. Done for many listings in a row, the reads overlap, where
    /// the arithmetic would wait for each in turn.
    pub(super) fn prefetch(&self) {
        for Levels { pairs, .. } in self.units.iter().take(PREFETCHED_UNITS) {
            std::hint::black_box(pairs[0] ^ pairs[64] ^ pairs[128] ^ pairs[HALF - 1]);
        }
    }

    /// Calls `each` with the first `count` units and their cosines with the query.
    pub fn cosines(
        &self,
        query: &QueryVector,
        count: usize,
        mut each: impl FnMut(usize, Option<f32>),
    ) {
        vectorized(
            #[inline(always)]
            || {
                for (unit, levels) in self.units.iter().take(count).enumerate() {
                    each(unit, levels.cosine(query));
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn four_bits_keep_the_cosine() {
        let mut random = StdRng::seed_from_u64(1);
        let mut direction = || {
            Embedding((0..DIMENSIONS).map(|_| random.random_range(-1.0..1.0)).collect())
                .normalised()
        };
        for share in [0.0, 0.3, 0.6, 0.9] {
            let query = direction();
            let unit = Embedding::blend([(&query, share), (&direction(), 1.0 - share)]);
            let exact = query.cosine(&unit);
            let mut cosines = Vec::new();
            AgentVectors::of([(unit, false), (Embedding::NONE, false)].into_iter()).0.cosines(
                &QueryVector::of(&query).unwrap(),
                2,
                |_, cosine| cosines.push(cosine),
            );
            assert!((cosines[0].unwrap() - exact).abs() < 0.02, "{cosines:?} for {exact}");
            assert_eq!(cosines[1], None);
        }
    }
}
