//! Embedding queries, and telling whether the model is loaded yet.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::time::timeout;

use super::model::EmbeddingModel;
use super::pool::ModelPool;
use super::vector::Embedding;
use crate::index::error::SearchError;
use crate::index::hash::fingerprint;
use crate::model::search::SemanticState;

/// Paging and narrowing a search repeat its words.
const CACHED_SENTENCES: usize = 2048;
/// A query that would wait longer for the model is refused, so that no queue builds up.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// The model as queries use it: a pool of threads, and a cache of recent sentences.
pub struct Embedder {
    model_dir: Option<PathBuf>,
    loaded: OnceLock<(Arc<EmbeddingModel>, ModelPool)>,
    progress: Mutex<Option<String>>,
    cache: Cache<u64, Embedding>,
}

impl Embedder {
    /// Makes an embedder whose model is not loaded yet. With no folder, it never will be.
    pub fn new(model_dir: Option<PathBuf>) -> Self {
        Self {
            model_dir,
            loaded: OnceLock::new(),
            progress: Mutex::default(),
            cache: Cache::new(CACHED_SENTENCES),
        }
    }

    /// Returns the folder in which the model is kept.
    pub fn model_dir(&self) -> Option<&Path> {
        self.model_dir.as_deref()
    }

    /// Returns whether this node is to use a model at all.
    pub fn is_enabled(&self) -> bool {
        self.model_dir.is_some()
    }

    /// Returns the model, once it is loaded.
    pub fn model(&self) -> Option<&EmbeddingModel> {
        self.loaded.get().map(|(model, _)| &**model)
    }

    /// Takes the loaded model. From then on, queries are embedded.
    pub fn start(&self, model: &Arc<EmbeddingModel>) {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        self.loaded.get_or_init(|| (model.clone(), ModelPool::start(model, cores)));
    }

    /// Records why the model is not there yet.
    pub fn report(&self, progress: String) {
        *self.progress.lock() = Some(progress);
    }

    /// Returns whether the model is loaded, and if not, why.
    pub fn state(&self) -> (SemanticState, Option<String>) {
        match self.model() {
            Some(_) => (SemanticState::Ready, None),
            None if self.is_enabled() => (SemanticState::Loading, self.progress.lock().clone()),
            None => (SemanticState::Off, None),
        }
    }

    /// Returns one embedding for each text, made off the caller's thread.
    pub async fn embed(&self, texts: &[String]) -> Result<Vec<Embedding>, SearchError> {
        let mut embeddings = Vec::with_capacity(texts.len());
        for text in texts {
            embeddings.push(match self.loaded.get().filter(|_| !text.is_empty()) {
                Some((_, pool)) => {
                    let made = run(pool, text.clone());
                    self.cache.get_or_insert_async(&fingerprint(text), made).await?
                }
                None => Embedding::NONE,
            });
        }
        Ok(embeddings)
    }
}

async fn run(pool: &ModelPool, text: String) -> Result<Embedding, SearchError> {
    let overloaded = |_| {
        SearchError::Unavailable("Search is overloaded. Try again, or use mode=keyword.".to_owned())
    };
    let made = pool.run(move |thread| thread.embed(&text));
    // A query changes nothing, so a panic here fails that query alone.
    let made = timeout(LONGEST_WAIT, made).await.map_err(overloaded)?;
    Ok(made.map_err(|_| anyhow::anyhow!("the model panicked on a query"))??)
}
