//! The operator's sources.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::rows::{Columns, readable};
use super::{Result, Store};
use crate::model::{CLOCK_SKEW, Event, Source, Time, UrlCounts};

/// Selects sources, each with how many of its URLs have each outcome.
macro_rules! select_sources {
    ($rest:literal) => {
        concat!(
            "SELECT sources.*, \
             (SELECT COUNT(*) FROM source_urls WHERE source_id = id AND source_urls.outcome = 'found') AS found_urls, \
             (SELECT COUNT(*) FROM source_urls WHERE source_id = id AND source_urls.outcome = 'failed') AS failed_urls, \
             (SELECT COUNT(*) FROM source_urls WHERE source_id = id AND source_urls.outcome = 'waiting') AS waiting_urls \
             FROM sources ",
            $rest
        )
    };
}

impl Store {
    /// Adds the source whose id is the event's subject. A known one becomes due now.
    pub async fn add_source(&self, url: &str, event: Event) -> Result<()> {
        let sql = "INSERT INTO sources (id, url, due_at) VALUES ($1, $2, 0) \
            ON CONFLICT (id) DO UPDATE SET due_at = 0";
        let insert = sqlx::query(sql).bind(&event.subject).bind(url);
        self.write_with_events(insert, &[event]).await.map(drop)
    }

    /// Removes the source that is the event's subject. Returns false if there is none.
    pub async fn remove_source(&self, event: Event) -> Result<bool> {
        let delete = sqlx::query("DELETE FROM sources WHERE id = $1").bind(&event.subject);
        self.write_with_events(delete, &[event]).await
    }

    /// Returns a page of sources, by URL.
    pub async fn sources(&self, offset: u32) -> Result<Vec<Source>> {
        let select = sqlx::query(select_sources!("ORDER BY url LIMIT $1 OFFSET $2"));
        self.page(select, offset, counted_source_from).await
    }

    /// Returns one source.
    pub async fn source(&self, id: &str) -> Result<Option<Source>> {
        let select = sqlx::query(select_sources!("WHERE id = $1")).bind(id);
        select.fetch_optional(&self.readers).await?.as_ref().map(counted_source_from).transpose()
    }

    /// Counts the sources that could not be read, or that name a URL which failed.
    pub async fn failing_source_count(&self) -> Result<i64> {
        let sql = "SELECT COUNT(*) FROM sources WHERE failed = 1 OR EXISTS \
            (SELECT 1 FROM source_urls WHERE source_id = id AND source_urls.outcome = 'failed')";
        Ok(sqlx::query_scalar(sql).fetch_one(&self.readers).await?)
    }

    /// Takes due sources, and makes them due again at `next`. One that is due later than that was
    /// scheduled by a wrong clock or a longer interval, and is taken too.
    pub async fn take_due_sources(&self, now: Time, next: Time, limit: i64) -> Result<Vec<Source>> {
        let [now, latest, next] = [now, next + CLOCK_SKEW, next].map(|at| at.timestamp_millis());
        let statement = |sql| sqlx::query(sql).bind(now).bind(latest);
        let look = statement("SELECT 1 FROM sources WHERE due_at <= $1 OR due_at > $2 LIMIT 1");
        let take = statement(
            "UPDATE sources SET due_at = $3 WHERE id IN \
             (SELECT id FROM sources WHERE due_at <= $1 OR due_at > $2 LIMIT $4) RETURNING *",
        );
        Ok(readable(&self.write_if_any(look, take.bind(next).bind(limit)).await?, source_from))
    }

    /// Sets when a source is next crawled.
    pub async fn reschedule_source(&self, id: &str, due_at: Time) -> Result<()> {
        let update = sqlx::query("UPDATE sources SET due_at = $2 WHERE id = $1");
        self.write(update.bind(id).bind(due_at.timestamp_millis())).await.map(drop)
    }

    /// Stores the outcome of a source's crawl.
    pub async fn finish_source(&self, source: &Source) -> Result<()> {
        let sql = "UPDATE sources SET cursor = $2, crawled_at = $3, outcome = $4, failed = $5 WHERE id = $1";
        let update = sqlx::query(sql).bind(&source.id).bind(source.cursor.as_deref());
        let update = update.bind(source.crawled_at.map(|at| at.timestamp_millis()));
        let outcome = source.outcome.as_ref().map(|outcome| outcome.replace('\0', ""));
        self.write(update.bind(outcome).bind(i64::from(source.failed))).await.map(drop)
    }
}

fn source_from(row: &AnyRow) -> Result<Source> {
    Ok(Source {
        id: row.try_get("id")?,
        url: row.parsed("url")?,
        cursor: row.try_get("cursor")?,
        crawled_at: row.optional_time("crawled_at")?,
        outcome: row.try_get("outcome")?,
        failed: row.flag("failed")?,
        urls: UrlCounts::default(),
    })
}

fn counted_source_from(row: &AnyRow) -> Result<Source> {
    let (found, failed) = (row.try_get("found_urls")?, row.try_get("failed_urls")?);
    let urls = UrlCounts { found, failed, waiting: row.try_get("waiting_urls")? };
    Ok(Source { urls, ..source_from(row)? })
}
