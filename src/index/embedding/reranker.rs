//! The vectors by which the reranker compares a task with a card or a skill.
//!
//! A passage's three vectors are stored joined, in the database only: they take eight times the
//! room of the index's, and a route reads those of its shortlist alone.

use std::ops::Range;

use super::full::{LARGE_DIMENSIONS, MULTILINGUAL_DIMENSIONS};
use super::models::{EVERY_TOKEN, Models};
use super::passage::Passage;
use super::spec::MINILM;
use super::vector::Embedding;

/// Where the larger English model's vector lies. It is zero for a foreign text.
const LARGE: Range<usize> = 0..LARGE_DIMENSIONS;
const MULTILINGUAL: Range<usize> = LARGE.end..LARGE.end + MULTILINGUAL_DIMENSIONS;
/// Where the vector of the description alone lies, in the index's space.
const DESCRIPTION: Range<usize> = MULTILINGUAL.end..MULTILINGUAL.end + MINILM.dimensions;
/// The length of the three together.
pub(super) const RERANKER_DIMENSIONS: usize = DESCRIPTION.end;
/// The tokens that are read of a task, and of a task with its steps. The larger model's cost grows
/// with each.
const TASK_TOKENS: usize = 64;
const TASK_AND_STEPS_TOKENS: usize = 96;

/// Returns each passage's three vectors, joined. Each is given with whether it is foreign.
pub(super) fn embed_for_reranker(
    passages: &[(&Passage, bool)],
    models: &Models,
) -> anyhow::Result<Vec<Embedding>> {
    let embed = |&(passage, is_foreign): &(&Passage, bool)| {
        let (full, text) = (models.full()?, format!("{}: {}", passage.name, passage.body));
        let mut joined = Vec::with_capacity(RERANKER_DIMENSIONS);
        if !is_foreign {
            joined.extend(&full.large(&[&text], EVERY_TOKEN, &models.english)?[0].0);
        }
        joined.resize(LARGE.end, 0.0);
        joined.extend(&full.multilingual(&[&text], EVERY_TOKEN)?[0].0);
        joined.extend(&models.embed(&[passage.description], is_foreign, EVERY_TOKEN)?[0].0);
        Ok(Embedding(joined))
    };
    passages.iter().map(embed).collect()
}

/// A task, as the reranker's models see it.
#[derive(Clone)]
pub struct TaskVectors {
    /// Nothing for a foreign task.
    large: Option<Embedding>,
    multilingual: Embedding,
}

/// How near a task is to a passage, by each of its vectors.
#[derive(Clone, Copy)]
pub struct Cosines {
    /// Nothing unless both are English.
    pub large: Option<f32>,
    pub multilingual: f32,
    pub description: f32,
}

impl TaskVectors {
    /// Embeds tasks together. Each is given with whether it is foreign.
    pub(super) fn of(tasks: &[(String, bool)], models: &Models) -> anyhow::Result<Vec<Self>> {
        let (full, tokens) = (models.full()?, TASK_AND_STEPS_TOKENS.min(TASK_TOKENS * tasks.len()));
        let texts = Vec::from_iter(tasks.iter().filter(|task| !task.1).map(|task| &*task.0));
        let mut large = full.large(&texts, tokens, &models.english)?.into_iter();
        let texts = Vec::from_iter(tasks.iter().map(|task| &*task.0));
        let vectors = full.multilingual(&texts, tokens)?.into_iter().zip(tasks);
        let vectors = vectors.map(|(multilingual, (_, is_foreign))| Self {
            large: if *is_foreign { None } else { large.next() },
            multilingual,
        });
        Ok(vectors.collect())
    }

    /// Compares the task, which is `embedding` in the index's space, with a passage's vectors.
    pub(super) fn cosines(
        &self,
        embedding: &Embedding,
        (components, scale): (&[u8], f32),
        is_foreign: bool,
    ) -> Cosines {
        let cosine = |task: &Embedding, part: Range<usize>| {
            let products =
                task.0.iter().zip(&components[part]).map(|(a, &b)| a * f32::from(b as i8));
            scale * products.sum::<f32>()
        };
        Cosines {
            large: self.large.as_ref().filter(|_| !is_foreign).map(|task| cosine(task, LARGE)),
            multilingual: cosine(&self.multilingual, MULTILINGUAL),
            description: cosine(embedding, DESCRIPTION),
        }
    }
}
