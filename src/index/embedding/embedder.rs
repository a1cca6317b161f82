//! Embedding queries, and telling which models are loaded yet.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::time::timeout;

use super::models::Models;
use super::pool::ModelPool;
use super::reranker::TaskVectors;
use super::vector::Embedding;
use crate::index::error::SearchError;
use crate::index::hash::fingerprint_of;
use crate::model::search::{ModelSet, SemanticState};

/// Paging and narrowing a search repeat its words.
const CACHED_QUERIES: usize = 1024;
/// A query that would wait longer for the model is refused, so that no queue builds up.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

/// The models as queries use them: a pool of threads, and a cache of recent queries.
pub struct Embedder {
    wanted: Option<ModelSet>,
    loaded: OnceLock<(Arc<Models>, ModelPool)>,
    progress: Mutex<Option<String>>,
    cache: Cache<u64, Arc<[Embedding]>>,
}

impl Embedder {
    /// Makes an embedder whose models are not loaded yet. With no set, none ever will be.
    pub fn new(wanted: Option<ModelSet>) -> Self {
        let cache = Cache::new(CACHED_QUERIES);
        Self { wanted, loaded: OnceLock::new(), progress: Mutex::default(), cache }
    }

    /// Returns the models that this node is to use.
    pub fn wanted(&self) -> Option<ModelSet> {
        self.wanted
    }

    /// Returns the models, once the English one is loaded.
    pub fn models(&self) -> Option<&Arc<Models>> {
        self.loaded.get().map(|(models, _)| models)
    }

    /// Returns the models that are loaded.
    pub fn loaded(&self) -> Option<ModelSet> {
        self.models()
            .map(|it| if it.full.get().is_some() { ModelSet::Full } else { ModelSet::Small })
    }

    /// Takes the loaded English model. From then on, queries are embedded.
    pub fn start(&self, models: Models) {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let models = Arc::new(models);
        self.loaded.get_or_init(|| (models.clone(), ModelPool::start(&models, cores)));
    }

    /// Records why a model is not there yet.
    pub fn report(&self, progress: String) {
        *self.progress.lock() = Some(progress);
    }

    /// Returns whether the English model is loaded, and why any model is not.
    pub fn state(&self) -> (SemanticState, Option<String>) {
        let state = match (self.wanted, self.loaded()) {
            (None, _) => SemanticState::Off,
            (_, None) => SemanticState::Loading,
            _ => SemanticState::Ready,
        };
        (state, self.progress.lock().clone().filter(|_| self.loaded() != self.wanted))
    }

    /// Embeds texts as [`Models::embed`] does, off the caller's thread. An empty one has no embedding.
    pub async fn embed(
        &self,
        texts: Vec<String>,
        is_foreign: bool,
        most_tokens: usize,
    ) -> Result<Arc<[Embedding]>, SearchError> {
        if texts.iter().all(String::is_empty) {
            return Ok(vec![Embedding::NONE; texts.len()].into());
        }
        let key = fingerprint_of(&(&texts, is_foreign, most_tokens));
        let made = self.run(move |models| {
            let texts = Vec::from_iter(texts.iter().map(String::as_str));
            Ok(models.embed(&texts, is_foreign, most_tokens)?.into())
        });
        self.cache.get_or_insert_async(&key, made).await
    }

    /// Embeds tasks for the reranker. Each is given with whether it is foreign.
    pub async fn embed_tasks(
        &self,
        tasks: Vec<(String, bool)>,
    ) -> Result<Vec<TaskVectors>, SearchError> {
        self.run(move |models| TaskVectors::of(&tasks, models)).await
    }

    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Models) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, SearchError> {
        let (_, pool) = self.loaded.get().ok_or_else(|| anyhow::anyhow!("no model is loaded"))?;
        let overloaded = |_| {
            let message = "Search is overloaded. Try again, or use mode=keyword.";
            SearchError::Unavailable(message.to_owned())
        };
        // A query changes nothing, so a panic here fails that query alone.
        let made = timeout(LONGEST_WAIT, pool.run(work)).await.map_err(overloaded)?;
        Ok(made.map_err(|_| anyhow::anyhow!("the model panicked on a query"))??)
    }
}
