//! Reading whole entries, in order to change them.

use sqlx::Row;
use sqlx::any::AnyRow;
use url::Url;

use super::rows::Columns;
use super::{Result, Store, StoreError};
use crate::model::{CrawlState, ListingRecord, StoredListing, UptimeLog, place_of};

macro_rules! select_entries {
    ($rest:literal) => {
        concat!("SELECT * FROM listings JOIN watches ON listing_id = id ", $rest)
    };
}

/// Tenants told apart by query string share a place; only the likeliest twins are compared.
const TWIN_CANDIDATES: i64 = 16;

impl Store {
    pub async fn entry(&self, id: &str) -> Result<Option<StoredListing>> {
        let select = sqlx::query(select_entries!("WHERE id = CAST($1 AS TEXT)")).bind(id);
        self.look_up(select).await?.as_ref().map(entry_from).transpose()
    }

    pub async fn entry_at(&self, card_url: &Url) -> Result<Option<StoredListing>> {
        let select = sqlx::query(select_entries!("WHERE card_url = CAST($1 AS TEXT)"))
            .bind(card_url.as_str());
        self.look_up(select).await?.as_ref().map(entry_from).transpose()
    }

    /// Entries at any spelling of this URL: the URL itself first, then those with this digest.
    pub async fn entries_near(&self, card_url: &Url, digest: &str) -> Result<Vec<StoredListing>> {
        let sql = select_entries!(
            "WHERE place = CAST($1 AS TEXT) \
             ORDER BY card_url = $2 DESC, digest = $3 DESC, created_at LIMIT CAST($4 AS BIGINT)"
        );
        let select = sqlx::query(sql).bind(place_of(card_url)).bind(card_url.as_str()).bind(digest);
        select
            .bind(TWIN_CANDIDATES)
            .fetch_all(&self.readers)
            .await?
            .iter()
            .map(entry_from)
            .collect()
    }

    /// The ids after `after`, in order, for walking the whole catalog.
    pub async fn ids_after(&self, after: &str, limit: i64) -> Result<Vec<String>> {
        let select =
            sqlx::query_scalar("SELECT id FROM listings WHERE id > $1 ORDER BY id LIMIT $2");
        Ok(select.bind(after).bind(limit).fetch_all(&self.readers).await?)
    }
}

fn entry_from(row: &AnyRow) -> Result<StoredListing> {
    let record = ListingRecord {
        id: row.try_get("id")?,
        card_url: row.parsed("card_url")?,
        state: row.parsed("state")?,
        state_reason: row.try_get("state_reason")?,
        internal: row.flag("internal")?,
        created_at: row.time("created_at")?,
        updated_at: row.time("updated_at")?,
        body: row.try_get::<Vec<u8>, _>("body")?.into(),
        digest: row.try_get("digest")?,
        version: row.try_get("version")?,
        card: row.json("card")?,
        verdict: row.json("verdict")?,
        pinned_keys: row.try_get("pinned_keys")?,
        approved_terms: row.try_get("approved_terms")?,
    };
    Ok(StoredListing { record, watch: watch_from(row)? })
}

pub(super) fn watch_from(row: &AnyRow) -> Result<CrawlState> {
    Ok(CrawlState {
        listing_id: row.try_get("listing_id")?,
        revision: row.try_get("revision")?,
        due_at: row.optional_time("due_at")?,
        status: row.json("status")?,
        memory: row.json("memory")?,
        uptime: uptime_from(row)?,
    })
}

pub(super) fn uptime_from(row: &AnyRow) -> Result<UptimeLog> {
    postcard::from_bytes(row.try_get("uptime")?).map_err(StoreError::damaged)
}
