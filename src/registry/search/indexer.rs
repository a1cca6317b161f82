//! Keeping the index current. Changes reach its memory first, and its snapshot follows.
//!
//! Following the change rows is apart from indexing cards, and never waits for a backlog: it applies
//! each removal at once, and only queues the rest.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::backlog::Backlog;
use super::blocking::with_index;
use super::progress::Progress;
use super::queries::Search;
use crate::index::{AnalysedDocument, Index};
use crate::model::search::{SearchDocument, listing_id_of};
use crate::registry::{Error, Result};
use crate::store::{IndexChange, Store, VectorRow};

const CHANGES_PER_READ: usize = 1000;
/// A connection to a database that has become unreachable may never fail by itself.
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// A snapshot is written when a restart would otherwise replay this share of the agents, or when
/// any change is as old as [`UNSAVED_TIME`].
const UNSAVED_SHARE: f64 = 1.0 / 16.0;
const UNSAVED_TIME: Duration = Duration::from_secs(600);

/// The service that writes the index. Each public step returns whether it has more to do at once.
pub struct Indexer {
    store: Store,
    index: Arc<Index>,
    /// Held across each insert and removal, so that a card read before a removal cannot undo it.
    backlog: Mutex<Backlog>,
    progress: watch::Sender<Progress>,
    queued: watch::Sender<i64>,
    inserted: watch::Sender<i64>,
    may_have_unlisted_vectors: AtomicBool,
    snapshot_due: Mutex<Instant>,
    /// The next try then waits until one is due, as each may fill the disk for a moment.
    has_save_failed: AtomicBool,
}

impl Indexer {
    /// Makes the writer of the index that `search` reads.
    pub fn new(search: &Search) -> Self {
        Self {
            store: search.store.clone(),
            index: search.index.clone(),
            backlog: Mutex::default(),
            progress: search.progress.clone(),
            queued: watch::Sender::default(),
            inserted: watch::Sender::default(),
            may_have_unlisted_vectors: AtomicBool::new(true),
            snapshot_due: Mutex::new(Instant::now() + UNSAVED_TIME),
            has_save_failed: AtomicBool::new(false),
        }
    }

    /// Returns a signal that changes when this node commits a change.
    pub fn on_commit(&self) -> watch::Receiver<i64> {
        self.store.changed()
    }

    /// Returns a signal that changes when listings are queued.
    pub fn on_queued(&self) -> watch::Receiver<i64> {
        self.queued.subscribe()
    }

    /// Returns a signal that changes when agents are added or replaced.
    pub fn on_insert(&self) -> watch::Receiver<i64> {
        self.inserted.subscribe()
    }

    /// Reads the next change rows, applies their removals and queues the rest.
    pub async fn follow_changes(self: Arc<Self>) -> Result<bool> {
        let (began, followed) = (Instant::now(), self.progress.borrow().followed);
        let read = timeout(READ_TIMEOUT, self.store.index_changes(followed, CHANGES_PER_READ));
        let changes = match read.await {
            Ok(changes) => changes.map_err(Error::from),
            Err(_) => Err(Error::Unavailable("The database does not answer.".to_owned())),
        };
        let changes =
            changes.inspect_err(|_| self.progress.send_modify(|it| it.is_failing = true))?;
        let has_more = changes.len() == CHANGES_PER_READ;
        if let Some(last) = changes.last().map(|change| change.sequence) {
            let (indexer, concealed) =
                (self.clone(), self.store.concealed_ids(followed, last).await?);
            with_index(&self.index, move |_| indexer.enqueue(&concealed, changes, last)).await;
            self.queued.send_replace(last);
        }
        self.progress.send_modify(|progress| {
            progress.is_failing = false;
            progress.current_at = if has_more { progress.current_at } else { Some(began) };
        });
        Ok(has_more)
    }

    fn enqueue(&self, concealed: &[String], changes: Vec<IndexChange>, last: i64) {
        let mut backlog = self.backlog.lock();
        // Those who may no longer see a listing must not find it while its change waits in the backlog.
        for id in concealed {
            backlog.cancel(id);
            self.index.remove(id);
        }
        for IndexChange { id, sequence, listed } in changes {
            if let Some((site, bytes)) = listed {
                backlog.push(id, sequence, site, bytes);
            } else {
                backlog.cancel(&id);
                self.index.remove(&id);
                self.may_have_unlisted_vectors.store(true, Ordering::Relaxed);
            }
        }
        self.publish(&backlog, |progress| progress.followed = last);
    }

    /// Indexes the next batch of the queued listings.
    pub async fn index_batch(self: Arc<Self>) -> Result<bool> {
        let indexer = self.clone();
        let batch = with_index(&self.index, move |_| indexer.backlog.lock().next_batch()).await;
        if batch.is_empty() {
            return Ok(false);
        }
        let ids: Vec<String> = batch.iter().map(|(id, _)| id.clone()).collect();
        let documents = self.store.search_documents(&ids).await?;
        // When the index is being rebuilt, the database has the vectors already.
        let vectors = match self.index.embedder.wanted().is_some() {
            true => {
                self.store
                    .vectors(&Vec::from_iter(documents.iter().map(|it| it.id.clone())))
                    .await?
            }
            false => Vec::new(),
        };
        let index = self.index.clone();
        Ok(with_index(&index, move |_| self.apply(&batch, &documents, vectors)).await)
    }

    fn apply(
        &self,
        batch: &[(String, i64)],
        documents: &[SearchDocument],
        vectors: Vec<VectorRow>,
    ) -> bool {
        let mut last_insert = 0;
        for (id, sequence) in batch {
            let own = Vec::from_iter(documents.iter().filter(|it| listing_id_of(&it.id) == id));
            let changed = own.iter().copied().filter(|it| !self.index.refresh(it));
            let analysed = Vec::from_iter(changed.map(AnalysedDocument::of));
            let mut backlog = self.backlog.lock();
            match backlog.finish(id, *sequence) {
                true if own.is_empty() => self.index.remove(id),
                true if !analysed.is_empty() => {
                    self.index.insert(analysed);
                    last_insert = last_insert.max(*sequence);
                }
                _ => {}
            }
        }
        self.index.restore(vectors);
        let backlog = self.backlog.lock();
        self.publish(&backlog, |it| it.last_insert = it.last_insert.max(last_insert));
        if last_insert > 0 {
            self.inserted.send_replace(last_insert);
        }
        backlog.count() > 0
    }

    /// Tells readers how far the index is. The caller holds the backlog's lock.
    fn publish(&self, backlog: &Backlog, change: impl FnOnce(&mut Progress)) {
        self.progress.send_modify(|progress| {
            change(progress);
            progress.indexed = backlog.oldest().map_or(progress.followed, |oldest| oldest - 1);
            progress.queued = backlog.count();
        });
        let indexed = self.progress.borrow().indexed;
        self.index.set_sequence(indexed);
    }

    /// Saves the snapshot that makes the next start quick, if enough has changed. It panics, which
    /// ends the node, if the snapshot in use is damaged.
    pub async fn save_snapshot(self: Arc<Self>) -> Result<bool> {
        let is_damaged = with_index(&self.index, Index::is_damaged).await;
        assert!(!is_damaged, "the index's snapshot is damaged; the next start rebuilds the index");
        let (now, mut tolerated) = (Instant::now(), UNSAVED_SHARE);
        if now >= *self.snapshot_due.lock() {
            (tolerated, *self.snapshot_due.lock()) = (0.0, now + UNSAVED_TIME);
        } else if self.has_save_failed.load(Ordering::Relaxed) {
            return Ok(false);
        }
        let saved = with_index(&self.index, move |index| index.save(tolerated)).await;
        self.has_save_failed.store(saved.is_err(), Ordering::Relaxed);
        Ok(saved.map(|()| false)?)
    }

    /// Deletes stored vectors of listings that have left, if any may have since the last time.
    pub async fn collect_vectors(self: Arc<Self>) -> Result<bool> {
        if !self.may_have_unlisted_vectors.swap(false, Ordering::Relaxed) {
            return Ok(false);
        }
        let found = self.store.delete_unlisted_vectors().await;
        self.may_have_unlisted_vectors.fetch_or(!matches!(found, Ok(false)), Ordering::Relaxed);
        Ok(found?)
    }
}
