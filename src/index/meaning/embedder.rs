//! The model's place in a running registry: whether it is there yet, and queries' turns at it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::sync::Semaphore;

use super::{Embedding, Model};
use crate::index::SearchError;
use crate::index::profile::fingerprint;
use crate::model::search::SemanticState;

/// Paging and narrowing a search repeat its words.
const CACHED_SENTENCES: usize = 2048;
/// A query that would wait longer for the model is refused, so that no queue builds up.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

pub struct Embedder {
    is_wanted: bool,
    model: OnceLock<Arc<Model>>,
    progress: Mutex<Option<String>>,
    cache: Cache<u64, Embedding>,
    turns: Arc<Semaphore>,
}

impl Embedder {
    pub fn new(is_wanted: bool) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            is_wanted,
            model: OnceLock::new(),
            progress: Mutex::default(),
            cache: Cache::new(CACHED_SENTENCES),
            turns: Arc::new(Semaphore::new(cores)),
        }
    }

    pub fn model(&self) -> Option<&Arc<Model>> {
        self.model.get()
    }

    /// From now on, queries are embedded.
    pub fn start(&self, model: Arc<Model>) {
        self.model.get_or_init(|| model);
    }

    /// Says why the model is not there yet.
    pub fn report(&self, progress: String) {
        *self.progress.lock() = Some(progress);
    }

    pub fn state(&self) -> (SemanticState, Option<String>) {
        match self.model() {
            Some(_) => (SemanticState::Ready, None),
            None if self.is_wanted => (SemanticState::Loading, self.progress.lock().clone()),
            None => (SemanticState::Off, None),
        }
    }

    /// One embedding a text, made off the caller's thread.
    pub async fn embed(&self, texts: &[String]) -> Result<Vec<Embedding>, SearchError> {
        let mut embeddings = Vec::with_capacity(texts.len());
        for text in texts {
            embeddings.push(match self.model().filter(|_| !text.is_empty()) {
                Some(model) => {
                    let made = run(model.clone(), text.clone(), self.turns.clone());
                    self.cache.get_or_insert_async(&fingerprint(text), made).await?
                }
                None => Embedding::NONE,
            });
        }
        Ok(embeddings)
    }
}

async fn run(
    model: Arc<Model>,
    text: String,
    turns: Arc<Semaphore>,
) -> Result<Embedding, SearchError> {
    let turn = tokio::time::timeout(LONGEST_WAIT, turns.acquire_owned()).await.map_err(|_| {
        SearchError::Unavailable("Search is overloaded. Try again, or use mode=keyword.".to_owned())
    })?;
    let embedding = tokio::task::spawn_blocking(move || {
        let _turn = turn;
        model.embed(&text)
    });
    Ok(embedding.await.map_err(anyhow::Error::from)??)
}
