//! The copy of agents and skills in Meilisearch: keeping it current, and asking it for suggestions.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::timeout;

use super::backlog::first_batch;
use crate::fetch::trusted_client;
use crate::index::{Checkpoint, MeiliSettings, Meilisearch, NameMatch};
use crate::model::{Audience, cut};
use crate::registry::Result;
use crate::store::Store;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// A suggestion that comes later than this is of no use to someone who is typing.
const SUGGEST_TIMEOUT: Duration = Duration::from_millis(150);
const MAX_TYPED_BYTES: usize = 256;
const CHANGES_PER_READ: usize = 1000;
/// So many batches of cards go into one write, because each write costs Meilisearch a commit.
const BATCHES_PER_WRITE: usize = 4;

/// The service that follows the change rows into Meilisearch.
pub struct MeiliMirror {
    store: Store,
    server: Meilisearch,
    /// The last change that Meilisearch is known to include; nothing while it is away or slow.
    includes: Mutex<Option<i64>>,
}

impl MeiliMirror {
    pub(super) fn new(settings: MeiliSettings, store: &Store) -> anyhow::Result<Self> {
        // Meilisearch sends a compressed answer in pieces, which Nagle's algorithm holds for 40 ms.
        let client = trusted_client().no_gzip().timeout(REQUEST_TIMEOUT).build()?;
        let server = Meilisearch::new(settings, client, store.catalog_id());
        Ok(Self { store: store.clone(), server, includes: Mutex::default() })
    }

    /// Returns the names that match what was typed, or nothing if Meilisearch is away, slow, or
    /// lacks the change `needed`. After a failure it is not asked again until a step succeeds.
    pub(super) async fn find_names(
        &self,
        typed: &str,
        limit: usize,
        needed: i64,
    ) -> Option<Vec<NameMatch>> {
        self.includes.lock().filter(|&includes| includes >= needed)?;
        let search = self.server.find_names(cut(typed, MAX_TYPED_BYTES), limit);
        let found = timeout(SUGGEST_TIMEOUT, search).await.ok().and_then(|found| found.ok());
        if found.is_none() {
            *self.includes.lock() = None;
        }
        found
    }

    /// Writes the next changes to Meilisearch, and returns whether more are left.
    pub async fn step(self: Arc<Self>) -> Result<bool> {
        let written = self.write_changes().await;
        *self.includes.lock() = written.as_ref().ok().map(|&(sequence, _)| sequence);
        written.map(|(_, has_more)| has_more)
    }

    /// Returns the last change that Meilisearch then includes, and whether there are later ones.
    async fn write_changes(&self) -> Result<(i64, bool)> {
        let checkpoint = self.checkpoint().await?;
        let changes = self.store.index_changes(checkpoint.sequence, CHANGES_PER_READ).await?;
        let Some(last) = changes.last() else { return Ok((checkpoint.sequence, false)) };

        let mut waiting: Vec<_> =
            changes.iter().filter_map(|it| Some((it, it.listed.as_ref()?.1))).collect();
        // Removals go ahead of the cards that wait. They are sent again until the checkpoint passes.
        let mut gone: Vec<&str> =
            changes.iter().filter(|it| it.listed.is_none()).map(|it| &*it.id).collect();
        let mut listed = Vec::new();
        for _ in 0..BATCHES_PER_WRITE {
            let ids = first_batch(waiting.iter().map(|&(change, bytes)| (&*change.id, bytes)));
            waiting.drain(..ids.len());
            let mut documents = self.store.search_documents(&ids).await?;
            // Other programs query Meilisearch, and it knows nothing of their rights.
            documents.retain(|it| it.audience() == Audience::Everyone);
            gone.extend(ids.into_iter().filter(|id| documents.iter().all(|it| it.id != *id)));
            listed.extend(documents);
        }
        let sequence = waiting.first().map_or(last.sequence, |(next, _)| next.sequence - 1);
        self.server.write(checkpoint, &listed, &gone, sequence).await?;
        Ok((sequence, !waiting.is_empty() || changes.len() == CHANGES_PER_READ))
    }

    /// Returns where to go on, which is the start if Meilisearch has lost something.
    async fn checkpoint(&self) -> Result<Checkpoint> {
        if let Some(checkpoint) = self.server.checkpoint().await? {
            if checkpoint.sequence <= self.store.last_sequence().await? {
                return Ok(checkpoint);
            }
            // The database was set back, so no change row names what Meilisearch has too much.
            self.server.clear().await?;
        }
        *self.includes.lock() = None;
        tracing::info!("filling Meilisearch");
        Ok(self.server.start_over().await?)
    }
}
