//! A listing's record as a row of `listings`.

use std::sync::LazyLock;

use sqlx::Row;
use sqlx::any::AnyRow;

use super::Result;
use super::rows::{Columns, placeholders, to_json, unless_damaged};
use super::transaction::WriteTransaction;
use crate::model::{
    ListingRecord, PinHolder, Pins, Placement, Standing, WaitingVersion, cut, hash_of, host_of,
    origin_of, place_of, site_of,
};

/// The columns that a record is written to, in the order in which `put_record` binds them. Of the
/// rest, comparisons write `copy_of` and `namesake_of`, and discovery `representative_queries`.
const COLUMNS: [&str; 38] = [
    "id",
    "card_url",
    "place",
    "digest",
    "origin",
    "host",
    "site",
    "endpoint",
    "state",
    "state_reason",
    "retired_reason",
    "internal",
    "endpoint_elsewhere",
    "created_at",
    "updated_at",
    "version",
    "search_text",
    "verdict",
    "card",
    "body",
    "pinned_keys",
    "pinned_by",
    "pinned_for",
    "pin_request",
    "pin_request_due",
    "approved_terms",
    "approved_digest",
    "waiting_digest",
    "waiting_report",
    "waiting_body",
    "official",
    "flagged",
    "cleared_text",
    "deprecation",
    "renamed_skills",
    "extended_card",
    "placement",
    "team",
];

static INSERT: LazyLock<String> = LazyLock::new(|| {
    format!(
        "INSERT INTO listings ({}) SELECT {} \
         WHERE NOT EXISTS (SELECT 1 FROM listings WHERE place = $3 AND digest = $4) ON CONFLICT DO NOTHING",
        COLUMNS.join(", "),
        placeholders(1, COLUMNS.len())
    )
});

static UPDATE: LazyLock<String> = LazyLock::new(|| {
    let assignments = COLUMNS.iter().zip(1..).skip(1).map(|(name, at)| format!("{name} = ${at}"));
    format!(
        "UPDATE listings SET {} \
         WHERE id = $1 AND EXISTS (SELECT 1 FROM watches WHERE listing_id = $1 AND revision = ${}) \
         AND NOT EXISTS (SELECT 1 FROM listings other WHERE other.card_url = $2 AND other.id <> $1)",
        assignments.collect::<Vec<_>>().join(", "),
        COLUMNS.len() + 1
    )
});

impl WriteTransaction {
    /// Writes only if the crawl state is still at `revision`, so that saving that cannot fail next.
    /// A new listing also gives way to one with the same card at another spelling of its URL.
    pub(super) async fn put_record(
        &mut self,
        record: &ListingRecord,
        revision: i64,
    ) -> Result<bool> {
        let (url, pins, waiting) =
            (&record.card_url, record.pins.as_ref(), record.waiting.as_deref());
        let (holder, request) =
            (pins.and_then(|it| it.holder.as_ref()), pins.and_then(|it| it.request.as_ref()));
        let without_nul = |reason: &String| reason.replace('\0', "");
        let mut statement =
            sqlx::query(if revision == 0 { INSERT.as_str() } else { UPDATE.as_str() })
                .bind(&record.id)
                .bind(url.as_str())
                .bind(place_of(url))
                .bind(&record.digest)
                .bind(origin_of(url))
                .bind(host_of(url))
                .bind(site_of(url))
                .bind(endpoint_key(record))
                .bind(record.state.as_str())
                .bind(record.state_reason.as_ref().map(without_nul))
                .bind(record.retired_reason.as_ref().map(without_nul))
                .bind(i64::from(record.internal))
                .bind(i64::from(record.card.is_endpoint_elsewhere(url)))
                .bind(record.created_at.timestamp_millis())
                .bind(record.updated_at.timestamp_millis())
                .bind(record.version)
                .bind(search_text(record))
                .bind(to_json(&record.verdict))
                .bind(to_json(&record.card))
                .bind(&record.body[..])
                .bind(pins.map(|it| it.jwks.as_str()))
                .bind(holder.map(|it| it.proof.as_str()))
                .bind(holder.map(|it| it.origin.as_str()))
                .bind(request.map(to_json))
                .bind(request.map(|it| it.effective_at.timestamp_millis()))
                .bind(record.approved_terms.as_deref())
                .bind(record.approved_digest.as_deref())
                .bind(waiting.map(|it| it.digest.as_str()))
                .bind(waiting.map(|it| to_json(&it.report)))
                .bind(waiting.map(|it| &it.body[..]))
                .bind(i64::from(record.official))
                .bind(i64::from(record.flagged))
                .bind(record.cleared_text.as_deref())
                .bind(record.deprecation.as_ref().map(to_json))
                .bind(Some(&record.renamed_skills).filter(|ids| !ids.is_empty()).map(to_json))
                .bind(record.extended_card.as_ref().map(to_json))
                .bind(placement_column(&record.placement))
                .bind(record.placement.team.as_ref().map(|team| team.as_str()));
        if revision != 0 {
            statement = statement.bind(revision);
        }
        Ok(statement.execute(self.db()).await?.rows_affected() == 1)
    }
}

/// Returns what the operator's queues find a listing by. It is short enough for PostgreSQL to index.
fn search_text(record: &ListingRecord) -> String {
    let waiting = record.waiting.as_ref().and_then(|it| it.report.card.as_ref());
    let (new_name, reason) =
        (waiting.map_or("", |card| &card.name), record.state_reason.as_deref());
    let parts = [
        &record.id,
        &record.card.name,
        new_name,
        record.card_url.as_str(),
        reason.unwrap_or_default(),
    ];
    parts.map(|part: &str| cut(part, 200)).join(" ").to_lowercase().replace('\0', "")
}

/// Returns a hash of the preferred endpoint. PostgreSQL cannot index text as long as that may be.
fn endpoint_key(record: &ListingRecord) -> String {
    let endpoint = record.card.supported_interfaces.first();
    let address = endpoint.map(|first| (first.url.trim_end_matches('/'), &first.tenant));
    hash_of(to_json(&address))
}

pub(super) fn pins_from(row: &AnyRow) -> Result<Option<Pins>> {
    let Some(jwks) = row.try_get("pinned_keys")? else { return Ok(None) };
    let proof: Option<String> = row.try_get("pinned_by")?;
    let holder =
        proof.zip(row.try_get("pinned_for")?).map(|(proof, origin)| PinHolder { proof, origin });
    Ok(Some(Pins { jwks, holder, request: row.json_or_default("pin_request")? }))
}

/// A waiting version that cannot be read is left out, and returns when its card is next served anew.
pub(super) fn waiting_from(row: &AnyRow) -> Result<Option<Box<WaitingVersion>>> {
    let Some(digest) = row.try_get("waiting_digest")? else { return Ok(None) };
    let body = row.try_get::<Vec<u8>, _>("waiting_body")?.into();
    let report = unless_damaged(row.try_get("id")?, row.json("waiting_report"));
    Ok(report.map(|report| Box::new(WaitingVersion { digest, body, report })))
}

pub(super) fn standing_from(row: &AnyRow) -> Result<Standing> {
    Ok(Standing {
        official: row.flag("official")?,
        flagged: row.flag("flagged")?,
        copy_of: row.try_get("copy_of")?,
        namesake_of: row.try_get("namesake_of")?,
    })
}

/// Returns a placement as it is stored: null for the default, which spares most reads any parsing.
pub(super) fn placement_column(placement: &Placement) -> Option<String> {
    (!placement.is_default()).then(|| to_json(placement))
}

pub(super) fn placement_from(row: &AnyRow) -> Result<Placement> {
    row.json_or_default("placement")
}
