//! The models that a node has loaded, and which of them reads a text.

use std::sync::OnceLock;

use anyhow::Context;

use tokio::task::spawn_blocking;

use super::download::ModelFiles;
use super::full::FullModels;
use super::language::{self, Familiarity, Vocabularies};
use super::model::EmbeddingModel;
use super::spec::MINILM;
use super::vector::Embedding;

/// The number of tokens that reads each text as far as its model can.
pub const EVERY_TOKEN: usize = usize::MAX;
/// A token of a foreign text costs so many English ones.
const FOREIGN_COST: usize = 3;

/// The English model, and the added ones once they are there.
pub struct Models {
    pub english: EmbeddingModel,
    pub full: OnceLock<FullModels>,
}

impl Models {
    /// Loads the English model, first downloading whichever file is missing or damaged.
    pub async fn obtain(files: &ModelFiles<'_>) -> anyhow::Result<Self> {
        let tokenizer = files.read(&MINILM.tokenizer).await?;
        let weights = files.read(&MINILM.weights).await?;
        let english = spawn_blocking(move || EmbeddingModel::load(&MINILM, &tokenizer, &weights));
        Ok(Self { english: english.await??, full: OnceLock::new() })
    }

    /// Returns whether a text is for the multilingual models, which it never is while they are
    /// missing. `familiarity` is asked about folded words that the English model does not know.
    pub fn is_foreign(&self, text: &str, familiarity: impl Fn(&str) -> Familiarity) -> bool {
        self.full.get().is_some_and(|full| {
            let is_english = &|word: &str| self.english.knows(word);
            let pieces = &|word: &str| full.tokenizer.split(word);
            language::is_foreign(text, &Vocabularies { is_english, pieces }, familiarity)
        })
    }

    /// Embeds texts in the index's space, for at most the cost of so many English tokens. It blocks,
    /// and belongs on a thread of a [`super::ModelPool`].
    pub fn embed(
        &self,
        texts: &[&str],
        is_foreign: bool,
        most_tokens: usize,
    ) -> anyhow::Result<Vec<Embedding>> {
        if is_foreign {
            self.full()?.mapped(texts, most_tokens / FOREIGN_COST)
        } else {
            self.english.embed(texts, most_tokens)
        }
    }

    /// Returns the added models, or an error while they are missing.
    pub fn full(&self) -> anyhow::Result<&FullModels> {
        self.full.get().context("the full set of models is not loaded")
    }
}
