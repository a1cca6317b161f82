//! Write transactions, of which one runs at a time across all nodes.

use sqlx::{Any, AnyConnection, AnyPool, Transaction};
use tokio::sync::watch;

use super::Result;

/// The connection through which this node writes.
#[derive(Clone)]
pub(super) struct Writer {
    /// One connection, so that this node's writers queue fairly and not in SQLite's busy loop.
    pub pool: AnyPool,
    pub changed: watch::Sender<i64>,
}

impl Writer {
    /// Starts a transaction, and waits for the catalog's lock.
    pub async fn begin(&self) -> Result<WriteTransaction> {
        let mut transaction = self.pool.begin().await?;
        let lock =
            "UPDATE catalog SET last_sequence = last_sequence RETURNING last_sequence, last_event";
        let first: (i64, i64) = sqlx::query_as(lock).fetch_one(&mut *transaction).await?;
        let (changed, (last_sequence, last_event)) = (self.changed.clone(), first);
        Ok(WriteTransaction { transaction, first, last_sequence, last_event, changed })
    }
}

/// A transaction that holds the catalog's lock. It never spans a network call.
pub(super) struct WriteTransaction {
    transaction: Transaction<'static, Any>,
    /// The two counters below, as they were at the start.
    first: (i64, i64),
    pub last_sequence: i64,
    pub last_event: i64,
    changed: watch::Sender<i64>,
}

impl WriteTransaction {
    /// Returns the connection to run statements on.
    pub fn db(&mut self) -> &mut AnyConnection {
        &mut self.transaction
    }

    /// Commits, and wakes this node's followers of the change feed.
    pub async fn commit(mut self) -> Result<()> {
        let (sequence, event) = (self.last_sequence, self.last_event);
        if (sequence, event) != self.first {
            let advance = sqlx::query("UPDATE catalog SET last_sequence = $1, last_event = $2");
            advance.bind(sequence).bind(event).execute(self.db()).await?;
        }
        self.transaction.commit().await?;
        if sequence != self.first.0 {
            // The connection is free again, so a later commit may have got here first.
            self.changed.send_modify(|newest| *newest = sequence.max(*newest));
        }
        Ok(())
    }
}
