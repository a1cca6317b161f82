//! Keeping the index current. Changes reach its memory at once; its files follow at leisure.

use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::Search;
use crate::model::ChangeOp;
use crate::registry::Result;

const CHANGES_PER_BATCH: usize = 256;
/// Other nodes' changes are noticed only by asking.
const POLL: Duration = Duration::from_millis(500);
const TEXT_WRITE_PAUSE: Duration = Duration::from_secs(1);
/// A slow text index must not hold up a start: until it is written, searches read from memory.
const TEXT_WRITE_WAIT: Duration = Duration::from_secs(10);
/// A snapshot is written when a restart would otherwise replay this share of the catalog, or when
/// any change is this old.
const UNSAVED_SHARE: usize = 16;
const UNSAVED_TIME: Duration = Duration::from_secs(600);
const SNAPSHOT_PAUSE: Duration = Duration::from_secs(5);

/// Logs a lasting failure once, and its end.
pub(super) struct Trouble {
    task: &'static str,
    is_failing: bool,
}

impl Trouble {
    pub fn with(task: &'static str) -> Self {
        Self { task, is_failing: false }
    }

    pub fn note<T>(
        &mut self,
        outcome: std::result::Result<T, impl Into<anyhow::Error>>,
    ) -> Option<T> {
        let outcome = outcome.map_err(Into::into);
        match &outcome {
            Err(error) if !self.is_failing => {
                tracing::warn!("{} failed, and will be tried again: {error:#}", self.task);
            }
            Ok(_) if self.is_failing => tracing::info!("{} works again", self.task),
            _ => {}
        }
        self.is_failing = outcome.is_err();
        outcome.ok()
    }
}

impl Search {
    /// Follows the change rows, loads the model and embeds new cards, until stopped.
    pub async fn keep_index_current(self: Arc<Self>, stop: CancellationToken) {
        let work = async {
            tokio::join!(
                self.follow(),
                self.keep_text(),
                self.keep_snapshot(),
                self.keep_embedded()
            )
        };
        stop.run_until_cancelled(work).await;
    }

    /// Saves the index, so that the next start is quick.
    pub async fn close(&self) {
        if let Err(error) = self.save_snapshot(0).await {
            tracing::warn!("the index was not saved, so the next start is slower: {error:#}");
        }
    }

    /// Applies every change committed so far.
    pub async fn sync_index(&self) -> Result<()> {
        self.apply_changes().await?;
        let index = self.index.clone();
        let write = tokio::spawn(async move { index.write_text().await });
        match timeout(TEXT_WRITE_WAIT, write).await {
            Ok(written) => Ok(written.map_err(anyhow::Error::from)??),
            Err(_still_writing) => Ok(()),
        }
    }

    async fn apply_changes(&self) -> Result<()> {
        let _turn = self.following.lock().await;
        loop {
            let index = self.index.clone();
            let changes = self.store.changes_after(index.sequence(), CHANGES_PER_BATCH).await?;
            let Some(sequence) = changes.last().map(|change| change.sequence) else {
                return Ok(());
            };
            let is_last = changes.len() < CHANGES_PER_BATCH;
            let (mut listed, mut gone) = (Vec::new(), Vec::new());
            for change in changes {
                let ids = if change.op == ChangeOp::Upsert { &mut listed } else { &mut gone };
                ids.push(change.agent_id);
            }
            let listings = self.store.listings(&listed).await?;
            listed.retain(|id| listings.iter().all(|listing| listing.id != *id));
            gone.append(&mut listed);
            let apply = spawn_blocking(move || index.apply(&listings, &gone, sequence));
            apply.await.map_err(anyhow::Error::from)?;
            self.applied.send_replace(sequence);
            if is_last {
                return Ok(());
            }
        }
    }

    async fn follow(&self) {
        let mut changed = self.store.changed();
        let mut trouble = Trouble::with("following the catalog's changes");
        loop {
            trouble.note(self.apply_changes().await);
            _ = timeout(POLL, changed.changed()).await;
        }
    }

    async fn keep_text(&self) {
        let mut trouble = Trouble::with("writing the text index");
        loop {
            sleep(TEXT_WRITE_PAUSE).await;
            // A node that is behind would take the newest documents in Meilisearch for obsolete.
            if self.apply_changes().await.is_ok() {
                trouble.note(self.index.write_text().await);
            }
        }
    }

    async fn keep_snapshot(&self) {
        let mut trouble = Trouble::with("saving the index");
        let mut due = Instant::now() + UNSAVED_TIME;
        loop {
            sleep(SNAPSHOT_PAUSE).await;
            let mut tolerated = self.index.count() / UNSAVED_SHARE;
            if Instant::now() >= due {
                (tolerated, due) = (0, Instant::now() + UNSAVED_TIME);
            }
            trouble.note(self.save_snapshot(tolerated).await);
        }
    }

    /// Saves the index if more than `tolerated` changes are unsaved.
    async fn save_snapshot(&self, tolerated: usize) -> anyhow::Result<()> {
        let mut saved = self.saved.lock().await;
        let index = self.index.clone();
        let sequence = index.sequence();
        if sequence - *saved > tolerated as i64 {
            spawn_blocking(move || index.save()).await??;
            *saved = sequence;
        }
        Ok(())
    }
}
