//! The jobs that keep this node's search index current.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::Scheduler;
use crate::registry::search::Search;

/// Adds the index's jobs to the scheduler.
pub async fn schedule_indexing(scheduler: &Scheduler, search: &Arc<Search>) -> anyhow::Result<()> {
    scheduler
        .supervisor
        .spawn("index", search.clone().keep_index_current(CancellationToken::new()));
    Ok(())
}
