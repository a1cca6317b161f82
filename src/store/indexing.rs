//! What the search indexes read: the change rows with their sizes, and search documents.

use futures_util::TryStreamExt;
use serde::Deserialize;
use serde_json::json;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::manifest_queries::queries_from;
use super::record::{placement_from, standing_from};
use super::rows::{Columns, padded, placeholders, unless_damaged};
use super::{Result, Store, StoreError};
use crate::model::search::{CAPABILITIES, SearchDocument, SignatureSummary, SkillDocument};
use crate::model::{AgentCard, AuthKind, CrawlStatus, HealthStatus, Interface, Provider, Verdict};

/// The most ids that [`Store::search_documents`] reads with one statement.
pub const DOCUMENTS_PER_QUERY: usize = 64;

/// The latest change of one listing, as an index needs to know it before reading the card.
#[derive(Clone, Debug)]
pub struct IndexChange {
    pub id: String,
    pub sequence: i64,
    /// Its site and the bytes of its card, or nothing if it is no longer listed.
    pub listed: Option<(String, usize)>,
}

impl Store {
    /// Returns the changes after a sequence number, the oldest first. It reads no card.
    pub async fn index_changes(&self, after: i64, limit: usize) -> Result<Vec<IndexChange>> {
        let sql = "SELECT listing_id, sequence, site, CAST(LENGTH(body) AS BIGINT) AS bytes \
            FROM changes LEFT JOIN listings ON id = listing_id AND state = 'listed' \
            WHERE sequence > CAST($1 AS BIGINT) ORDER BY sequence LIMIT CAST($2 AS BIGINT)";
        let select = sqlx::query(sql).bind(after).bind(limit as i64);
        let change = |row: &AnyRow| {
            let site: Option<String> = row.try_get("site")?;
            let bytes: Option<i64> = row.try_get("bytes")?;
            Ok(IndexChange {
                id: row.try_get("listing_id")?,
                sequence: row.try_get("sequence")?,
                listed: site.zip(bytes.map(|bytes| bytes as usize)),
            })
        };
        select.fetch_all(&self.readers).await?.iter().map(change).collect()
    }

    /// Returns the listings that left some readers' sight after one change and up to another.
    pub async fn concealed_ids(&self, after: i64, until: i64) -> Result<Vec<String>> {
        let sql = "SELECT listing_id FROM concealments \
            WHERE sequence > CAST($1 AS BIGINT) AND sequence <= CAST($2 AS BIGINT)";
        Ok(sqlx::query_scalar(sql).bind(after).bind(until).fetch_all(&self.readers).await?)
    }

    /// Returns the search documents of those ids that are listed, extended ones too, in no particular
    /// order. A damaged record is logged and left out, so that it cannot hold up the others.
    pub async fn search_documents(&self, ids: &[impl AsRef<str>]) -> Result<Vec<SearchDocument>> {
        let sql = format!(
            "SELECT id, digest, card_url, host, site, endpoint_elsewhere, created_at, updated_at, verdict, \
             card, status, official, flagged, copy_of, namesake_of, deprecation, renamed_skills, \
             representative_queries, placement, extended_card FROM listings JOIN watches ON listing_id = id \
             WHERE id IN ({}) AND state = 'listed'",
            placeholders(1, DOCUMENTS_PER_QUERY)
        );
        let mut documents = Vec::with_capacity(ids.len());
        for chunk in ids.chunks(DOCUMENTS_PER_QUERY) {
            let select = sqlx::query(AssertSqlSafe(sql.as_str()));
            let select = padded(chunk, DOCUMENTS_PER_QUERY).fold(select, |it, id| it.bind(id));
            let mut rows = select.fetch(&self.readers);
            while let Some(row) = rows.try_next().await? {
                let id = row.try_get::<&str, _>("id")?;
                let read = documents_from(&row).inspect_err(|it| tracing::error!(id, "{it}"));
                documents.extend(read.unwrap_or_default());
            }
        }
        Ok(documents)
    }
}

/// The members of a stored card that search reads. The rest, such as an extension's `params`, is
/// skipped without being built in memory.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SearchedCard {
    name: String,
    display_name: Option<String>,
    description: String,
    version: String,
    supported_interfaces: Vec<Interface>,
    provider: Option<Provider>,
    capabilities: SearchedCapabilities,
    default_input_modes: Vec<String>,
    default_output_modes: Vec<String>,
    skills: Vec<SkillDocument>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct SearchedCapabilities {
    streaming: Option<bool>,
    push_notifications: Option<bool>,
    extended_agent_card: Option<bool>,
    extensions: Vec<SearchedExtension>,
}

#[derive(Deserialize)]
struct SearchedExtension {
    uri: String,
    #[serde(default)]
    required: bool,
}

impl SearchedCapabilities {
    fn required_extensions(&self) -> Vec<String> {
        self.extensions.iter().filter(|it| it.required).map(|it| it.uri.clone()).collect()
    }

    fn names(self) -> Vec<String> {
        let flags = [self.streaming, self.push_notifications, self.extended_agent_card];
        let named = CAPABILITIES.into_iter().zip(flags).filter(|(_, flag)| *flag == Some(true));
        let uris = self.extensions.into_iter().map(|it| it.uri).filter(|uri| uri.contains(':'));
        named.map(|(name, _)| name.to_owned()).chain(uris).collect()
    }
}

#[derive(Default, Deserialize)]
struct SearchedExtendedCard {
    skills: Vec<SkillDocument>,
}

fn documents_from(row: &AnyRow) -> Result<Vec<SearchDocument>> {
    let standing = standing_from(row)?;
    let card: SearchedCard = match standing.flagged {
        true => {
            serde_json::from_value(json!(row.json::<AgentCard>("card")?.without_instructions()))
                .map_err(StoreError::damaged)?
        }
        false => row.json("card")?,
    };
    let Verdict { signature, mut auth, .. } = row.json("verdict")?;
    let status: Option<CrawlStatus> = unless_damaged(row.try_get("id")?, row.json("status"));
    let CrawlStatus { health, is_stale, .. } = status.unwrap_or_default();
    // The endpoint's refusal outweighs a card that asks for no credential.
    if health.status == HealthStatus::AuthRequired {
        auth.retain(|&kind| kind != AuthKind::None);
        auth.extend(auth.is_empty().then_some(AuthKind::Unknown));
    }
    let document = SearchDocument {
        id: row.try_get("id")?,
        is_superseded: false,
        name: card.name,
        display_name: card.display_name.unwrap_or_default(),
        representative_queries: queries_from(row).unwrap_or_default(),
        description: card.description,
        version: card.version,
        digest: row.try_get("digest")?,
        card_url: row.try_get("card_url")?,
        host: row.try_get("host")?,
        site: row.try_get("site")?,
        provider: card.provider.unwrap_or_default().organization,
        interfaces: health.usable_interfaces(&card.supported_interfaces),
        is_redirected: health.is_redirected_elsewhere(),
        required_extensions: card.capabilities.required_extensions(),
        capabilities: card.capabilities.names(),
        input_modes: card.default_input_modes,
        output_modes: card.default_output_modes,
        skills: card.skills,
        renamed_skills: row.json_or_default("renamed_skills")?,
        deprecation: row.json_or_default("deprecation")?,
        signature: SignatureSummary {
            status: signature.status,
            binding: signature.binding,
            verified: signature.verified,
        },
        auth,
        standing,
        placement: placement_from(row)?,
        endpoint_elsewhere: row.flag("endpoint_elsewhere")?,
        created_at: row.try_get("created_at")?,
        updated_at: row.try_get("updated_at")?,
        is_stale,
        health: health.status,
    };
    let extended: Option<SearchedExtendedCard> =
        unless_damaged(&document.id, row.json_or_default("extended_card"));
    Ok(document.with_extended(extended.unwrap_or_default().skills))
}
