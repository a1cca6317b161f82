//! The store's connections, and the ways of using them that all queries share.

use std::sync::Arc;

use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, AnyPool, Connection};
use tokio::sync::{Mutex, watch};

use super::save_queue::SaveQueue;
use super::transaction::{WriteTransaction, Writer};
use super::{Result, Save, Saved};
use crate::model::{Event, HealthStatus};

/// The most rows in one page of a list.
pub const ROWS_PER_PAGE: i64 = 200;

/// A statement with its parameters.
pub(super) type Statement<'a> = Query<'a, Any, AnyArguments>;

/// The database. Clones share connections.
#[derive(Clone)]
pub struct Store {
    pub(super) readers: AnyPool,
    /// A reader of SQLite outside the pool, which pings a connection after every use: for a short
    /// query that doubles the thread switches.
    pub(super) dedicated_reader: Arc<Mutex<Option<AnyConnection>>>,
    pub(super) writer: Writer,
    pub(super) saves: SaveQueue,
    pub(super) catalog_id: Arc<str>,
}

impl Store {
    /// Returns a random id that is new after a restore. Whatever was derived under another is void.
    pub fn catalog_id(&self) -> &str {
        &self.catalog_id
    }

    /// Returns a watch on the newest sequence number that this node has committed.
    pub fn changed(&self) -> watch::Receiver<i64> {
        self.writer.changed.subscribe()
    }

    /// Returns a watch that changes when this node has made a subscription due.
    pub fn deliveries_due(&self) -> watch::Receiver<i64> {
        self.writer.deliveries_due.subscribe()
    }

    /// Returns how many changes of health this node has committed, by the new status.
    pub fn health_changes(&self) -> Vec<(HealthStatus, u64)> {
        self.writer.health_changes.counts()
    }

    /// Saves one change to a listing, and returns once it is durable.
    pub async fn save(&self, save: Save) -> Result<Saved> {
        self.saves.save(save).await
    }

    /// Waits until the task that commits saves has died.
    pub async fn writer_failure(&self) {
        self.saves.failure().await;
    }

    /// Closes every connection.
    pub async fn close(&self) {
        if let Some(reader) = self.dedicated_reader.lock().await.take() {
            _ = reader.close().await;
        }
        self.readers.close().await;
        self.writer.pool.close().await;
    }

    pub(super) async fn begin(&self) -> Result<WriteTransaction> {
        self.writer.begin().await
    }

    /// Runs one statement as a write of its own, and returns whether it changed a row.
    pub(super) async fn write(&self, statement: Statement<'_>) -> Result<bool> {
        self.write_with_events(statement, &[]).await
    }

    /// Runs one statement and, if it changed a row, logs the events in the same transaction.
    pub(super) async fn write_with_events(
        &self,
        statement: Statement<'_>,
        events: &[Event],
    ) -> Result<bool> {
        let mut transaction = self.begin().await?;
        let has_changed = statement.execute(transaction.db()).await?.rows_affected() > 0;
        if has_changed {
            transaction.log(events).await?;
        }
        transaction.commit().await?;
        Ok(has_changed)
    }

    /// Runs `write` if `look` finds a row, and returns what it returns. Scheduled work looks first,
    /// so that an idle node takes no lock.
    pub(super) async fn write_if_any(
        &self,
        look: Statement<'_>,
        write: Statement<'_>,
    ) -> Result<Vec<AnyRow>> {
        if !self.exists(look).await? {
            return Ok(Vec::new());
        }
        let mut transaction = self.begin().await?;
        let rows = write.fetch_all(transaction.db()).await?;
        transaction.commit().await?;
        Ok(rows)
    }

    pub(super) async fn exists(&self, select: Statement<'_>) -> Result<bool> {
        Ok(self.look_up(select).await?.is_some())
    }

    /// Reads at most one row, by a key.
    pub(super) async fn look_up(&self, select: Statement<'_>) -> Result<Option<AnyRow>> {
        Ok(match self.dedicated_reader.try_lock().as_deref_mut() {
            Ok(Some(reader)) => select.fetch_optional(reader).await,
            _ => select.fetch_optional(&self.readers).await,
        }?)
    }

    /// Reads one page of a list. The statement's last two parameters are its limit and offset.
    pub(super) async fn page<T>(
        &self,
        select: Statement<'_>,
        offset: u32,
        read: impl Fn(&AnyRow) -> Result<T>,
    ) -> Result<Vec<T>> {
        let select = select.bind(ROWS_PER_PAGE).bind(i64::from(offset));
        Ok(super::rows::readable(&select.fetch_all(&self.readers).await?, read))
    }
}
