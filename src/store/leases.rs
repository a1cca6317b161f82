//! Leases on due listings. A lease is a due time pushed ahead, so a crashed node's work comes due again.

use std::time::Duration;

use sqlx::Row;

use super::stored::crawl_state_from;
use super::{Result, Store};
use crate::model::{CLOCK_SKEW, CrawlLoad, CrawlState, Time, Visibility};

impl Store {
    /// Leases up to `limit` due listings to a node, the longest overdue first.
    pub async fn lease_due(
        &self,
        node: u64,
        now: Time,
        until: Time,
        limit: usize,
    ) -> Result<Vec<CrawlState>> {
        let now = now.timestamp_millis();
        let look = sqlx::query("SELECT 1 FROM watches WHERE due_at <= $1 LIMIT 1").bind(now);
        let sql = "UPDATE watches \
            SET due_at = $3, leased_by = $4, scheduled_at = $1, revision = revision + 1 \
            WHERE listing_id IN \
            (SELECT listing_id FROM watches WHERE due_at <= $1 ORDER BY due_at LIMIT $2) RETURNING *";
        let lease = sqlx::query(sql).bind(now).bind(limit as i64).bind(until.timestamp_millis());
        let mut leased = Vec::new();
        for row in self.write_if_any(look, lease.bind(format!("{node:x}"))).await? {
            match crawl_state_from(&row) {
                Ok(crawl) => leased.push(crawl),
                Err(_) => leased.extend(self.rebuild(row.try_get("listing_id")?, until).await?),
            }
        }
        Ok(leased)
    }

    /// Rebuilds a damaged crawl state from its record. If that is damaged too, it waits an hour.
    async fn rebuild(&self, id: &str, until: Time) -> Result<Option<CrawlState>> {
        const RETRY_DELAY: Duration = Duration::from_secs(3600);
        match self.stored_listing(&Visibility::Everything, id).await {
            Ok(stored) => Ok(stored.ok().map(|stored| stored.crawl)),
            Err(error) if error.is_unavailable() => Err(error),
            Err(error) => {
                tracing::error!(id, "a damaged listing is not crawled: {error}");
                let sql = "UPDATE watches SET leased_by = NULL, due_at = $2, postponed_from = NULL \
                    WHERE listing_id = $1";
                self.write(
                    sqlx::query(sql).bind(id).bind((until + RETRY_DELAY).timestamp_millis()),
                )
                .await?;
                Ok(None)
            }
        }
    }

    /// Moves the end of all of a node's leases: ahead to renew them, or to now to give them up.
    pub async fn extend_leases(&self, node: u64, now: Time, until: Time) -> Result<()> {
        let sql = "UPDATE watches SET due_at = $2, scheduled_at = $3 WHERE leased_by = $1";
        let update = sqlx::query(sql).bind(format!("{node:x}")).bind(until.timestamp_millis());
        self.write(update.bind(now.timestamp_millis())).await.map(drop)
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

    /// Makes due now whatever a clock that ran ahead has scheduled, and returns how many listings
    /// that is. A wait up to `usual` does no harm, and none is ever longer than `longest`.
    pub async fn undo_future_due_times(
        &self,
        now: Time,
        usual: Duration,
        longest: Duration,
    ) -> Result<usize> {
        let [now, usual, skewed, longest] =
            [Duration::ZERO, usual, CLOCK_SKEW, longest + CLOCK_SKEW]
                .map(|ahead| (now + ahead).timestamp_millis());
        let statement = |sql| sqlx::query(sql).bind(usual).bind(skewed).bind(longest);
        let look = statement(
            "SELECT 1 FROM watches WHERE due_at > $1 AND (scheduled_at > $2 OR due_at > $3) LIMIT 1",
        );
        let undo = statement(
            "UPDATE watches SET due_at = $4, scheduled_at = $4, postponed_from = NULL, \
             leased_by = NULL, revision = revision + 1 \
             WHERE due_at > $1 AND (scheduled_at > $2 OR due_at > $3) RETURNING revision",
        );
        Ok(self.write_if_any(look, undo.bind(now)).await?.len())
    }

    /// Measures how far the crawl is behind. A fetch that was put off counts from when it was due.
    pub async fn crawl_load(&self, now: Time) -> Result<CrawlLoad> {
        let now = now.timestamp_millis();
        let sql = "SELECT COUNT(*), COALESCE(MIN(since), $1), \
            (SELECT COUNT(*) FROM watches WHERE leased_by IS NOT NULL), \
            (SELECT COUNT(*) FROM discovered_urls WHERE due_at IS NOT NULL) \
            FROM (SELECT due_at AS since FROM watches WHERE due_at <= $1 AND postponed_from IS NULL \
            UNION ALL SELECT postponed_from FROM watches WHERE postponed_from <= $1) AS overdue";
        let (overdue, oldest, leased, discovered_urls): (i64, i64, i64, i64) =
            sqlx::query_as(sql).bind(now).fetch_one(&self.readers).await?;
        let lag_seconds = (now - oldest) as f64 / 1000.0;
        Ok(CrawlLoad { overdue, lag_seconds, leased, discovered_urls })
    }
}
