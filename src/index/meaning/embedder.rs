//! The model's place in a running registry: whether it is there yet, and queries' turns at it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use tokio::time::timeout;

use super::{Embedding, Model, Runner};
use crate::index::SearchError;
use crate::index::profile::fingerprint;
use crate::model::search::SemanticState;

/// Paging and narrowing a search repeat its words.
const CACHED_SENTENCES: usize = 2048;
/// A query that would wait longer for the model is refused, so that no queue builds up.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

pub struct Embedder {
    is_wanted: bool,
    loaded: OnceLock<(Arc<Model>, Runner)>,
    progress: Mutex<Option<String>>,
    cache: Cache<u64, Embedding>,
}

impl Embedder {
    pub fn new(is_wanted: bool) -> Self {
        Self {
            is_wanted,
            loaded: OnceLock::new(),
            progress: Mutex::default(),
            cache: Cache::new(CACHED_SENTENCES),
        }
    }

    pub fn model(&self) -> Option<&Model> {
        self.loaded.get().map(|(model, _)| &**model)
    }

    /// From now on, queries are embedded.
    pub fn start(&self, model: &Arc<Model>) {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        self.loaded.get_or_init(|| (model.clone(), Runner::start(model, cores)));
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
            embeddings.push(match self.loaded.get().filter(|_| !text.is_empty()) {
                Some((_, runner)) => {
                    let made = run(runner, text.clone());
                    self.cache.get_or_insert_async(&fingerprint(text), made).await?
                }
                None => Embedding::NONE,
            });
        }
        Ok(embeddings)
    }
}

async fn run(runner: &Runner, text: String) -> Result<Embedding, SearchError> {
    let overloaded = |_| {
        SearchError::Unavailable("Search is overloaded. Try again, or use mode=keyword.".to_owned())
    };
    let made = runner.run(move |session| session.embed(&text));
    Ok(timeout(LONGEST_WAIT, made).await.map_err(overloaded)??)
}
