//! The queue of the URLs that sources and manifests name.

use std::time::Duration;

use sqlx::Row;
use sqlx::any::AnyRow;

use super::manifest_queries::{queries_from, queries_of};
use super::rows::{Columns, readable};
use super::transaction::WriteTransaction;
use super::{Result, Store};
use crate::model::{CLOCK_SKEW, DiscoveredUrl, Time};

/// Transactions are short, so that a long list does not keep other writers waiting.
pub(super) const URLS_PER_TRANSACTION: usize = 200;

impl Store {
    /// Queues URLs to be tried. It skips those that are listed, waiting, or were last found after
    /// `stale`, and those past the most that one site's manifests may have named. A listed one
    /// takes the manifest's representative queries.
    pub async fn add_discovered_urls(
        &self,
        urls: &[DiscoveredUrl],
        stale: Time,
        most_per_site: i64,
    ) -> Result<()> {
        for chunk in urls.chunks(URLS_PER_TRANSACTION) {
            let mut transaction = self.begin().await?;
            for found in chunk {
                transaction.queue_url(found, stale, most_per_site).await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    /// Takes due URLs, the longest waiting first, and keeps other nodes off them until `until`.
    pub async fn take_due_urls(
        &self,
        now: Time,
        until: Time,
        limit: i64,
    ) -> Result<Vec<DiscoveredUrl>> {
        let statement = |sql| sqlx::query(sql).bind(now.timestamp_millis());
        let look = statement("SELECT 1 FROM discovered_urls WHERE due_at <= $1 LIMIT 1");
        let take = statement(
            "UPDATE discovered_urls SET due_at = $2 WHERE (url, kind) IN \
             (SELECT url, kind FROM discovered_urls WHERE due_at <= $1 ORDER BY due_at LIMIT $3) \
             RETURNING *",
        );
        let take = take.bind(until.timestamp_millis()).bind(limit);
        Ok(readable(&self.write_if_any(look, take).await?, discovered_url_from))
    }

    /// Sets when a URL is tried again. With no time, it is finished.
    pub async fn reschedule_url(&self, found: &DiscoveredUrl, due_at: Option<Time>) -> Result<()> {
        let sql = "UPDATE discovered_urls SET due_at = $3 WHERE url = $1 AND kind = $2";
        let update = sqlx::query(sql).bind(found.url.as_str()).bind(found.kind.as_str());
        self.write(update.bind(due_at.map(|at| at.timestamp_millis()))).await.map(drop)
    }

    /// Makes due now the URLs that a clock which ran ahead has found or put off. A retry waits no
    /// longer than the URL's age, or than `first_wait`.
    pub async fn undo_future_retries(&self, now: Time, first_wait: Duration) -> Result<()> {
        let [now, soon] = [now, now + first_wait + CLOCK_SKEW].map(|at| at.timestamp_millis());
        let statement = |sql| sqlx::query(sql).bind(now).bind(soon);
        let look = statement(
            "SELECT 1 FROM discovered_urls WHERE due_at > $2 AND due_at - $2 > $1 - found_at LIMIT 1",
        );
        let undo = statement(
            "UPDATE discovered_urls SET due_at = $1, found_at = $1 \
             WHERE due_at > $2 AND due_at - $2 > $1 - found_at",
        );
        self.write_if_any(look, undo).await.map(drop)
    }

    /// Deletes finished URLs that were found before a time, unless a block keeps them out.
    pub async fn forget_urls(&self, found_before: Time) -> Result<()> {
        let statement = |sql| sqlx::query(sql).bind(found_before.timestamp_millis());
        let look = statement(
            "SELECT 1 FROM discovered_urls WHERE due_at IS NULL AND blocked = 0 AND found_at < $1 LIMIT 1",
        );
        let delete = statement(
            "DELETE FROM discovered_urls WHERE due_at IS NULL AND blocked = 0 AND found_at < $1",
        );
        self.write_if_any(look, delete).await.map(drop)
    }
}

impl WriteTransaction {
    pub(super) async fn queue_url(
        &mut self,
        found: &DiscoveredUrl,
        stale: Time,
        most_per_site: i64,
    ) -> Result<()> {
        let sql = "INSERT INTO discovered_urls (url, kind, internal, scope, due_at, found_at, found_on, \
            representative_queries) \
            SELECT $1, $2, $3, $4, $5, $5, $7, $9 WHERE NOT EXISTS (SELECT 1 FROM listings WHERE card_url = $1) \
            AND NOT EXISTS (SELECT 1 FROM watches WHERE redirected_from = $1) \
            AND (SELECT COUNT(*) FROM discovered_urls WHERE found_on = $7) < $8 \
            ON CONFLICT (url, kind) DO UPDATE SET internal = $3, scope = $4, due_at = $5, found_at = $5, \
            representative_queries = $9 \
            WHERE discovered_urls.due_at IS NULL AND discovered_urls.found_at <= $6";
        sqlx::query(sql)
            .bind(found.url.as_str())
            .bind(found.kind.as_str())
            .bind(i64::from(found.internal))
            .bind(found.scope.map(|scope| scope.as_str()))
            .bind(found.found_at.timestamp_millis())
            .bind(stale.timestamp_millis())
            .bind(found.found_on.as_deref())
            .bind(most_per_site)
            .bind(queries_of(found))
            .execute(self.db())
            .await?;
        self.keep_representative_queries(found).await
    }
}

fn discovered_url_from(row: &AnyRow) -> Result<DiscoveredUrl> {
    Ok(DiscoveredUrl {
        url: row.parsed("url")?,
        kind: row.parsed("kind")?,
        internal: row.flag("internal")?,
        found_on: row.try_get("found_on")?,
        scope: row.try_get::<Option<&str>, _>("scope")?.and_then(|scope| scope.parse().ok()),
        found_at: row.time("found_at")?,
        representative_queries: queries_from(row),
    })
}
