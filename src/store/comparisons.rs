//! Which listings are copies and namesakes, and since when each has had its text and name.

use std::collections::HashMap;

use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::rows::{padded, placeholders};
use super::transaction::WriteTransaction;
use super::{Result, Store, StoreError};
use crate::model::search::Seniority;
use crate::model::{Actor, Event, EventKind, Time, TrustReason};

/// The setting that holds the last change whose comparison is stored.
const COMPARED_THROUGH: &str = "compared-through";
const IDS_PER_QUERY: usize = 64;

/// The outcome of comparing some changed listings.
#[derive(Debug, Default)]
pub struct ComparisonBatch {
    /// The change through which comparisons were stored when this batch was begun, and is then.
    pub from: i64,
    pub through: i64,
    /// Each listing whose row changes, with the row as it was read and as it is now.
    pub changed: Vec<(String, Seniority, Seniority)>,
    /// The listings whose copies and namesakes must be compared again.
    pub unsettled: Vec<String>,
    /// The listings that must themselves be compared again.
    pub unfinished: Vec<String>,
}

impl Store {
    /// Returns the last change whose comparison is stored.
    pub async fn compared_through(&self) -> Result<i64> {
        Ok(self.setting(COMPARED_THROUGH).await?.and_then(|it| it.parse().ok()).unwrap_or(0))
    }

    /// Returns the rows of those listings that exist.
    pub async fn seniorities(&self, ids: &[String]) -> Result<HashMap<String, Seniority>> {
        let sql = format!(
            "SELECT id, copy_of, namesake_of, fingerprint, due, distinct_at, text_since, name_since, name_hash, words \
             FROM listings LEFT JOIN comparisons ON listing_id = id WHERE id IN ({})",
            placeholders(1, IDS_PER_QUERY)
        );
        let mut found = HashMap::new();
        for chunk in ids.chunks(IDS_PER_QUERY) {
            let select = sqlx::query(AssertSqlSafe(sql.as_str()));
            let select = padded(chunk, IDS_PER_QUERY).fold(select, |it, id| it.bind(id));
            for row in select.fetch_all(&self.readers).await? {
                found.insert(row.try_get("id")?, seniority_from(&row)?);
            }
        }
        Ok(found)
    }

    /// Records that the event's subject, while it stays as it is, is neither a copy nor a namesake. It
    /// returns false if its card no longer has this digest.
    pub async fn mark_distinct(&self, digest: &str, event: Event) -> Result<bool> {
        let mut transaction = self.begin().await?;
        let sql = "UPDATE comparisons SET distinct_at = fingerprint WHERE listing_id = $1 \
            AND EXISTS (SELECT 1 FROM listings WHERE id = $1 AND digest = $2)";
        let update = sqlx::query(sql).bind(&event.subject).bind(digest);
        if update.execute(transaction.db()).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let unmarked = Seniority::default();
        transaction.put_marks(&event.subject, &unmarked, &unmarked, event.at).await?;
        transaction.compare_again(&event.subject, event.at).await?;
        transaction.log(&[event]).await?;
        transaction.commit().await.map(|()| true)
    }

    /// Stores a batch. It returns false, having changed nothing, if another node has stored one since
    /// this was begun.
    pub async fn save_comparisons(&self, batch: &ComparisonBatch, at: Time) -> Result<bool> {
        let mut transaction = self.begin().await?;
        let sql = "INSERT INTO settings (name, value) VALUES ($1, $3) \
            ON CONFLICT (name) DO UPDATE SET value = $3 WHERE settings.value = $2";
        let advance = sqlx::query(sql).bind(COMPARED_THROUGH).bind(batch.from.to_string());
        if advance.bind(batch.through.to_string()).execute(transaction.db()).await?.rows_affected()
            == 0
        {
            return Ok(false);
        }
        for (id, before, row) in &batch.changed {
            transaction.put_seniority(id, row).await?;
            if (&before.copy_of, &before.namesake_of) != (&row.copy_of, &row.namesake_of) {
                transaction.put_marks(id, before, row, at).await?;
            }
        }
        for id in &batch.unsettled {
            transaction.compare_followers_again(id, at).await?;
        }
        for id in &batch.unfinished {
            transaction.compare_again(id, at).await?;
        }
        transaction.commit().await.map(|()| true)
    }
}

impl WriteTransaction {
    async fn put_seniority(&mut self, id: &str, row: &Seniority) -> Result<()> {
        let sql = "INSERT INTO comparisons (listing_id, fingerprint, text_since, name_since, name_hash, words) \
            SELECT id, $2, $3, $4, $5, $6 FROM listings WHERE id = $1 \
            ON CONFLICT (listing_id) DO UPDATE SET fingerprint = $2, due = $7, text_since = $3, name_since = $4, \
            name_hash = $5, words = $6";
        let words =
            row.words.as_ref().map(postcard::to_stdvec).transpose().map_err(StoreError::damaged)?;
        let put = sqlx::query(sql).bind(id).bind(row.fingerprint).bind(row.text_since);
        put.bind(row.name_since)
            .bind(row.name_hash)
            .bind(words)
            .bind(i64::from(row.is_due))
            .execute(self.db())
            .await?;
        Ok(())
    }

    async fn put_marks(
        &mut self,
        id: &str,
        before: &Seniority,
        row: &Seniority,
        at: Time,
    ) -> Result<()> {
        let update =
            sqlx::query("UPDATE listings SET copy_of = $2, namesake_of = $3 WHERE id = $1");
        let update = update.bind(id).bind(row.copy_of.as_deref()).bind(row.namesake_of.as_deref());
        update.execute(self.db()).await?;
        if let Some(original) = row.copy_of.as_ref().filter(|_| row.copy_of != before.copy_of) {
            let kind = EventKind::Trust { reason: TrustReason::Copied };
            self.log(&[Actor::registry().caused(kind, original, at)]).await?;
        }
        self.announce_if_listed(id, at).await
    }

    async fn compare_followers_again(&mut self, id: &str, at: Time) -> Result<()> {
        let sql = "SELECT id FROM listings WHERE copy_of = $1 UNION SELECT id FROM listings WHERE namesake_of = $1";
        let followers: Vec<String> = sqlx::query_scalar(sql).bind(id).fetch_all(self.db()).await?;
        for follower in followers {
            self.compare_again(&follower, at).await?;
        }
        Ok(())
    }

    async fn compare_again(&mut self, id: &str, at: Time) -> Result<()> {
        let mark = sqlx::query("UPDATE comparisons SET due = 1 WHERE listing_id = $1");
        mark.bind(id).execute(self.db()).await?;
        self.announce_if_listed(id, at).await
    }
}

fn seniority_from(row: &AnyRow) -> Result<Seniority> {
    let words: Option<Vec<u8>> = row.try_get("words")?;
    Ok(Seniority {
        fingerprint: row.try_get("fingerprint")?,
        is_due: row.try_get::<Option<i64>, _>("due")? == Some(1),
        text_since: row.try_get("text_since")?,
        name_since: row.try_get("name_since")?,
        // Ages that cannot be read start again from `text_since`.
        words: words.and_then(|bytes| postcard::from_bytes(&bytes).ok()),
        distinct_at: row.try_get("distinct_at")?,
        name_hash: row.try_get("name_hash")?,
        copy_of: row.try_get("copy_of")?,
        namesake_of: row.try_get("namesake_of")?,
    })
}
