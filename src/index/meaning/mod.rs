//! Meaning: sentence embeddings of cards and queries, and the search for near ones.

mod compact;
mod download;
mod embedder;
mod model;
mod nearest;
mod runner;
mod vectors;

pub use compact::{Meaning, Vector};
pub use download::obtain_model;
pub use embedder::Embedder;
pub use model::Model;
pub use nearest::Meanings;
pub use runner::{Runner, Session};
pub use vectors::{Vectors, passages_digest};

const DIMENSIONS: usize = 384;

/// A direction in the model's space. All zeros for a text that the model cannot read.
#[derive(Clone)]
pub struct Embedding([f32; DIMENSIONS]);

impl Embedding {
    pub const NONE: Self = Self([0.0; DIMENSIONS]);

    /// The weighted sum, at unit length.
    pub fn blend<'a>(parts: impl IntoIterator<Item = (&'a Self, f32)>) -> Self {
        let mut sum = Self::NONE;
        parts.into_iter().for_each(|(part, weight)| sum.add(&part.0, weight));
        sum.normalised()
    }

    pub fn scaled(self, by: f32) -> Self {
        Self(self.0.map(|x| x * by))
    }

    fn add(&mut self, other: &[f32], weight: f32) {
        self.0.iter_mut().zip(other).for_each(|(ours, theirs)| *ours += weight * theirs);
    }

    fn normalised(self) -> Self {
        let length = self.0.iter().map(|x| x * x).sum::<f32>().sqrt();
        if length > 0.0 { Self(self.0.map(|x| x / length)) } else { self }
    }
}
