//! Embedding each card once. One thread does it, so queries keep the rest.
//!
//! The index's vectors come first. The reranker's take ten times as long, and are made only while no
//! card waits for those.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::sync::OnceCell;

use super::blocking::with_index;
use super::queries::Search;
use crate::index::{Index, ModelPool, StoredVectors, Topics, VectorKind};
use crate::model::search::{ModelSet, SearchDocument, listing_id_of};
use crate::registry::Result;
use crate::store::{Store, VectorRow};

const LISTINGS_PER_BATCH: usize = 16;
/// A passage is the text of an agent or of one skill. A card with more new ones than this takes
/// several turns, so that it keeps no other site waiting.
const PASSAGES_PER_TURN: usize = 32;
/// A batch of the index's vectors ends once it has made so many, which takes about a second. One of
/// the reranker's ends after a turn's worth.
const PASSAGES_PER_BATCH: usize = 96;
/// Searches wait while a batch is filed under categories, for about a millisecond.
const FILED_PER_BATCH: usize = 128;
const VECTORS_PER_READ: i64 = 1000;

/// The service that gives indexed agents their vectors.
pub struct CardEmbedder {
    store: Store,
    index: Arc<Index>,
    pool: OnceLock<ModelPool>,
    topics: OnceCell<Arc<Topics>>,
    /// The id after which stored vectors are still to be loaded; nothing once all are.
    restored_through: Mutex<Option<String>>,
}

/// An agent's vectors after one turn.
struct EmbeddingTurn {
    vectors: StoredVectors,
    is_changed: bool,
    made: usize,
}

impl CardEmbedder {
    /// Makes the embedder for the index that `search` reads.
    pub fn new(search: &Search) -> Self {
        Self {
            store: search.store.clone(),
            index: search.index.clone(),
            pool: OnceLock::new(),
            topics: OnceCell::new(),
            restored_through: Mutex::new(Some(String::new())),
        }
    }

    /// Does the next piece of work, and returns whether more may be left. It first loads the stored
    /// vectors, and once there is a model, files or embeds a batch of cards.
    pub async fn step(self: Arc<Self>) -> Result<bool> {
        let restored_through = self.restored_through.lock().clone();
        if let Some(id) = restored_through {
            return self.restore_vectors(&id).await.map(|()| true);
        }
        let Some(models) = self.index.embedder.models() else { return Ok(false) };
        let pool = self.pool.get_or_init(|| ModelPool::start(models, 1));
        let may_rerank = self.index.embedder.loaded() == Some(ModelSet::Full);
        Ok(self.file_by_meaning(pool).await?
            || Box::pin(self.embed_for_index(pool)).await?
            || may_rerank && Box::pin(self.embed_for_reranker(pool)).await?)
    }

    /// Files agents with new vectors under their categories, and returns whether there were any.
    async fn file_by_meaning(&self, pool: &ModelPool) -> Result<bool> {
        let embed = async || {
            let topics = pool.run(Topics::embed).await;
            topics.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).map(Arc::new)
        };
        let topics = self.topics.get_or_try_init(embed).await?.clone();
        Ok(with_index(&self.index, move |it| it.file_by_meaning(&topics, FILED_PER_BATCH)).await)
    }

    async fn restore_vectors(&self, after: &str) -> Result<()> {
        let rows = self.store.vectors_after(after, VECTORS_PER_READ).await?;
        *self.restored_through.lock() = rows.last().map(|(id, ..)| id.clone());
        with_index(&self.index, move |index| index.restore(rows)).await;
        Ok(())
    }

    /// Returns whether it got anywhere. It does not while the index is behind the database.
    async fn embed_for_index(&self, pool: &ModelPool) -> Result<bool> {
        let (mut turns, mut made) = (Vec::new(), 0);
        for id in self.waiting(VectorKind::Index).await {
            let Some(document) = self.document(&id).await? else { continue };
            let turn = self.index_turn(pool, document).await?;
            made += turn.made;
            turns.push((id, turn));
            if made >= PASSAGES_PER_BATCH {
                break;
            }
        }
        Ok(self.keep(turns).await? || made > 0)
    }

    /// Returns whether it got anywhere.
    async fn embed_for_reranker(&self, pool: &ModelPool) -> Result<bool> {
        let (mut has_finished_any, mut made) = (false, 0);
        for id in self.waiting(VectorKind::Reranker).await {
            let Some(document) = self.document(&id).await? else { continue };
            // A foreign card may have been embedded before the multilingual models were there.
            let redone = self.index_turn(pool, document.clone()).await?;
            let most_new = PASSAGES_PER_TURN - redone.made;
            made += redone.made;
            self.keep(vec![(id.clone(), redone)]).await?;

            let stored = self.store.reranker_vectors(std::slice::from_ref(&id)).await?;
            let earlier = StoredVectors::decode(first_of(stored), VectorKind::Reranker);
            let turn = take_turn(pool, document, earlier, most_new).await?;
            let stamp = VectorKind::Reranker.stamp(turn.vectors.digest());
            if turn.is_changed {
                self.store.save_reranker_vectors(&id, stamp, &turn.vectors.encode()).await?;
            }
            has_finished_any |=
                with_index(&self.index, move |it| it.mark_rerankable(&id, stamp)).await;
            made += turn.made;
            if made >= PASSAGES_PER_TURN {
                break;
            }
        }
        Ok(has_finished_any || made > 0)
    }

    async fn waiting(&self, kind: VectorKind) -> Vec<String> {
        with_index(&self.index, move |index| index.next_to_embed(kind, LISTINGS_PER_BATCH)).await
    }

    /// Cards are read one at a time, so a batch takes little memory whatever their size.
    async fn document(&self, id: &str) -> Result<Option<Arc<SearchDocument>>> {
        let documents = self.store.search_documents(&[listing_id_of(id)]).await?;
        Ok(documents.into_iter().find(|document| document.id == id).map(Arc::new))
    }

    async fn index_turn(
        &self,
        pool: &ModelPool,
        document: Arc<SearchDocument>,
    ) -> Result<EmbeddingTurn> {
        let stored = self.store.vectors(std::slice::from_ref(&document.id)).await?;
        let earlier = StoredVectors::decode(first_of(stored), VectorKind::Index);
        take_turn(pool, document, earlier, PASSAGES_PER_TURN).await
    }

    /// Stores the index's vectors where they have changed, and returns whether the index took any.
    async fn keep(&self, turns: Vec<(String, EmbeddingTurn)>) -> Result<bool> {
        let changed = turns.iter().filter(|(_, turn)| turn.is_changed);
        let changed: Vec<_> = changed.map(|(id, turn)| (id, turn.vectors.encode())).collect();
        if !changed.is_empty() {
            let rows: Vec<_> = changed.iter().map(|(id, bytes)| (id.as_str(), &**bytes)).collect();
            self.store.save_vectors(&rows).await?;
        }
        let attach = move |index: &Index| {
            turns.iter().filter(|(id, turn)| index.attach(id, &turn.vectors)).count() > 0
        };
        Ok(with_index(&self.index, attach).await)
    }
}

async fn take_turn(
    pool: &ModelPool,
    document: Arc<SearchDocument>,
    earlier: StoredVectors,
    most_new: usize,
) -> Result<EmbeddingTurn> {
    let work = pool.run(move |models| {
        let (vectors, made) = earlier.updated(&document, models, most_new)?;
        anyhow::Ok(EmbeddingTurn { is_changed: vectors != earlier, vectors, made })
    });
    Ok(work.await.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
}

fn first_of(rows: Vec<VectorRow>) -> Vec<u8> {
    rows.into_iter().next().unwrap_or_default().1
}
