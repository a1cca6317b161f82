//! Leases on due listings. A lease is a due time pushed ahead, so a crashed node's work comes due again.

use std::time::Duration;

use super::entries::watch_from;
use super::{Result, Store};
use crate::model::{Time, Watch};

/// How far the crawl is behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CrawlLoad {
    /// Listings past their due time that no worker has taken.
    pub overdue: i64,
    /// How long the oldest of them has waited.
    pub lag: Duration,
    pub leased: i64,
}

impl Store {
    /// Takes up to `limit` due watches, the longest overdue first.
    pub async fn lease_due(
        &self,
        node: &str,
        now: Time,
        until: Time,
        limit: usize,
    ) -> Result<Vec<Watch>> {
        let now = now.timestamp_millis();
        // An idle node takes no lock and writes nothing.
        let any_due =
            sqlx::query("SELECT due_at FROM watches WHERE due_at <= $1 LIMIT 1").bind(now);
        if any_due.fetch_optional(&self.readers).await?.is_none() {
            return Ok(Vec::new());
        }
        let sql = "UPDATE watches SET leased_by = $1, due_at = $2, revision = revision + 1 \
            WHERE listing_id IN (SELECT listing_id FROM watches WHERE due_at <= $3 ORDER BY due_at LIMIT $4) \
            RETURNING listing_id, revision, due_at, status, memory, uptime";
        let lease =
            sqlx::query(sql).bind(node).bind(until.timestamp_millis()).bind(now).bind(limit as i64);
        let mut writing = self.begin().await?;
        let rows = lease.fetch_all(writing.db()).await?;
        writing.commit().await?;
        rows.iter().map(watch_from).collect()
    }

    /// Moves the end of all this node's leases: ahead to renew them, or to now to give them up.
    pub async fn extend_leases(&self, node: &str, until: Time) -> Result<()> {
        let sql = "UPDATE watches SET due_at = $2 WHERE leased_by = $1";
        self.write(sqlx::query(sql).bind(node).bind(until.timestamp_millis())).await.map(drop)
    }

    /// Brings due times forward to `latest`, as a shorter refresh interval needs.
    pub async fn cap_due_times(&self, latest: Time) -> Result<()> {
        let sql = "UPDATE watches SET due_at = $1 WHERE due_at > $1 AND leased_by IS NULL";
        self.write(sqlx::query(sql).bind(latest.timestamp_millis())).await.map(drop)
    }

    pub async fn crawl_load(&self, now: Time) -> Result<CrawlLoad> {
        let now = now.timestamp_millis();
        let sql = "SELECT COUNT(*), COALESCE(MIN(due_at), $1), \
            (SELECT COUNT(*) FROM watches WHERE leased_by IS NOT NULL) FROM watches WHERE due_at <= $1";
        let (overdue, oldest, leased): (i64, i64, i64) =
            sqlx::query_as(sql).bind(now).fetch_one(&self.readers).await?;
        Ok(CrawlLoad { overdue, lag: Duration::from_millis((now - oldest) as u64), leased })
    }
}
