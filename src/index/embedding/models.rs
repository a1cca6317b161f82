//! The models that a node has loaded, and which of them reads a text.

use std::sync::{Arc, OnceLock};

use anyhow::Context;
use rten::ThreadPool;
use tokio::task::spawn_blocking;

use super::download::ModelFiles;
use super::full::FullModels;
use super::language::{self, Familiarity, Vocabularies};
use super::model::EmbeddingModel;
use super::spec::MINILM;
use super::vector::Embedding;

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
        let english = spawn_blocking(move || EmbeddingModel::load(&MINILM, &tokenizer, weights));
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
}

/// The models on one thread. More would finish a text a little sooner, for much more CPU.
pub struct ModelThread {
    pub models: Arc<Models>,
    pub(super) thread: Arc<ThreadPool>,
}

impl ModelThread {
    /// Embeds a text in the index's space. It blocks for one to twenty milliseconds.
    pub fn embed(&self, text: &str, is_foreign: bool) -> anyhow::Result<Embedding> {
        if is_foreign {
            self.full()?.mapped(text, &self.thread)
        } else {
            self.models.english.embed(text, &self.thread)
        }
    }

    /// Returns what the language map takes for a text. The map is fitted on these.
    pub fn unmapped(&self, text: &str) -> anyhow::Result<Vec<f32>> {
        self.full()?.unmapped(text, &self.thread)
    }

    /// Returns the added models, or an error while they are missing.
    pub(super) fn full(&self) -> anyhow::Result<&FullModels> {
        self.models.full.get().context("the full set of models is not loaded")
    }
}
