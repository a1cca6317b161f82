//! The change feed: the event log compacted to one row a listing, which indexes and mirrors follow.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::rows::Columns;
use super::transaction::WriteTransaction;
use super::{Result, Store};
use crate::model::{Change, ChangeOp, Time};

impl Store {
    /// Returns changes, the oldest first. They are numbered under the catalog's lock, so none appears late.
    pub async fn changes_after(&self, sequence: i64, limit: usize) -> Result<Vec<Change>> {
        let sql = "SELECT listing_id, sequence, card_url, changed_at FROM changes \
            WHERE sequence > $1 ORDER BY sequence LIMIT CAST($2 AS BIGINT)";
        let rows =
            sqlx::query(sql).bind(sequence).bind(limit as i64).fetch_all(&self.readers).await?;
        rows.iter().map(change_from).collect()
    }

    /// Returns the number of the newest change, by any node.
    pub async fn last_sequence(&self) -> Result<i64> {
        Ok(sqlx::query_scalar("SELECT last_sequence FROM catalog").fetch_one(&self.readers).await?)
    }
}

impl WriteTransaction {
    /// Moves the listing's change row to the end, as an upsert or a delete according to its state.
    pub(super) async fn announce(&mut self, id: &str, at: Time) -> Result<()> {
        let sql = "INSERT INTO changes (listing_id, sequence, card_url, changed_at) \
            VALUES ($1, $2, (SELECT card_url FROM listings WHERE id = $1 AND state = 'listed'), $3) \
            ON CONFLICT (listing_id) DO UPDATE SET sequence = excluded.sequence, \
            card_url = excluded.card_url, changed_at = excluded.changed_at";
        self.last_sequence += 1;
        let upsert = sqlx::query(sql).bind(id).bind(self.last_sequence).bind(at.timestamp_millis());
        upsert.execute(self.db()).await?;
        Ok(())
    }
}

fn change_from(row: &AnyRow) -> Result<Change> {
    let card_url: Option<String> = row.try_get("card_url")?;
    Ok(Change {
        sequence: row.try_get("sequence")?,
        agent_id: row.try_get("listing_id")?,
        op: if card_url.is_some() { ChangeOp::Upsert } else { ChangeOp::Delete },
        card_url,
        at: row.time("changed_at")?,
    })
}
