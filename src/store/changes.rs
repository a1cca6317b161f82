//! The change feed: the event log compacted to one row a listing, which indexes and mirrors follow.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::record::{placement_column, placement_from};
use super::rows::Columns;
use super::transaction::WriteTransaction;
use super::{Result, Store};
use crate::model::{Change, ChangeOp, Placement, Time, Visibility};

/// How many rows are read at a time once some have turned out to be hidden from the reader.
const ROWS_PER_READ: usize = 1000;
/// A listing whose labels change at each deploy must not grow the feed for ever.
const CONCEALMENTS_PER_LISTING: i64 = 100;

impl Store {
    /// Returns up to `limit` changes that the reader may see, the oldest first, and the number from
    /// which to go on. They are numbered under the catalog's lock, so none appears late.
    pub async fn changes_after(
        &self,
        visibility: &Visibility,
        mut sequence: i64,
        limit: usize,
    ) -> Result<(Vec<Change>, i64)> {
        let sql = "SELECT listing_id, sequence, card_url, changed_at, placement, \
            0 AS is_concealment, placement AS present FROM changes WHERE sequence > CAST($1 AS BIGINT) \
            UNION ALL SELECT listing_id, concealments.sequence, NULL, concealments.changed_at, \
            concealments.placement, 1, changes.placement FROM concealments JOIN changes USING (listing_id) \
            WHERE concealments.sequence > CAST($1 AS BIGINT) ORDER BY 2 LIMIT CAST($2 AS BIGINT)";
        let (mut changes, mut wanted) = (Vec::new(), limit);
        loop {
            let select = sqlx::query(sql).bind(sequence).bind(wanted as i64);
            let rows = select.fetch_all(&self.readers).await?;
            for row in &rows {
                sequence = row.try_get("sequence")?;
                if is_news_to(visibility, row)? {
                    changes.push(change_from(row)?);
                }
                if changes.len() == limit {
                    return Ok((changes, sequence));
                }
            }
            if rows.len() < wanted {
                return Ok((changes, sequence));
            }
            wanted = ROWS_PER_READ;
        }
    }

    /// Returns the number of the newest change, by any node.
    pub async fn last_sequence(&self) -> Result<i64> {
        Ok(sqlx::query_scalar("SELECT last_sequence FROM catalog").fetch_one(&self.readers).await?)
    }
}

impl WriteTransaction {
    /// Moves the listing's change row to the end, as an upsert or a delete according to its state.
    /// A delete is for those who could see the listing before.
    pub(super) async fn announce(&mut self, id: &str, at: Time) -> Result<()> {
        let sql = "INSERT INTO changes (listing_id, sequence, card_url, changed_at, placement) \
            VALUES ($1, $2, (SELECT card_url FROM listings WHERE id = $1 AND state = 'listed'), $3, \
            (SELECT placement FROM listings WHERE id = $1)) \
            ON CONFLICT (listing_id) DO UPDATE SET sequence = excluded.sequence, \
            card_url = excluded.card_url, changed_at = excluded.changed_at, placement = \
            CASE WHEN excluded.card_url IS NULL THEN changes.placement ELSE excluded.placement END";
        self.last_sequence += 1;
        let upsert = sqlx::query(sql).bind(id).bind(self.last_sequence).bind(at.timestamp_millis());
        upsert.execute(self.db()).await?;
        Ok(())
    }

    /// Announces a change that matters only while the listing is in search.
    pub(super) async fn announce_if_listed(&mut self, id: &str, at: Time) -> Result<()> {
        let listed = sqlx::query("SELECT id FROM listings WHERE id = $1 AND state = 'listed'");
        match listed.bind(id).fetch_optional(self.db()).await? {
            Some(_) => self.announce(id, at).await,
            None => Ok(()),
        }
    }

    /// Returns whether the feed has ever named the listing, which it does once that is listed.
    pub(super) async fn was_announced(&mut self, id: &str) -> Result<bool> {
        let select = sqlx::query("SELECT listing_id FROM changes WHERE listing_id = $1").bind(id);
        Ok(select.fetch_optional(self.db()).await?.is_some())
    }

    /// Records that a listed agent leaves the sight of some who saw it with this placement.
    pub(super) async fn conceal(&mut self, id: &str, before: &Placement, at: Time) -> Result<()> {
        let sql = "INSERT INTO concealments (sequence, listing_id, placement, changed_at) VALUES ($1, $2, $3, $4)";
        self.last_sequence += 1;
        let insert =
            sqlx::query(sql).bind(self.last_sequence).bind(id).bind(placement_column(before));
        insert.bind(at.timestamp_millis()).execute(self.db()).await?;
        let sql = "DELETE FROM concealments WHERE listing_id = $1 AND sequence NOT IN \
            (SELECT sequence FROM concealments WHERE listing_id = $1 ORDER BY sequence DESC LIMIT $2)";
        sqlx::query(sql).bind(id).bind(CONCEALMENTS_PER_LISTING).execute(self.db()).await?;
        Ok(())
    }
}

/// A concealment is a delete for whoever saw the listing before it, and does not see it now.
fn is_news_to(visibility: &Visibility, row: &AnyRow) -> Result<bool> {
    let is_still_seen =
        row.flag("is_concealment")? && visibility.sees(&row.json_or_default("present")?);
    Ok(visibility.sees(&placement_from(row)?) && !is_still_seen)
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
