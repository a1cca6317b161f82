//! Visitors' open reports about listings.

use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::rows::{Columns, readable};
use super::word_search::WordSearch;
use super::{Result, Store};
use crate::model::{AbuseReport, Event};

/// The most open reports about one listing.
pub const REPORTS_PER_LISTING: i64 = 100;

/// What a report is searched by. A listing's id starts with its name.
const TEXT: &str = "lower(listing_id || ' ' || reason || ' ' || details)";

impl Store {
    /// Stores a report. Returns false if its listing is gone, or has the most that it may have.
    pub async fn add_report(&self, report: &AbuseReport) -> Result<bool> {
        let sql = "INSERT INTO abuse_reports (id, listing_id, reason, details, created_at) \
            SELECT $1, id, $3, $4, $5 FROM listings \
            WHERE id = $2 AND (SELECT COUNT(*) FROM abuse_reports WHERE listing_id = $2) < $6";
        let insert = sqlx::query(sql).bind(&report.id).bind(&report.agent_id);
        let insert = insert.bind(report.reason.as_str()).bind(&report.details);
        self.write(insert.bind(report.created_at.timestamp_millis()).bind(REPORTS_PER_LISTING))
            .await
    }

    /// Removes the report that is the event's subject. Returns false if there is none.
    pub async fn remove_report(&self, event: Event) -> Result<bool> {
        let delete = sqlx::query("DELETE FROM abuse_reports WHERE id = $1").bind(&event.subject);
        self.write_with_events(delete, &[event]).await
    }

    /// Returns one report.
    pub async fn report(&self, id: &str) -> Result<Option<AbuseReport>> {
        let select = sqlx::query("SELECT * FROM abuse_reports WHERE id = $1").bind(id);
        self.look_up(select).await?.as_ref().map(report_from).transpose()
    }

    /// Counts the reports that have these words in themselves or in their listing's id.
    pub async fn report_count(&self, words: &str) -> Result<i64> {
        let search = WordSearch::new(words);
        let sql =
            format!("SELECT COUNT(*) FROM abuse_reports WHERE TRUE{}", search.condition(TEXT, 1));
        Ok(search
            .bind(sqlx::query(AssertSqlSafe(sql)))
            .fetch_one(&self.readers)
            .await?
            .try_get(0)?)
    }

    /// Returns a page of those reports, the oldest first.
    pub async fn reports(&self, words: &str, most: i64, offset: u32) -> Result<Vec<AbuseReport>> {
        let search = WordSearch::new(words);
        let select = sqlx::query(AssertSqlSafe(format!(
            "SELECT * FROM abuse_reports WHERE TRUE{} ORDER BY created_at, id LIMIT $1 OFFSET $2",
            search.condition(TEXT, 3)
        )));
        let select = search.bind(select.bind(most).bind(i64::from(offset)));
        Ok(readable(&select.fetch_all(&self.readers).await?, report_from))
    }
}

fn report_from(row: &AnyRow) -> Result<AbuseReport> {
    Ok(AbuseReport {
        id: row.try_get("id")?,
        agent_id: row.try_get("listing_id")?,
        reason: row.parsed("reason")?,
        details: row.try_get("details")?,
        created_at: row.time("created_at")?,
    })
}
