//! Getting the model, and embedding each card once. One thread does it, so queries keep the rest.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;
use tokio::time::sleep;

use super::blocking::with_index;
use super::queries::Search;
use crate::fetch::trusted_client;
use crate::index::{Index, MINILM, ModelPool, StoredVectors, obtain_model};
use crate::registry::Result;
use crate::store::Store;

const LISTINGS_PER_BATCH: usize = 16;
/// A passage is the text of an agent or of one skill. A card with more new ones than this takes
/// several turns, so that it keeps no other site waiting.
const PASSAGES_PER_TURN: usize = 32;
/// A batch ends once it has made so many vectors, which takes about a second.
const PASSAGES_PER_BATCH: usize = 96;
const VECTORS_PER_READ: i64 = 1000;
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(600);
const DOWNLOAD_SILENCE: Duration = Duration::from_secs(60);

/// The service that gives indexed agents their vectors.
pub struct CardEmbedder {
    store: Store,
    index: Arc<Index>,
    model_dir: PathBuf,
    pool: OnceLock<ModelPool>,
    /// How long to wait before the next attempt to get the model.
    retry_pause: Mutex<Duration>,
    /// The id after which stored vectors are still to be loaded; nothing once all are.
    restored_through: Mutex<Option<String>>,
}

impl CardEmbedder {
    /// Makes the embedder for the index that `search` reads, unless it goes by words alone.
    pub fn new(search: &Search) -> Option<Self> {
        Some(Self {
            store: search.store.clone(),
            index: search.index.clone(),
            model_dir: search.index.embedder.model_dir()?.to_owned(),
            pool: OnceLock::new(),
            retry_pause: Mutex::default(),
            restored_through: Mutex::new(Some(String::new())),
        })
    }

    /// Does the next piece of work, and returns whether more may be left. It first loads the stored
    /// vectors, then the model, and from then on embeds a batch of cards.
    pub async fn step(self: Arc<Self>) -> Result<bool> {
        let restored_through = self.restored_through.lock().clone();
        match (restored_through, self.pool.get()) {
            (Some(id), _) => self.restore_vectors(&id).await.map(|()| true),
            (None, None) => self.load_model().await.map(|()| true),
            (None, Some(pool)) => self.embed_batch(pool).await,
        }
    }

    async fn restore_vectors(&self, after: &str) -> Result<()> {
        let rows = self.store.vectors_after(after, VECTORS_PER_READ).await?;
        *self.restored_through.lock() = rows.last().map(|(id, _)| id.clone());
        let stored = rows.into_iter().map(|(id, it)| (id, StoredVectors::decode(it, &MINILM)));
        self.attach(stored.collect()).await;
        Ok(())
    }

    async fn load_model(&self) -> Result<()> {
        let pause = *self.retry_pause.lock();
        *self.retry_pause.lock() = (pause * 2).clamp(FIRST_RETRY, LONGEST_RETRY);
        sleep(pause).await;

        let embedder = &self.index.embedder;
        let progress = |progress: String| {
            tracing::info!("{progress}");
            embedder.report(progress);
        };
        let client = trusted_client().connect_timeout(DOWNLOAD_SILENCE);
        let client = client.read_timeout(DOWNLOAD_SILENCE).build().map_err(anyhow::Error::from)?;
        let model = obtain_model(&MINILM, &self.model_dir, &client, progress).await;
        // The causes may name local paths, so they go to the log alone.
        let model = model.inspect_err(|_| {
            embedder.report("the model could not be downloaded; trying again".to_owned());
        });
        let model = Arc::new(model.context("search goes by words alone until the model is there")?);
        embedder.start(&model);
        self.pool.get_or_init(|| ModelPool::start(&model, 1));
        tracing::info!("the model is loaded: search now goes by meaning too");
        Ok(())
    }

    /// Returns whether it got anywhere. It does not while the index is behind the database.
    async fn embed_batch(&self, pool: &ModelPool) -> Result<bool> {
        let ids = with_index(&self.index, |index| index.next_to_embed(LISTINGS_PER_BATCH)).await;
        let (mut embedded, mut changed, mut made) = (Vec::new(), Vec::new(), 0);
        for id in ids {
            // Cards are read one at a time, so a batch takes little memory whatever their size.
            let one = std::slice::from_ref(&id);
            let Some(document) = self.store.search_documents(one).await?.pop() else { continue };
            let (_, stored) = self.store.vectors(one).await?.pop().unwrap_or_default();
            let work = pool.run(move |thread| {
                let earlier = StoredVectors::decode(stored, thread.spec());
                let (vectors, made) = earlier.updated(&document, thread, PASSAGES_PER_TURN)?;
                anyhow::Ok((vectors != earlier, vectors, made))
            });
            let (is_changed, vectors, count) =
                work.await.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            changed.extend(is_changed.then(|| (id.clone(), vectors.encode())));
            embedded.push((id, vectors));
            made += count;
            if made >= PASSAGES_PER_BATCH {
                break;
            }
        }
        if !changed.is_empty() {
            let rows: Vec<_> = changed.iter().map(|(id, bytes)| (&**id, &**bytes)).collect();
            self.store.save_vectors(&rows).await?;
        }
        Ok(self.attach(embedded).await || made > 0)
    }

    /// Returns whether the index took any of the vectors.
    async fn attach(&self, vectors: Vec<(String, StoredVectors)>) -> bool {
        let attach = move |index: &Index| {
            vectors.iter().filter(|(id, vectors)| index.attach(id, vectors)).count() > 0
        };
        with_index(&self.index, attach).await
    }
}
