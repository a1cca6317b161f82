//! Reading listings as callers see them.

use bytes::Bytes;
use serde::Deserialize;
use sqlx::any::AnyRow;
use sqlx::{Any, AssertSqlSafe, Executor, Row};

use super::rows::{Columns, placeholders};
use super::{Result, Store};
use crate::model::{
    AgentCard, CrawlStatus, JsonListing, Listing, ListingState, UptimeLog, Verdict, Version,
};

macro_rules! select_listings {
    ($rest:literal) => {
        concat!(
            "SELECT id, card_url, host, state, state_reason, internal, endpoint_elsewhere, \
             created_at, updated_at, digest, verdict, card, status \
             FROM listings JOIN watches ON listing_id = id ",
            $rest
        )
    };
}

/// Ids in one statement. A fixed count keeps it prepared; a short list repeats its last id.
const IDS_PER_QUERY: usize = 64;

impl Store {
    /// The listing, in whatever state.
    pub async fn listing(&self, id: &str) -> Result<Option<Listing>> {
        self.listing_row(id).await?.as_ref().map(listing_from).transpose()
    }

    pub async fn json_listing(&self, id: &str) -> Result<Option<JsonListing>> {
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        let read =
            |row: AnyRow| with_card(&row, row.json::<Named>("card")?.name, row.json("card")?);
        self.listing_row(id).await?.map(read).transpose()
    }

    async fn listing_row(&self, id: &str) -> Result<Option<AnyRow>> {
        self.look_up(sqlx::query(select_listings!("WHERE id = CAST($1 AS TEXT)")).bind(id)).await
    }

    /// Those that exist, in whatever state and in no particular order.
    pub async fn listings(&self, ids: &[impl AsRef<str>]) -> Result<Vec<Listing>> {
        let sql = format!(select_listings!("WHERE id IN ({})"), placeholders(1, IDS_PER_QUERY));
        let mut listings = Vec::with_capacity(ids.len());
        for chunk in ids.chunks(IDS_PER_QUERY) {
            let padded = (0..IDS_PER_QUERY).map(|at| chunk[at.min(chunk.len() - 1)].as_ref());
            let select =
                padded.fold(sqlx::query(AssertSqlSafe(sql.as_str())), |query, id| query.bind(id));
            listings.extend(all_listings(select.fetch_all(&self.readers).await?));
        }
        Ok(listings)
    }

    /// Listings that are not `listed`, the most recently changed first.
    pub async fn withheld_listings(&self, state: ListingState, limit: i64) -> Result<Vec<Listing>> {
        let sql = select_listings!(
            "WHERE state <> 'listed' AND state = $1 ORDER BY updated_at DESC LIMIT $2"
        );
        Ok(all_listings(
            sqlx::query(sql).bind(state.as_str()).bind(limit).fetch_all(&self.readers).await?,
        ))
    }

    /// Other listed agents whose preferred endpoint is the same as this one's, originals first.
    pub async fn listings_sharing_endpoint(&self, id: &str, limit: i64) -> Result<Vec<Listing>> {
        let sql = select_listings!(
            "WHERE endpoint = (SELECT endpoint FROM listings WHERE id = $1) AND id <> $1 \
             AND state = 'listed' ORDER BY endpoint_elsewhere, created_at LIMIT $2"
        );
        Ok(all_listings(sqlx::query(sql).bind(id).bind(limit).fetch_all(&self.readers).await?))
    }

    /// The listings of one origin, in whatever state, oldest first.
    pub async fn listings_of_origin(
        &self,
        site: &str,
        origin: &str,
        limit: i64,
    ) -> Result<Vec<Listing>> {
        let sql = select_listings!("WHERE site = $1 AND origin = $2 ORDER BY created_at LIMIT $3");
        Ok(all_listings(
            sqlx::query(sql).bind(site).bind(origin).bind(limit).fetch_all(&self.readers).await?,
        ))
    }

    /// The ids of the listings served from a domain or any name under it.
    pub async fn ids_under_domain(&self, domain: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM listings \
            WHERE host = $1 OR substr(host, length(host) - length($1)) = '.' || $1";
        Ok(sqlx::query_scalar(sql).bind(domain).fetch_all(&self.readers).await?)
    }

    pub async fn count_of_site(&self, site: &str) -> Result<i64> {
        count_of_site(&self.readers, site).await
    }

    pub async fn state(&self, id: &str) -> Result<Option<ListingState>> {
        let select = sqlx::query("SELECT state FROM listings WHERE id = $1").bind(id);
        self.look_up(select).await?.map(|row| row.parsed("state")).transpose()
    }

    /// The bytes last served, with the listing's state.
    pub async fn card_body(&self, id: &str) -> Result<Option<(ListingState, Bytes)>> {
        let select = sqlx::query("SELECT state, body FROM listings WHERE id = $1").bind(id);
        let read =
            |row: AnyRow| Ok((row.parsed("state")?, row.try_get::<Vec<u8>, _>("body")?.into()));
        self.look_up(select).await?.map(read).transpose()
    }

    /// Newest first.
    pub async fn versions(&self, id: &str) -> Result<Vec<Version>> {
        let sql = "SELECT number, digest, seen_at, changes FROM versions \
            WHERE listing_id = $1 ORDER BY number DESC";
        let rows = sqlx::query(sql).bind(id).fetch_all(&self.readers).await?;
        let version = |row: &AnyRow| {
            let (number, digest) = (row.try_get("number")?, row.try_get("digest")?);
            Ok(Version::new(number, digest, row.time("seen_at")?, row.json("changes")?))
        };
        rows.iter().map(version).collect()
    }

    pub async fn uptime_log(&self, id: &str) -> Result<UptimeLog> {
        let select = sqlx::query("SELECT uptime FROM watches WHERE listing_id = $1").bind(id);
        self.look_up(select)
            .await?
            .as_ref()
            .map_or(Ok(UptimeLog::default()), super::entries::uptime_from)
    }
}

/// In whatever state, so that listing and retiring in turn cannot fill the database.
pub(super) async fn count_of_site(
    db: impl Executor<'_, Database = Any>,
    site: &str,
) -> Result<i64> {
    Ok(sqlx::query_scalar("SELECT COUNT(*) FROM listings WHERE site = $1")
        .bind(site)
        .fetch_one(db)
        .await?)
}

/// A damaged record is logged and left out, so that it cannot hold up the others.
fn all_listings(rows: Vec<AnyRow>) -> Vec<Listing> {
    let read = |row: &AnyRow| {
        let id = row.try_get::<&str, _>("id").unwrap_or_default();
        listing_from(row).inspect_err(|error| tracing::error!(id, "{error}")).ok()
    };
    rows.iter().filter_map(read).collect()
}

fn listing_from(row: &AnyRow) -> Result<Listing> {
    let card: AgentCard = row.json("card")?;
    with_card(row, card.name.clone(), card)
}

fn with_card<Card>(row: &AnyRow, name: String, card: Card) -> Result<Listing<Card>> {
    let status: CrawlStatus = row.json("status")?;
    let mut verdict: Verdict = row.json("verdict")?;
    verdict.findings.extend(status.probe_finding);
    Ok(Listing {
        id: row.try_get("id")?,
        name,
        card_url: row.try_get("card_url")?,
        host: row.try_get("host")?,
        state: row.parsed("state")?,
        state_reason: row.try_get("state_reason")?,
        endpoint_elsewhere: row.flag("endpoint_elsewhere")?,
        internal: row.flag("internal")?,
        created_at: row.time("created_at")?,
        updated_at: row.time("updated_at")?,
        fetched_at: status.fetched_at,
        fetch_problem: status.fetch_problem,
        digest: row.try_get("digest")?,
        health: status.health,
        listable: true,
        card,
        verdict,
    })
}
