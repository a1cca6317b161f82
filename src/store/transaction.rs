//! Write transactions, of which one runs at a time across all nodes.

use sqlx::{Any, AnyConnection, AnyPool, Transaction};
use tokio::sync::watch;

use super::Result;
use super::health_changes::HealthChanges;
use crate::model::HealthStatus;

/// The connection through which this node writes.
#[derive(Clone)]
pub(super) struct Writer {
    /// One connection, so that this node's writers queue fairly and not in SQLite's busy loop.
    pub pool: AnyPool,
    pub changed: watch::Sender<i64>,
    /// Rises whenever this node makes a subscription due.
    pub deliveries_due: watch::Sender<i64>,
    pub health_changes: HealthChanges,
}

impl Writer {
    /// Makes a writer on a pool of one connection.
    pub fn new(pool: AnyPool) -> Self {
        let (changed, deliveries_due, health_changes) = Default::default();
        Self { pool, changed, deliveries_due, health_changes }
    }

    /// Starts a transaction, and waits for the catalog's lock.
    pub async fn begin(&self) -> Result<WriteTransaction> {
        let mut transaction = self.pool.begin().await?;
        let lock =
            "UPDATE catalog SET last_sequence = last_sequence RETURNING last_sequence, last_event";
        let first: (i64, i64) = sqlx::query_as(lock).fetch_one(&mut *transaction).await?;
        Ok(WriteTransaction {
            transaction,
            first,
            last_sequence: first.0,
            last_event: first.1,
            has_deliveries: false,
            health_changes: Vec::new(),
            writer: self.clone(),
        })
    }
}

/// A transaction that holds the catalog's lock. It never spans a network call.
pub(super) struct WriteTransaction {
    transaction: Transaction<'static, Any>,
    /// The two counters below, as they were at the start.
    first: (i64, i64),
    pub last_sequence: i64,
    pub last_event: i64,
    /// It has made some subscription due.
    pub has_deliveries: bool,
    /// The listing, and its health before and after. They are reported once they are committed.
    pub health_changes: Vec<(String, HealthStatus, HealthStatus)>,
    writer: Writer,
}

impl WriteTransaction {
    /// Returns the number of the last event that was committed before this transaction.
    pub fn last_earlier_event(&self) -> i64 {
        self.first.1
    }

    /// Returns the connection to run statements on.
    pub fn db(&mut self) -> &mut AnyConnection {
        &mut self.transaction
    }

    /// Commits, and wakes this node's followers of the change feed and its deliveries.
    pub async fn commit(mut self) -> Result<()> {
        let (sequence, event) = (self.last_sequence, self.last_event);
        if (sequence, event) != self.first {
            let advance = sqlx::query("UPDATE catalog SET last_sequence = $1, last_event = $2");
            advance.bind(sequence).bind(event).execute(self.db()).await?;
        }
        if event != self.first.1 {
            self.wake_subscriptions().await?;
        }
        self.transaction.commit().await?;
        if sequence != self.first.0 {
            // The connection is free again, so a later commit may have got here first.
            self.writer.changed.send_modify(|newest| *newest = sequence.max(*newest));
        }
        if self.has_deliveries {
            self.writer.deliveries_due.send_modify(|count| *count += 1);
        }
        for (id, from, to) in self.health_changes {
            self.writer.health_changes.report(&id, from, to);
        }
        Ok(())
    }
}
