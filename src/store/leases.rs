//! Leases on due listings. A lease is a due time pushed ahead, so a crashed node's work comes due again.
//! Scheduled writes look first, so that an idle node takes no lock and writes nothing.

use sqlx::AssertSqlSafe;
use sqlx::any::AnyRow;

use super::entries::watch_from;
use super::{Result, Store};
use crate::model::{CrawlLoad, CrawlState, Time};

impl Store {
    /// Takes up to `limit` due watches, the longest overdue first.
    pub async fn lease_due(
        &self,
        node: u64,
        now: Time,
        until: Time,
        limit: usize,
    ) -> Result<Vec<CrawlState>> {
        let due = "SELECT listing_id FROM watches WHERE due_at <= $1 ORDER BY due_at LIMIT $2";
        let take = format!(
            "UPDATE watches SET due_at = $3, leased_by = '{node:x}', revision = revision + 1 WHERE listing_id IN"
        );
        let bounds = [now.timestamp_millis(), limit as i64, until.timestamp_millis()];
        self.take_due(due, &take, bounds).await?.iter().map(watch_from).collect()
    }

    /// Runs `take` on the rows that `due` selects, and returns them. `$1` is the time by which a
    /// row is due, `$2` how many to take, and `$3` the time to mark them with.
    pub(super) async fn take_due(
        &self,
        due: &'static str,
        take: &str,
        [by, limit, mark]: [i64; 3],
    ) -> Result<Vec<AnyRow>> {
        if !self.exists(sqlx::query(due).bind(by).bind(1_i64)).await? {
            return Ok(Vec::new());
        }
        let update = sqlx::query(AssertSqlSafe(format!("{take} ({due}) RETURNING *")));
        let mut writing = self.begin().await?;
        let rows = update.bind(by).bind(limit).bind(mark).fetch_all(writing.db()).await?;
        writing.commit().await?;
        Ok(rows)
    }

    /// `rows` is a table and a condition, in which `$1` is `time`.
    pub(super) async fn delete_any(&self, rows: &'static str, time: Time) -> Result<()> {
        let statement = |sql| sqlx::query(AssertSqlSafe(sql)).bind(time.timestamp_millis());
        if self.exists(statement(format!("SELECT 1 FROM {rows} LIMIT 1"))).await? {
            self.write(statement(format!("DELETE FROM {rows}"))).await?;
        }
        Ok(())
    }

    /// Moves the end of all this node's leases: ahead to renew them, or to now to give them up.
    pub async fn extend_leases(&self, node: u64, until: Time) -> Result<()> {
        let sql = "UPDATE watches SET due_at = $2 WHERE leased_by = $1";
        self.write(sqlx::query(sql).bind(format!("{node:x}")).bind(until.timestamp_millis()))
            .await
            .map(drop)
    }

    /// Stops renewing one lease, if nothing else has ended it.
    pub async fn abandon_lease(&self, id: &str, revision: i64) -> Result<()> {
        let sql = "UPDATE watches SET leased_by = NULL WHERE listing_id = $1 AND revision = $2";
        self.write(sqlx::query(sql).bind(id).bind(revision)).await.map(drop)
    }

    /// Brings due times forward to `latest`, as a shorter refresh interval needs.
    pub async fn cap_due_times(&self, latest: Time) -> Result<()> {
        let sql = "UPDATE watches SET due_at = $1 WHERE due_at > $1 AND leased_by IS NULL";
        self.write(sqlx::query(sql).bind(latest.timestamp_millis())).await.map(drop)
    }

    pub async fn crawl_load(&self, now: Time) -> Result<CrawlLoad> {
        let now = now.timestamp_millis();
        let sql = "SELECT COUNT(*), COALESCE(MIN(due_at), $1), \
            (SELECT COUNT(*) FROM watches WHERE leased_by IS NOT NULL), \
            (SELECT COUNT(*) FROM leads WHERE due_at IS NOT NULL) FROM watches WHERE due_at <= $1";
        let (overdue, oldest, leased, leads): (i64, i64, i64, i64) =
            sqlx::query_as(sql).bind(now).fetch_one(&self.readers).await?;
        Ok(CrawlLoad { overdue, lag_seconds: (now - oldest) as f64 / 1000.0, leased, leads })
    }
}
