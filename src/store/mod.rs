//! All SQL. One set of queries runs on SQLite and PostgreSQL.
//!
//! Reads use `self.readers`, or [`Store::look_up`] for one row. Writes go through
//! [`Store::begin`], which admits one writer at a time across all nodes; entries are saved through
//! a queue that commits many at once.
//!
//! SQLite plans a statement again at every call if a bare parameter is its limit, or a key in a
//! join. The casts in frequent queries prevent that.

mod access;
mod audit;
mod backup;
mod changes;
mod connect;
mod entries;
mod error;
mod indexing;
mod leases;
mod listings;
mod moderation;
mod owners;
mod rows;
mod save;
mod settings;
mod sources;
mod vectors;

use std::sync::Arc;

pub use error::StoreError;
pub use indexing::{DOCUMENTS_PER_QUERY, IndexChange};
pub use save::{Save, Saved};
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AnyConnection, AnyPool, Connection, Transaction};
use tokio::sync::{Mutex, mpsc, watch};

type Result<T> = std::result::Result<T, StoreError>;

/// Clones share connections.
#[derive(Clone)]
pub struct Store {
    readers: AnyPool,
    /// A reader of SQLite outside the pool, which pings a connection after every use: for a short
    /// query that doubles the thread switches.
    standing_reader: Arc<Mutex<Option<AnyConnection>>>,
    writer: Writer,
    saves: mpsc::Sender<save::Queued>,
    catalog_id: Arc<str>,
}

impl Store {
    /// Random, and new after a restore: whatever was derived under another id is void.
    pub fn catalog_id(&self) -> &str {
        &self.catalog_id
    }

    /// Holds the newest sequence number committed by this node.
    pub fn changed(&self) -> watch::Receiver<i64> {
        self.writer.changed.subscribe()
    }

    pub async fn close(&self) {
        if let Some(reader) = self.standing_reader.lock().await.take() {
            _ = reader.close().await;
        }
        self.readers.close().await;
        self.writer.pool.close().await;
    }

    async fn begin(&self) -> Result<Writing> {
        self.writer.begin().await
    }

    /// Runs one statement as a write of its own, and counts the rows that it affected.
    async fn write(&self, statement: Query<'_, Any, AnyArguments>) -> Result<u64> {
        let mut writing = self.begin().await?;
        let affected = statement.execute(writing.db()).await?.rows_affected();
        writing.commit().await?;
        Ok(affected)
    }

    async fn exists(&self, select: Query<'_, Any, AnyArguments>) -> Result<bool> {
        Ok(self.look_up(select).await?.is_some())
    }

    /// Reads at most one row, by a key.
    async fn look_up(&self, select: Query<'_, Any, AnyArguments>) -> Result<Option<AnyRow>> {
        Ok(match self.standing_reader.try_lock().as_deref_mut() {
            Ok(Some(reader)) => select.fetch_optional(reader).await,
            _ => select.fetch_optional(&self.readers).await,
        }?)
    }
}

#[derive(Clone)]
struct Writer {
    /// One connection, so that this node's writers queue fairly and not in SQLite's busy loop.
    pool: AnyPool,
    changed: watch::Sender<i64>,
}

impl Writer {
    async fn begin(&self) -> Result<Writing> {
        let mut transaction = self.pool.begin().await?;
        let lock = "UPDATE catalog SET last_sequence = last_sequence RETURNING last_sequence";
        let first_sequence = sqlx::query_scalar(lock).fetch_one(&mut *transaction).await?;
        let changed = self.changed.clone();
        Ok(Writing { transaction, first_sequence, last_sequence: first_sequence, changed })
    }
}

/// A write transaction that holds the catalog's lock. It never spans a network call.
struct Writing {
    transaction: Transaction<'static, Any>,
    first_sequence: i64,
    last_sequence: i64,
    changed: watch::Sender<i64>,
}

impl Writing {
    fn db(&mut self) -> &mut AnyConnection {
        &mut self.transaction
    }

    async fn commit(mut self) -> Result<()> {
        let (sequence, has_changes) =
            (self.last_sequence, self.last_sequence != self.first_sequence);
        if has_changes {
            let advance = sqlx::query("UPDATE catalog SET last_sequence = $1").bind(sequence);
            advance.execute(self.db()).await?;
        }
        self.transaction.commit().await?;
        if has_changes {
            self.changed.send_replace(sequence);
        }
        Ok(())
    }
}
