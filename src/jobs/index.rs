//! The jobs that keep this node's search index current.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::timeout;

use super::{Scheduler, Trigger};
use crate::registry::search::{CardEmbedder, Indexer, MeiliMirror, ModelLoader, Search};

/// Other nodes' changes are noticed only by asking.
const POLL: Duration = Duration::from_millis(500);
/// How soon a job that waits for a signal runs again after a failure.
const RETRY: Duration = Duration::from_secs(1);
/// How long a start waits for the index. Past that, the node serves what it has while it catches up.
const START_WAIT: Duration = Duration::from_millis(1500);

/// Adds the index's jobs to the scheduler, and gives them a moment to catch up with the database.
pub async fn schedule_indexing(scheduler: &Scheduler, search: &Arc<Search>) -> anyhow::Result<()> {
    use Trigger::{Change, Seconds};
    let indexer = &Arc::new(Indexer::new(search));
    let on_commit = Change(indexer.on_commit(), POLL);
    scheduler.add("follow changes", on_commit, indexer, Indexer::follow_changes).await?;
    let on_queued = Change(indexer.on_queued(), RETRY);
    scheduler.add("index cards", on_queued, indexer, Indexer::index_batch).await?;
    scheduler.add("save the index", Seconds(5), indexer, Indexer::save_snapshot).await?;
    scheduler.add("collect vectors", Seconds(2), indexer, Indexer::collect_vectors).await?;
    if let Some(loader) = search.loader() {
        scheduler.add("load the models", Seconds(1), loader, ModelLoader::step).await?;
        let (on_insert, embedder) = (Change(indexer.on_insert(), RETRY), CardEmbedder::new(search));
        scheduler.add("embed cards", on_insert, &Arc::new(embedder), CardEmbedder::step).await?;
    }
    if let Some(mirror) = search.mirror() {
        scheduler.add("write to Meilisearch", Seconds(1), mirror, MeiliMirror::step).await?;
    }
    if let Ok(Err(error)) = timeout(START_WAIT, search.sync_index()).await {
        tracing::warn!(?error, "search is not up to date yet");
    }
    Ok(())
}
