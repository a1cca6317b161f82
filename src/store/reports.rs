//! Visitors' open reports about listings.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::rows::Columns;
use super::{Result, Store};
use crate::model::{AbuseReport, Event};

/// The most open reports about one listing.
pub const REPORTS_PER_LISTING: i64 = 100;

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

    /// Returns a page of reports, the oldest first.
    pub async fn reports(&self, offset: u32) -> Result<Vec<AbuseReport>> {
        let sql = "SELECT * FROM abuse_reports ORDER BY created_at, id LIMIT $1 OFFSET $2";
        self.page(sqlx::query(sql), offset, report_from).await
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
