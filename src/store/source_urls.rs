//! What became of each URL that a source names.

use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::discovery::URLS_PER_TRANSACTION;
use super::rows::{Columns, readable};
use super::transaction::WriteTransaction;
use super::word_search::WordSearch;
use super::{Result, Store};
use crate::model::{DiscoveredKind, DiscoveredUrl, Event, SourceUrl, Time, UrlAttempt, UrlOutcome};

impl Store {
    /// Notes that a source names these URLs, and queues them as `add_discovered_urls` does. One that
    /// has no outcome yet is tried however lately something else named it.
    pub async fn add_source_urls(
        &self,
        source_id: &str,
        urls: &[DiscoveredUrl],
        stale: Time,
    ) -> Result<()> {
        let listed = "SELECT id FROM listings WHERE card_url = CAST($1 AS TEXT) \
            UNION ALL SELECT listing_id FROM watches WHERE redirected_from = CAST($1 AS TEXT) LIMIT 1";
        let note = "INSERT INTO source_urls (url, source_id, internal, named_at, outcome, listing_id) \
            SELECT $1, id, $3, $4, $5, $6 FROM sources WHERE id = $2 \
            ON CONFLICT (url, source_id) DO UPDATE SET internal = $3, named_at = $4, \
            outcome = CASE WHEN $5 = 'found' THEN $5 ELSE source_urls.outcome END, \
            listing_id = COALESCE($6, source_urls.listing_id) RETURNING outcome";
        for chunk in urls.chunks(URLS_PER_TRANSACTION) {
            let mut transaction = self.begin().await?;
            for found in chunk {
                let look = sqlx::query_scalar(listed).bind(found.url.as_str());
                let id: Option<String> = look.fetch_optional(transaction.db()).await?;
                let outcome = if id.is_some() { UrlOutcome::Found } else { UrlOutcome::Waiting };
                let noted: Option<String> = sqlx::query_scalar(note)
                    .bind(found.url.as_str())
                    .bind(source_id)
                    .bind(i64::from(found.internal))
                    .bind(found.found_at.timestamp_millis())
                    .bind(outcome.as_str())
                    .bind(id)
                    .fetch_optional(transaction.db())
                    .await?;
                let is_untried = noted.as_deref() == Some(UrlOutcome::Waiting.as_str());
                transaction
                    .queue_url(found, if is_untried { Time::MAX_UTC } else { stale }, i64::MAX)
                    .await?;
            }
            transaction.commit().await?;
        }
        Ok(())
    }

    /// Forgets the URLs that a source has not named since a time.
    pub async fn forget_source_urls(&self, source_id: &str, named_before: Time) -> Result<()> {
        let delete = sqlx::query("DELETE FROM source_urls WHERE source_id = $1 AND named_at < $2");
        self.write(delete.bind(source_id).bind(named_before.timestamp_millis())).await.map(drop)
    }

    /// Stores what a try of a URL came to, for the queue and for every source that names it.
    pub async fn finish_url(&self, found: &DiscoveredUrl, attempt: &UrlAttempt) -> Result<()> {
        let mut transaction = self.begin().await?;
        sqlx::query(
            "UPDATE discovered_urls SET due_at = $3, blocked = $4 WHERE url = $1 AND kind = $2",
        )
        .bind(found.url.as_str())
        .bind(found.kind.as_str())
        .bind(attempt.retry_at.map(|at| at.timestamp_millis()))
        .bind(i64::from(attempt.is_blocked))
        .execute(transaction.db())
        .await?;
        if found.kind == DiscoveredKind::Card {
            let outcome =
                if attempt.problem.is_some() { UrlOutcome::Failed } else { UrlOutcome::Found };
            sqlx::query("UPDATE source_urls SET outcome = $2, listing_id = $3, problem = $4, tried_at = $5 WHERE url = $1")
                .bind(found.url.as_str())
                .bind(outcome.as_str())
                .bind(attempt.listing_id.as_deref())
                .bind(attempt.problem.as_ref().map(|problem| problem.replace('\0', "")))
                .bind(attempt.at.timestamp_millis())
                .execute(transaction.db())
                .await?;
        }
        transaction.commit().await
    }

    /// Makes the source that is the event's subject due, with each of its URLs that gave no card. A
    /// feed would never name those again.
    pub async fn retry_source(&self, event: Event) -> Result<()> {
        let mut transaction = self.begin().await?;
        let queue = "INSERT INTO discovered_urls (url, kind, internal, scope, due_at, found_at) \
            SELECT url, 'card', internal, 'admin', $2, $2 FROM source_urls \
            WHERE source_id = $1 AND outcome <> 'found' \
            ON CONFLICT (url, kind) DO UPDATE SET due_at = $2, found_at = $2";
        let queue = sqlx::query(queue).bind(&event.subject).bind(event.at.timestamp_millis());
        queue.execute(transaction.db()).await?;
        for sql in [
            "UPDATE source_urls SET outcome = 'waiting' WHERE source_id = $1 AND outcome = 'failed'",
            "UPDATE sources SET due_at = 0 WHERE id = $1",
        ] {
            sqlx::query(sql).bind(&event.subject).execute(transaction.db()).await?;
        }
        transaction.log(&[event]).await?;
        transaction.commit().await
    }

    /// Counts those of a source's URLs that have these words.
    pub async fn source_url_count(&self, source_id: &str, words: &str) -> Result<i64> {
        let search = WordSearch::new(words);
        let condition = search.condition("lower(url)", 2);
        let sql = format!("SELECT COUNT(*) FROM source_urls WHERE source_id = $1{condition}");
        let count = search.bind(sqlx::query(AssertSqlSafe(sql)).bind(source_id));
        Ok(count.fetch_one(&self.readers).await?.try_get(0)?)
    }

    /// Returns a page of those URLs, the failed ones first. Only the operator may be told.
    pub async fn source_urls(
        &self,
        source_id: &str,
        words: &str,
        most: i64,
        offset: u32,
    ) -> Result<Vec<SourceUrl>> {
        let search = WordSearch::new(words);
        let select = sqlx::query(AssertSqlSafe(format!(
            "SELECT page.*, state FROM (SELECT * FROM source_urls WHERE source_id = $1{} \
             ORDER BY outcome, url LIMIT $2 OFFSET $3) AS page \
             LEFT JOIN listings ON id = listing_id ORDER BY outcome, url",
            search.condition("lower(url)", 4)
        )));
        let select = search.bind(select.bind(source_id).bind(most).bind(i64::from(offset)));
        Ok(readable(&select.fetch_all(&self.readers).await?, source_url_from))
    }
}

impl WriteTransaction {
    /// Makes due the URLs that a block on this domain may have kept out. Another block is noticed then.
    pub(super) async fn retry_blocked_urls(&mut self, domain: &str, now: Time) -> Result<()> {
        let sql = "UPDATE discovered_urls SET due_at = $2, found_at = $2, blocked = 0 \
            WHERE blocked = 1 AND url LIKE '%' || $1 || '%'";
        sqlx::query(sql).bind(domain).bind(now.timestamp_millis()).execute(self.db()).await?;
        Ok(())
    }
}

fn source_url_from(row: &AnyRow) -> Result<SourceUrl> {
    let state = row.try_get::<Option<&str>, _>("state")?.and_then(|state| state.parse().ok());
    Ok(SourceUrl {
        url: row.try_get("url")?,
        outcome: row.parsed("outcome")?,
        listing: row.try_get::<Option<String>, _>("listing_id")?.zip(state),
        problem: row.try_get("problem")?,
        tried_at: row.optional_time("tried_at")?,
    })
}
