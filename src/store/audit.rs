//! The audit log: what operators and owners did.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::rows::Columns;
use super::{Result, Store};
use crate::model::{AuditEvent, Time};

impl Store {
    pub async fn add_audit_event(
        &self,
        at: Time,
        actor: &str,
        action: &str,
        subject: &str,
    ) -> Result<()> {
        let sql = "INSERT INTO audit (number, done_at, actor, action, subject) \
            SELECT COALESCE(MAX(number), 0) + 1, $1, $2, $3, $4 FROM audit";
        let insert =
            sqlx::query(sql).bind(at.timestamp_millis()).bind(actor).bind(action).bind(subject);
        self.write(insert).await.map(drop)
    }

    /// Newest first, from the one below `before`.
    pub async fn audit_events(&self, before: i64, limit: i64) -> Result<Vec<AuditEvent>> {
        let select =
            sqlx::query("SELECT * FROM audit WHERE number < $1 ORDER BY number DESC LIMIT $2");
        select
            .bind(before)
            .bind(limit)
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(event_from)
            .collect()
    }
}

fn event_from(row: &AnyRow) -> Result<AuditEvent> {
    Ok(AuditEvent {
        number: row.try_get("number")?,
        at: row.time("done_at")?,
        actor: row.try_get("actor")?,
        action: row.try_get("action")?,
        subject: row.try_get("subject")?,
    })
}
