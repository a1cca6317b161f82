//! Reading listings as callers see them. Every read takes what the reader may see.

use serde::Deserialize;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::database::Statement;
use super::record::{pins_from, placement_from, standing_from};
use super::rows::{
    Columns, padded, placeholders, readable, rows_that_fit, unless_damaged, uptime_from,
};
use super::{ROWS_PER_PAGE, Result, Store};
use crate::model::{
    AgentCard, CrawlStatus, ExtendedCard, JsonListing, Listing, ListingPage, ListingState, Team,
    Unseen, UptimeLog, Verdict, Visibility,
};

macro_rules! select_listings {
    ($rest:literal) => {
        concat!(
            "SELECT id, card_url, origin, host, state, state_reason, internal, endpoint_elsewhere, \
             created_at, updated_at, digest, verdict, card, status, deprecation, renamed_skills, \
             official, flagged, copy_of, namesake_of, pin_request_due, waiting_digest, placement, \
             pinned_keys, pinned_by, pinned_for, pin_request, \
             COALESCE(postponed_from, due_at) AS due_at \
             FROM listings JOIN watches ON listing_id = id ",
            $rest
        )
    };
}

/// Selects the ids and sizes from which a page is cut, with a limit and an offset.
macro_rules! select_page {
    ($rest:literal) => {
        concat!(
            "SELECT id, placement, CAST(OCTET_LENGTH(card) + OCTET_LENGTH(verdict) + \
             COALESCE(OCTET_LENGTH(waiting_report), 0) AS BIGINT) AS bytes FROM listings ",
            $rest
        )
    };
}

const ONE_LISTING: &str = select_listings!("WHERE id = CAST($1 AS TEXT)");
const IDS_PER_QUERY: usize = 64;
const DUPLICATES_PER_PAGE: i64 = 10;
const DUPLICATES_READ_AHEAD: i64 = 500;
const OWNED_PER_PAGE: i64 = 1000;

/// What was read of a listing, or why the reader gets nothing.
pub(super) type Seen<T> = std::result::Result<T, Unseen>;

impl Store {
    /// Returns one listing.
    pub async fn listing(&self, visibility: &Visibility, id: &str) -> Result<Seen<Listing>> {
        self.read_visible(visibility, ONE_LISTING, id, listing_from).await
    }

    /// Returns one listing with its card as unparsed JSON.
    pub async fn json_listing(
        &self,
        visibility: &Visibility,
        id: &str,
    ) -> Result<Seen<JsonListing>> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        let read =
            |row: &AnyRow| with_card(row, row.json::<Named>("card")?.name, row.json("card")?);
        self.read_visible(visibility, ONE_LISTING, id, read).await
    }

    /// Returns a listing's extended card, if it has one that the reader may see. No other read has it,
    /// since some show a listing to a caller on the registry's own authority.
    pub async fn extended_card<Card>(
        &self,
        visibility: &Visibility,
        listing: &Listing<Card>,
    ) -> Result<Option<ExtendedCard>> {
        let team = listing.placement.team.as_ref();
        if !team.is_some_and(|team| visibility.sees_extended_card_of(team)) {
            return Ok(None);
        }
        let select = sqlx::query("SELECT extended_card FROM listings WHERE id = $1");
        let row = self.look_up(select.bind(&listing.id)).await?;
        let read = |row: AnyRow| unless_damaged(&listing.id, row.json_or_default("extended_card"))?;
        Ok(row.and_then(read).filter(|it: &ExtendedCard| Some(&it.team) == team))
    }

    /// Returns the bytes of a listing's normalised card without reading it, or 0 if there is none.
    pub async fn card_size(&self, id: &str) -> Result<usize> {
        let sql = "SELECT CAST(OCTET_LENGTH(card) AS BIGINT) AS bytes FROM listings WHERE id = $1";
        self.look_up(sqlx::query(sql).bind(id)).await?.map_or(Ok(0), |row| row.size("bytes"))
    }

    /// Returns a listing's state.
    pub async fn state(&self, visibility: &Visibility, id: &str) -> Result<Seen<ListingState>> {
        let sql = "SELECT state, origin, placement FROM listings WHERE id = $1";
        self.read_visible(visibility, sql, id, |row| row.parsed("state")).await
    }

    /// Returns a listing's probe results.
    pub async fn uptime_log(&self, visibility: &Visibility, id: &str) -> Result<Seen<UptimeLog>> {
        let sql = "SELECT state, origin, placement, uptime FROM listings JOIN watches ON listing_id = id \
            WHERE id = CAST($1 AS TEXT)";
        let read = |row: &AnyRow| Ok(unless_damaged(id, uptime_from(row)).unwrap_or_default());
        self.read_visible(visibility, sql, id, read).await
    }

    /// Returns those of the listings that exist and may be seen, in no particular order.
    pub async fn listings(
        &self,
        visibility: &Visibility,
        ids: &[impl AsRef<str>],
    ) -> Result<Vec<Listing>> {
        let sql = format!(select_listings!("WHERE id IN ({})"), placeholders(1, IDS_PER_QUERY));
        let mut listings = Vec::with_capacity(ids.len());
        for chunk in ids.chunks(IDS_PER_QUERY) {
            let select = sqlx::query(AssertSqlSafe(sql.as_str()));
            let select = padded(chunk, IDS_PER_QUERY).fold(select, |it, id| it.bind(id));
            let read = |row: &AnyRow| {
                admits(visibility, row)?.ok().map(|()| listing_from(row)).transpose()
            };
            listings.extend(
                readable(&select.fetch_all(&self.readers).await?, read).into_iter().flatten(),
            );
        }
        Ok(listings)
    }

    /// Returns a page of the other listed agents that have this one's preferred endpoint, that it is a
    /// copy or namesake of, or that are its copies or namesakes. Originals come first.
    pub async fn duplicates(
        &self,
        visibility: &Visibility,
        id: &str,
        offset: u32,
    ) -> Result<ListingPage> {
        // SQLite knows a value's length without reading past the card before it.
        let sql = select_page!(
            "WHERE id IN (SELECT id FROM listings WHERE endpoint = (SELECT endpoint FROM listings WHERE id = $1) \
             UNION SELECT id FROM listings WHERE copy_of = $1 UNION SELECT id FROM listings WHERE namesake_of = $1 \
             UNION SELECT copy_of FROM listings WHERE id = $1 UNION SELECT namesake_of FROM listings WHERE id = $1) \
             AND id <> $1 AND state = 'listed' \
             ORDER BY OCTET_LENGTH(copy_of) IS NOT NULL, OCTET_LENGTH(namesake_of) IS NOT NULL, \
             endpoint_elsewhere, created_at, id LIMIT $2"
        );
        let select = sqlx::query(sql).bind(id).bind(i64::from(offset) + DUPLICATES_READ_AHEAD);
        // Those that the reader may not see take no place on a page.
        let mut sizes = select.fetch_all(&self.readers).await?;
        sizes.retain(|row| placement_from(row).is_ok_and(|it| visibility.sees(&it)));
        let sizes = sizes.get(offset as usize..).unwrap_or_default();
        self.page_from(visibility, sizes, DUPLICATES_PER_PAGE, offset).await
    }

    /// Returns a page of the listings of one origin, the oldest first.
    pub async fn listings_of_origin(
        &self,
        visibility: &Visibility,
        site: &str,
        origin: &str,
        offset: u32,
    ) -> Result<ListingPage> {
        let sql = select_page!(
            "WHERE site = $1 AND origin = $2 ORDER BY created_at, id LIMIT $3 OFFSET $4"
        );
        let select = sqlx::query(sql).bind(site).bind(origin);
        self.listing_page(visibility, select, OWNED_PER_PAGE, offset).await
    }

    /// Returns a page of one team's listings, the oldest first.
    pub async fn listings_of_team(
        &self,
        visibility: &Visibility,
        team: &Team,
        offset: u32,
    ) -> Result<ListingPage> {
        let sql = select_page!("WHERE team = $1 ORDER BY created_at, id LIMIT $2 OFFSET $3");
        self.listing_page(visibility, sqlx::query(sql).bind(team.as_str()), ROWS_PER_PAGE, offset)
            .await
    }

    /// Returns the teams that have a listing, in alphabetical order.
    pub async fn teams(&self) -> Result<Vec<Team>> {
        let sql = "SELECT DISTINCT team FROM listings WHERE team IS NOT NULL ORDER BY team";
        Ok(readable(&sqlx::query(sql).fetch_all(&self.readers).await?, |row| row.parsed("team")))
    }

    /// Reads the sizes first, so that no more cards are loaded than fit in a page.
    async fn listing_page(
        &self,
        visibility: &Visibility,
        select: Statement<'_>,
        most: i64,
        offset: u32,
    ) -> Result<ListingPage> {
        let sizes = select.bind(most + 1).bind(i64::from(offset)).fetch_all(&self.readers).await?;
        self.page_from(visibility, &sizes, most, offset).await
    }

    /// Reads the listings of as many of the rows, which start at `offset`, as fit in a page.
    pub(super) async fn page_from(
        &self,
        visibility: &Visibility,
        sizes: &[AnyRow],
        most: i64,
        offset: u32,
    ) -> Result<ListingPage> {
        let shown = rows_that_fit(sizes)?.min(most as usize);
        let ids: Vec<String> = readable(&sizes[..shown], |row| Ok(row.try_get("id")?));
        let mut listings = self.listings(visibility, &ids).await?;
        listings.sort_by_cached_key(|listing| ids.iter().position(|id| *id == listing.id));
        let next_cursor = (shown < sizes.len()).then(|| (offset as usize + shown).to_string());
        Ok(ListingPage { listings, next_cursor })
    }

    /// Looks up a listing's row, which must have `state`, `origin` and `placement`. `$1` is the id.
    pub(super) async fn visible_row(
        &self,
        visibility: &Visibility,
        sql: &'static str,
        id: &str,
    ) -> Result<Seen<AnyRow>> {
        // PostgreSQL refuses a NUL in text, and no id has one.
        let found = self.look_up(sqlx::query(sql).bind(if id.contains('\0') { "" } else { id }));
        let Some(row) = found.await? else { return Ok(Err(Unseen::Absent)) };
        Ok(admits(visibility, &row)?.map(|()| row))
    }

    pub(super) async fn read_visible<T>(
        &self,
        visibility: &Visibility,
        sql: &'static str,
        id: &str,
        read: impl FnOnce(&AnyRow) -> Result<T>,
    ) -> Result<Seen<T>> {
        match self.visible_row(visibility, sql, id).await? {
            Ok(row) => read(&row).map(Ok),
            Err(unseen) => Ok(Err(unseen)),
        }
    }
}

fn admits(visibility: &Visibility, row: &AnyRow) -> Result<Seen<()>> {
    Ok(visibility.admits(row.parsed("state")?, row.try_get("origin")?, &placement_from(row)?))
}

fn listing_from(row: &AnyRow) -> Result<Listing> {
    let card: AgentCard = row.json("card")?;
    with_card(row, card.name.clone(), card)
}

fn with_card<Card>(row: &AnyRow, name: String, card: Card) -> Result<Listing<Card>> {
    let id: String = row.try_get("id")?;
    let status: CrawlStatus = unless_damaged(&id, row.json("status")).unwrap_or_default();
    let mut verdict: Verdict = row.json("verdict")?;
    let standing = standing_from(row)?;
    verdict.findings.extend(status.probe_findings.into_iter().chain(standing.findings()));
    Ok(Listing {
        id,
        name,
        card_url: row.try_get("card_url")?,
        host: row.try_get("host")?,
        state: row.parsed("state")?,
        state_reason: row.try_get("state_reason")?,
        endpoint_elsewhere: row.flag("endpoint_elsewhere")?,
        deprecation: row.json_or_default("deprecation")?,
        renamed_skills: row.json_or_default("renamed_skills")?,
        standing,
        placement: placement_from(row)?,
        extended_card: None,
        pins: unless_damaged(row.try_get("id")?, pins_from(row)).flatten(),
        pins_change_at: row.optional_time("pin_request_due")?,
        waiting_digest: row.try_get("waiting_digest")?,
        internal: row.flag("internal")?,
        created_at: row.time("created_at")?,
        updated_at: row.time("updated_at")?,
        redirected_from: status.redirected_from.map(Into::into),
        fetched_at: status.fetched_at,
        fetch_problem: status.fetch_problem,
        overdue_since: None,
        due_at: row.optional_time("due_at")?,
        digest: row.try_get("digest")?,
        health: status.health,
        listable: true,
        card,
        verdict,
    })
}
