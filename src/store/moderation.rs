//! Blocked domains and visitors' reports.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::rows::Columns;
use super::{Result, Store};
use crate::model::{AbuseReport, Block};

/// More open reports about one listing tell the operator nothing new.
const COMPLAINTS_PER_LISTING: i64 = 20;

impl Store {
    pub async fn add_block(&self, block: &Block) -> Result<()> {
        let sql = "INSERT INTO blocks (domain, reason, created_at) VALUES ($1, $2, $3) \
            ON CONFLICT (domain) DO UPDATE SET reason = excluded.reason";
        let insert = sqlx::query(sql).bind(&block.domain).bind(&block.reason);
        self.write(insert.bind(block.created_at.timestamp_millis())).await.map(drop)
    }

    pub async fn remove_block(&self, domain: &str) -> Result<bool> {
        Ok(self.write(sqlx::query("DELETE FROM blocks WHERE domain = $1").bind(domain)).await? == 1)
    }

    pub async fn blocks(&self) -> Result<Vec<Block>> {
        let rows =
            sqlx::query("SELECT * FROM blocks ORDER BY domain").fetch_all(&self.readers).await?;
        let block = |row: &AnyRow| {
            let (domain, reason) = (row.try_get("domain")?, row.try_get("reason")?);
            Ok(Block { domain, reason, created_at: row.time("created_at")? })
        };
        rows.iter().map(block).collect()
    }

    pub async fn is_blocked(&self, host: &str) -> Result<bool> {
        let sql = "SELECT domain FROM blocks \
            WHERE domain = $1 OR substr($1, length($1) - length(domain)) = '.' || domain";
        self.exists(sqlx::query(sql).bind(host)).await
    }

    pub async fn add_complaint(&self, complaint: &AbuseReport) -> Result<()> {
        let sql = "INSERT INTO complaints (id, listing_id, reason, details, created_at) \
            SELECT $1, $2, $3, $4, $5 WHERE (SELECT COUNT(*) FROM complaints WHERE listing_id = $2) < $6";
        let insert = sqlx::query(sql).bind(&complaint.id).bind(&complaint.agent_id);
        let insert = insert.bind(complaint.reason.as_str()).bind(&complaint.details);
        let insert =
            insert.bind(complaint.created_at.timestamp_millis()).bind(COMPLAINTS_PER_LISTING);
        self.write(insert).await.map(drop)
    }

    pub async fn remove_complaint(&self, id: &str) -> Result<bool> {
        Ok(self.write(sqlx::query("DELETE FROM complaints WHERE id = $1").bind(id)).await? == 1)
    }

    /// Oldest first.
    pub async fn complaints(&self, limit: i64) -> Result<Vec<AbuseReport>> {
        let select =
            sqlx::query("SELECT * FROM complaints ORDER BY created_at LIMIT $1").bind(limit);
        select.fetch_all(&self.readers).await?.iter().map(complaint_from).collect()
    }
}

fn complaint_from(row: &AnyRow) -> Result<AbuseReport> {
    Ok(AbuseReport {
        id: row.try_get("id")?,
        agent_id: row.try_get("listing_id")?,
        reason: row.parsed("reason")?,
        details: row.try_get("details")?,
        created_at: row.time("created_at")?,
    })
}
