//! Blocked domains. A block and its effect on every listing under it are one transaction.

use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::admission::{COVERING_BLOCK, is_blocked};
use super::rows::{Columns, unless_damaged};
use super::stored::{STORED_LISTING, stored_listing_from};
use super::transaction::WriteTransaction;
use super::{Result, Save, Saved, Store};
use crate::model::{Block, Event, StoredListing};

/// Holds for the listings under the domain `$1`.
const UNDER: &str = "(host = $1 OR substr(host, length(host) - length($1)) = '.' || $1)";
const NOT_WITHDRAWN: &str = "state NOT IN ('hidden', 'delisted')";

impl Store {
    /// Stores a block, saves what `hide` makes of each listing under it that is not withdrawn, and
    /// returns how many that is. The event is logged only if something changes.
    pub async fn add_block(
        &self,
        block: &Block,
        event: Event,
        hide: impl Fn(StoredListing) -> Save,
    ) -> Result<usize> {
        let mut transaction = self.begin().await?;
        let sql = "INSERT INTO blocks (domain, reason, created_at) VALUES ($1, $2, $3) \
            ON CONFLICT (domain) DO UPDATE SET reason = excluded.reason \
            WHERE blocks.reason <> excluded.reason";
        let insert = sqlx::query(sql).bind(&block.domain).bind(&block.reason);
        let stored =
            insert.bind(block.created_at.timestamp_millis()).execute(transaction.db()).await?;

        let sql =
            AssertSqlSafe(format!("SELECT id FROM listings WHERE {NOT_WITHDRAWN} AND {UNDER}"));
        let select = sqlx::query_scalar(sql).bind(&block.domain);
        let (ids, mut hidden): (Vec<String>, _) = (select.fetch_all(transaction.db()).await?, 0);
        if stored.rows_affected() > 0 || !ids.is_empty() {
            transaction.log(&[event]).await?;
        }
        for id in ids {
            hidden += usize::from(transaction.change(&id, &hide).await?);
        }
        transaction.commit().await?;
        Ok(hidden)
    }

    /// Returns the reason of the block on exactly this domain, if there is one.
    pub async fn block_reason(&self, domain: &str) -> Result<Option<String>> {
        let select = sqlx::query("SELECT reason FROM blocks WHERE domain = $1").bind(domain);
        Ok(self.look_up(select).await?.map(|row| row.try_get("reason")).transpose()?)
    }

    /// Removes the block that is the event's subject, and saves what `restore` makes of each listing
    /// that was hidden for `reason` and that no other block covers. The discovered URLs that it kept out
    /// come due. Returns how many listings it restored, or none if there is no such block.
    pub async fn remove_block(
        &self,
        event: Event,
        reason: &str,
        restore: impl Fn(StoredListing) -> Save,
    ) -> Result<Option<usize>> {
        let mut transaction = self.begin().await?;
        let delete = sqlx::query("DELETE FROM blocks WHERE domain = $1").bind(&event.subject);
        if delete.execute(transaction.db()).await?.rows_affected() == 0 {
            return Ok(None);
        }
        transaction.retry_blocked_urls(&event.subject, event.at).await?;
        let sql = AssertSqlSafe(format!(
            "SELECT id, host FROM listings WHERE state = 'hidden' AND state_reason = $2 AND {UNDER}"
        ));
        let select = sqlx::query_as(sql).bind(&event.subject).bind(reason);
        let hidden: Vec<(String, String)> = select.fetch_all(transaction.db()).await?;
        transaction.log(&[event]).await?;
        let mut restored = 0;
        for (id, host) in hidden {
            if !is_blocked(transaction.db(), &host).await? {
                restored += usize::from(transaction.change(&id, &restore).await?);
            }
        }
        transaction.commit().await?;
        Ok(Some(restored))
    }

    /// Counts the listings that a block on a domain would hide.
    pub async fn listings_under(&self, domain: &str) -> Result<i64> {
        let sql = AssertSqlSafe(format!(
            "SELECT COUNT(*) FROM listings WHERE {NOT_WITHDRAWN} AND {UNDER}"
        ));
        Ok(sqlx::query_scalar(sql).bind(domain).fetch_one(&self.readers).await?)
    }

    /// Returns a page of blocks, by domain.
    pub async fn blocks(&self, offset: u32) -> Result<Vec<Block>> {
        let select = sqlx::query("SELECT * FROM blocks ORDER BY domain LIMIT $1 OFFSET $2");
        let block = |row: &AnyRow| {
            let (domain, reason) = (row.try_get("domain")?, row.try_get("reason")?);
            Ok(Block { domain, reason, created_at: row.time("created_at")? })
        };
        self.page(select, offset, block).await
    }

    /// Returns whether a block covers the host.
    pub async fn is_blocked(&self, host: &str) -> Result<bool> {
        self.exists(sqlx::query(COVERING_BLOCK).bind(host)).await
    }
}

impl WriteTransaction {
    /// Reads a listing and saves a change to it. The lock is held, so nothing can come between.
    async fn change(&mut self, id: &str, change: impl Fn(StoredListing) -> Save) -> Result<bool> {
        let row = sqlx::query(STORED_LISTING).bind(id).fetch_optional(self.db()).await?;
        match row.and_then(|row| unless_damaged(id, stored_listing_from(&row))) {
            Some(stored) => Ok(self.save(&change(stored)).await? == Saved::Done),
            None => Ok(false),
        }
    }
}
