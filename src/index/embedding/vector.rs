//! An embedding at full precision.

use super::encoder::{Encoder, Tokens};

/// A direction in a model's space. It is empty or all zeros for a text that the model cannot read.
#[derive(Clone, Default)]
pub struct Embedding(pub Vec<f32>);

impl Embedding {
    /// The embedding of a text that the model cannot read.
    pub const NONE: Self = Self(Vec::new());

    /// Passes texts through an encoder, which reads so many of their tokens in all.
    pub(super) fn encode(
        encoder: &Encoder,
        mut texts: Vec<Tokens>,
        most_tokens: usize,
    ) -> anyhow::Result<Vec<Self>> {
        Tokens::share(&mut texts, most_tokens);
        Ok(encoder.encode(&texts)?.into_iter().map(|sum| Self(sum).normalised()).collect())
    }

    /// Returns the weighted sum of embeddings, at unit length.
    pub fn blend<'a>(parts: impl IntoIterator<Item = (&'a Self, f32)>) -> Self {
        let mut sum = Self::NONE;
        parts.into_iter().for_each(|(part, weight)| sum.add(&part.0, weight));
        sum.normalised()
    }

    /// Returns the cosine of two embeddings of unit length.
    pub fn cosine(&self, other: &Self) -> f32 {
        self.0.iter().zip(&other.0).map(|(a, b)| a * b).sum()
    }

    /// Multiplies its length.
    pub fn scaled(mut self, by: f32) -> Self {
        self.0.iter_mut().for_each(|x| *x *= by);
        self
    }

    /// Returns its components as an array, which is all zeros for [`Self::NONE`].
    pub(super) fn to_array<const DIMENSIONS: usize>(&self) -> [f32; DIMENSIONS] {
        self.0.first_chunk().copied().unwrap_or([0.0; DIMENSIONS])
    }

    pub(super) fn add(&mut self, other: &[f32], weight: f32) {
        self.0.resize(self.0.len().max(other.len()), 0.0);
        self.0.iter_mut().zip(other).for_each(|(ours, theirs)| *ours += weight * theirs);
    }

    pub(super) fn normalised(mut self) -> Self {
        let length = self.0.iter().map(|x| x * x).sum::<f32>().sqrt();
        if length > 0.0 {
            self.0.iter_mut().for_each(|x| *x /= length);
        }
        self
    }
}
