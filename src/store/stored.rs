//! Listings as the registry's own work needs them: found by address, read whole, and erased.

use sqlx::Row;
use sqlx::any::AnyRow;
use url::Url;

use super::listings::Seen;
use super::record::{pins_from, placement_from, waiting_from};
use super::rows::{Columns, unless_damaged, uptime_from};
use super::{Admission, Inadmissible, Result, Store};
use crate::model::{
    Actor, CrawlMemory, CrawlState, EventKind, ListingRecord, ListingState, StoredListing, Time,
    Visibility, place_of,
};

/// Selects both rows of the listing `$1`.
pub(super) const STORED_LISTING: &str =
    "SELECT * FROM listings JOIN watches ON listing_id = id WHERE id = CAST($1 AS TEXT)";
/// Tenants told apart by query string share a place, so only the likeliest listings are compared.
const NEAREST: i64 = 16;

impl Store {
    /// Returns both rows of a listing.
    pub async fn stored_listing(
        &self,
        visibility: &Visibility,
        id: &str,
    ) -> Result<Seen<StoredListing>> {
        self.read_visible(visibility, STORED_LISTING, id, stored_listing_from).await
    }

    /// Returns the id of the listing, in any state, that has this very URL.
    pub async fn id_at(&self, card_url: &Url) -> Result<Option<String>> {
        let select = sqlx::query("SELECT id FROM listings WHERE card_url = $1");
        let row = self.look_up(select.bind(card_url.as_str())).await?;
        Ok(row.map(|row| row.try_get("id")).transpose()?)
    }

    /// Returns the id of the listing, in any state, whose refreshes start at this very URL.
    pub async fn id_fetched_from(&self, url: &Url) -> Result<Option<String>> {
        let sql = "SELECT listing_id FROM watches WHERE redirected_from = CAST($1 AS TEXT) \
            UNION ALL SELECT id FROM listings WHERE card_url = CAST($1 AS TEXT) LIMIT 1";
        let row = self.look_up(sqlx::query(sql).bind(url.as_str())).await?;
        Ok(row.map(|row| row.try_get(0)).transpose()?)
    }

    /// Returns the ids of listings at any spelling of a URL: the URL itself, then those with this
    /// digest, then the oldest.
    pub async fn ids_near(&self, card_url: &Url, digest: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM listings WHERE place = CAST($1 AS TEXT) \
            ORDER BY card_url = $2 DESC, digest = $3 DESC, created_at LIMIT CAST($4 AS BIGINT)";
        let select = sqlx::query_scalar(sql).bind(place_of(card_url)).bind(card_url.as_str());
        Ok(select.bind(digest).bind(NEAREST).fetch_all(&self.readers).await?)
    }

    /// Returns the ids of all listings at any spelling of a URL whose placement keeps them from a reader.
    pub async fn ids_kept_from(&self, reader: &Visibility, card_url: &Url) -> Result<Vec<String>> {
        let sql = "SELECT id, placement FROM listings \
            WHERE place = CAST($1 AS TEXT) AND placement IS NOT NULL";
        let mut ids = Vec::new();
        for row in sqlx::query(sql).bind(place_of(card_url)).fetch_all(&self.readers).await? {
            if !reader.sees(&placement_from(&row)?) {
                ids.push(row.try_get("id")?);
            }
        }
        Ok(ids)
    }

    /// Returns the ids after `after`, in order, for walking the whole catalog.
    pub async fn ids_after(&self, after: &str, limit: i64) -> Result<Vec<String>> {
        let select =
            sqlx::query_scalar("SELECT id FROM listings WHERE id > $1 ORDER BY id LIMIT $2");
        Ok(select.bind(after).bind(limit).fetch_all(&self.readers).await?)
    }

    /// Says ahead of a save whether it would be refused. The save checks again.
    pub async fn refusal(&self, admission: &Admission) -> Result<Option<Inadmissible>> {
        if admission.is_free() {
            return Ok(None);
        }
        admission.refusal(&mut *self.readers.acquire().await?).await
    }

    /// Erases a listing, unless it has changed since `revision` or has open reports.
    pub async fn erase(&self, id: &str, revision: i64, now: Time) -> Result<()> {
        let mut transaction = self.begin().await?;
        let sql = "SELECT placement FROM listings JOIN watches ON listing_id = id WHERE id = $1 AND revision = $2 \
            AND NOT EXISTS (SELECT 1 FROM abuse_reports WHERE listing_id = $1)";
        let select = sqlx::query(sql).bind(id).bind(revision);
        if let Some(row) = select.fetch_optional(transaction.db()).await? {
            let event =
                Actor::registry().caused(EventKind::erased(&placement_from(&row)?), id, now);
            transaction.erase(id, &[event], now).await?;
        }
        transaction.commit().await
    }
}

/// Reads both rows. Whatever is derived and cannot be read is left blank, and the next crawl then
/// takes the card as a new one and fills it in.
pub(super) fn stored_listing_from(row: &AnyRow) -> Result<StoredListing> {
    let id: String = row.try_get("id")?;
    let derived =
        unless_damaged(&id, row.json("card").and_then(|card| Ok((card, row.json("verdict")?))));
    let is_whole = derived.is_some();
    let (card, verdict) = derived.unwrap_or_default();
    let record = ListingRecord {
        card_url: row.parsed("card_url")?,
        state: row.parsed("state")?,
        state_reason: row.try_get("state_reason")?,
        retired_reason: row.try_get("retired_reason")?,
        deprecation: row.json_or_default("deprecation")?,
        renamed_skills: row.json_or_default("renamed_skills")?,
        internal: row.flag("internal")?,
        created_at: row.time("created_at")?,
        updated_at: row.time("updated_at")?,
        body: row.try_get::<Vec<u8>, _>("body")?.into(),
        digest: row.try_get("digest")?,
        version: row.try_get("version")?,
        placement: placement_from(row)?,
        extended_card: unless_damaged(&id, row.json_or_default("extended_card")).flatten(),
        pins: pins_from(row)?,
        approved_terms: row.try_get("approved_terms")?,
        approved_digest: row.try_get("approved_digest")?,
        waiting: waiting_from(row)?,
        official: row.flag("official")?,
        flagged: row.flag("flagged")?,
        cleared_text: row.try_get("cleared_text")?,
        card,
        verdict,
        id: id.clone(),
    };
    let memory = unless_damaged(&id, row.json("memory")).filter(|_| is_whole);
    let crawl = CrawlState {
        revision: row.try_get("revision")?,
        due_at: row.optional_time("due_at")?,
        postponed_from: row.optional_time("postponed_from")?,
        status: unless_damaged(&id, row.json("status")).unwrap_or_default(),
        memory: memory.unwrap_or_else(|| blank_memory(&record, record.updated_at)),
        uptime: unless_damaged(&id, uptime_from(row)).unwrap_or_default(),
        listing_id: id,
    };
    Ok(StoredListing { record, crawl })
}

fn blank_memory(record: &ListingRecord, due_at: Time) -> CrawlMemory {
    CrawlMemory {
        internal: record.internal,
        team: record.placement.team.clone(),
        retired: record.state == ListingState::Retired,
        ..CrawlMemory::new(record.card_url.clone(), due_at)
    }
}

pub(super) fn crawl_state_from(row: &AnyRow) -> Result<CrawlState> {
    Ok(CrawlState {
        listing_id: row.try_get("listing_id")?,
        revision: row.try_get("revision")?,
        due_at: row.optional_time("due_at")?,
        postponed_from: row.optional_time("postponed_from")?,
        status: row.json("status")?,
        memory: row.json("memory")?,
        uptime: uptime_from(row)?,
    })
}
