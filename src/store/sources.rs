//! Sources of URLs, and the leads that they give.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::rows::Columns;
use super::{Result, Store};
use crate::model::{DiscoveredUrl, Source, Time};

impl Store {
    /// Adding a known URL makes it due now.
    pub async fn add_source(&self, id: &str, url: &str) -> Result<()> {
        let sql = "INSERT INTO sources (id, url, due_at) VALUES ($1, $2, 0) \
            ON CONFLICT (id) DO UPDATE SET due_at = 0";
        self.write(sqlx::query(sql).bind(id).bind(url)).await.map(drop)
    }

    pub async fn remove_source(&self, id: &str) -> Result<bool> {
        Ok(self.write(sqlx::query("DELETE FROM sources WHERE id = $1").bind(id)).await? == 1)
    }

    pub async fn sources(&self) -> Result<Vec<Source>> {
        let rows =
            sqlx::query("SELECT * FROM sources ORDER BY url").fetch_all(&self.readers).await?;
        rows.iter().map(source_from).collect()
    }

    pub async fn take_due_sources(&self, now: Time, next: Time, limit: i64) -> Result<Vec<Source>> {
        let due = "SELECT id FROM sources WHERE due_at <= $1 LIMIT $2";
        let take = "UPDATE sources SET due_at = $3 WHERE id IN";
        let bounds = [now.timestamp_millis(), limit, next.timestamp_millis()];
        self.take_due(due, take, bounds).await?.iter().map(source_from).collect()
    }

    pub async fn finish_source(&self, source: &Source) -> Result<()> {
        let sql = "UPDATE sources SET cursor = $2, crawled_at = $3, outcome = $4 WHERE id = $1";
        let update = sqlx::query(sql).bind(&source.id).bind(source.cursor.as_deref());
        let update = update.bind(source.crawled_at.map(|at| at.timestamp_millis()));
        self.write(update.bind(source.outcome.as_deref())).await.map(drop)
    }

    /// Skips URLs that are listed, waiting, or were last found after `stale`.
    pub async fn add_leads(&self, leads: &[DiscoveredUrl], stale: Time) -> Result<()> {
        let sql = "INSERT INTO leads (url, kind, internal, scope, due_at, found_at) \
            SELECT $1, $2, $3, $4, $5, $5 WHERE NOT EXISTS (SELECT 1 FROM listings WHERE card_url = $1) \
            ON CONFLICT (url, kind) DO UPDATE SET internal = $3, scope = $4, due_at = $5, found_at = $5 \
            WHERE leads.due_at IS NULL AND leads.found_at <= $6";
        // Short transactions, so that a long list does not keep other writers waiting.
        for chunk in leads.chunks(200) {
            let mut writing = self.begin().await?;
            for lead in chunk {
                let insert = sqlx::query(sql).bind(lead.url.as_str()).bind(lead.kind.as_str());
                let insert = insert
                    .bind(i64::from(lead.internal))
                    .bind(lead.scope.map(|scope| scope.as_str()));
                insert
                    .bind(lead.found_at.timestamp_millis())
                    .bind(stale.timestamp_millis())
                    .execute(writing.db())
                    .await?;
            }
            writing.commit().await?;
        }
        Ok(())
    }

    pub async fn take_due_leads(
        &self,
        now: Time,
        until: Time,
        limit: i64,
    ) -> Result<Vec<DiscoveredUrl>> {
        let due = "SELECT url, kind FROM leads WHERE due_at <= $1 ORDER BY due_at LIMIT $2";
        let take = "UPDATE leads SET due_at = $3 WHERE (url, kind) IN";
        let bounds = [now.timestamp_millis(), limit, until.timestamp_millis()];
        self.take_due(due, take, bounds).await?.iter().map(lead_from).collect()
    }

    /// With no time, the lead is finished.
    pub async fn reschedule_lead(&self, lead: &DiscoveredUrl, due_at: Option<Time>) -> Result<()> {
        let update = sqlx::query("UPDATE leads SET due_at = $3 WHERE url = $1 AND kind = $2");
        let update = update.bind(lead.url.as_str()).bind(lead.kind.as_str());
        self.write(update.bind(due_at.map(|at| at.timestamp_millis()))).await.map(drop)
    }

    pub async fn forget_leads(&self, found_before: Time) -> Result<()> {
        self.delete_any("leads WHERE due_at IS NULL AND found_at < $1", found_before).await
    }
}

fn source_from(row: &AnyRow) -> Result<Source> {
    Ok(Source {
        id: row.try_get("id")?,
        url: row.try_get("url")?,
        cursor: row.try_get("cursor")?,
        crawled_at: row.optional_time("crawled_at")?,
        outcome: row.try_get("outcome")?,
    })
}

fn lead_from(row: &AnyRow) -> Result<DiscoveredUrl> {
    Ok(DiscoveredUrl {
        url: row.parsed("url")?,
        kind: row.parsed("kind")?,
        internal: row.flag("internal")?,
        scope: row.try_get::<Option<&str>, _>("scope")?.and_then(|scope| scope.parse().ok()),
        found_at: row.time("found_at")?,
    })
}
