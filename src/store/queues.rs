//! The operator's queues of listings. Each is counted, searched and paged in an index of its own.

use std::collections::HashMap;

use sqlx::{AssertSqlSafe, Row};

use super::record::waiting_from;
use super::rows::placeholders;
use super::word_search::WordSearch;
use super::{Result, Store};
use crate::model::{
    Listing, ListingPage, ListingQueue, ListingState, QueueFilter, ReviewReason, Visibility,
};

/// Where a queue's rows are, and the columns by which they are named, ordered and searched.
struct QueueTable {
    rows: String,
    id: &'static str,
    time: &'static str,
    text: &'static str,
}

impl QueueTable {
    /// The conditions repeat those of the partial indexes word for word, or SQLite would not use them.
    fn of(QueueFilter { queue, reason, .. }: QueueFilter) -> Self {
        let condition = match queue {
            ListingQueue::Failing => {
                let rows = "watches WHERE failure_text IS NOT NULL".to_owned();
                return Self {
                    rows,
                    id: "listing_id",
                    time: "failing_since",
                    text: "failure_text",
                };
            }
            ListingQueue::Pending => {
                "(state = 'pending' OR state = 'listed' AND waiting_digest IS NOT NULL)".to_owned()
            }
            ListingQueue::Review => format!(
                "state = 'listed' AND (flagged = 1 OR copy_of IS NOT NULL OR namesake_of IS NOT NULL){}",
                reason.map_or("", |reason| match reason {
                    ReviewReason::Flagged => " AND flagged = 1",
                    ReviewReason::Copy => " AND copy_of IS NOT NULL",
                    ReviewReason::NameClash => " AND namesake_of IS NOT NULL",
                })
            ),
            state => format!("state <> 'listed' AND state = '{state}'"),
        };
        let rows = format!("listings WHERE {condition}");
        Self { rows, id: "id", time: "updated_at", text: "COALESCE(search_text, id)" }
    }
}

impl Store {
    /// Counts a queue's listings, of every team. Only the operator may be told.
    pub async fn queue_size(&self, filter: QueueFilter<'_>) -> Result<i64> {
        let (QueueTable { rows, text, .. }, search) =
            (QueueTable::of(filter), WordSearch::new(filter.words));
        let sql = format!("SELECT COUNT(*) FROM {rows}{}", search.condition(text, 1));
        Ok(search
            .bind(sqlx::query(AssertSqlSafe(sql)))
            .fetch_one(&self.readers)
            .await?
            .try_get(0)?)
    }

    /// Returns a page of a queue, the latest to change or fail first. One that waits for approval
    /// is shown as the version that waits.
    pub async fn queue_page(
        &self,
        visibility: &Visibility,
        filter: QueueFilter<'_>,
        most: i64,
        offset: u32,
    ) -> Result<ListingPage> {
        let (QueueTable { rows, id, time, text }, search) =
            (QueueTable::of(filter), WordSearch::new(filter.words));
        let select = sqlx::query(AssertSqlSafe(format!(
            "SELECT id, CAST(OCTET_LENGTH(card) + OCTET_LENGTH(verdict) + \
             COALESCE(OCTET_LENGTH(waiting_report), 0) AS BIGINT) AS bytes \
             FROM (SELECT {id} AS queued, {time} AS since FROM {rows}{} \
             ORDER BY {time} DESC, {id} LIMIT $1 OFFSET $2) AS page \
             JOIN listings ON id = queued ORDER BY since DESC, queued",
            search.condition(text, 3)
        )));
        let select = search.bind(select.bind(most + 1).bind(i64::from(offset)));
        let sizes = select.fetch_all(&self.readers).await?;
        let mut page = self.page_from(visibility, &sizes, most, offset).await?;
        if filter.queue == ListingQueue::Pending {
            for listing in &mut page.listings {
                self.show_waiting_version(listing).await?;
            }
            page.listings.retain(|listing| listing.state == ListingState::Pending);
        }
        Ok(page)
    }

    /// Turns a listing into the version that waits for approval, if one does.
    pub async fn show_waiting_version(&self, listing: &mut Listing) -> Result<()> {
        if listing.waiting_digest.is_some() {
            let sql = "SELECT id, waiting_digest, waiting_report, waiting_body FROM listings WHERE id = $1";
            let row = self.look_up(sqlx::query(sql).bind(&listing.id)).await?;
            if let Some(waiting) = row.as_ref().map(waiting_from).transpose()?.flatten() {
                listing.show_waiting(*waiting);
            }
        }
        Ok(())
    }

    /// Returns, by id, who first submitted or found each of a few listings, and whether any version
    /// of it was approved.
    pub async fn admission_histories(
        &self,
        listings: &[Listing],
    ) -> Result<HashMap<String, (Option<String>, bool)>> {
        if listings.is_empty() {
            return Ok(HashMap::new());
        }
        let select = sqlx::query_as(AssertSqlSafe(format!(
            "SELECT id, CAST(COALESCE(LENGTH(approved_digest), 0) AS BIGINT), \
             (SELECT actor FROM events WHERE subject = listings.id \
             AND (data LIKE '{{\"action\":\"register\"%' OR data LIKE '{{\"action\":\"discover\"%') LIMIT 1) \
             FROM listings WHERE id IN ({})",
            placeholders(1, listings.len())
        )));
        let select = listings.iter().fold(select, |select, listing| select.bind(&listing.id));
        let rows: Vec<(String, i64, Option<String>)> = select.fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(|(id, approved, actor)| (id, (actor, approved > 0))).collect())
    }
}
