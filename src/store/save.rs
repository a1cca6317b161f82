//! Saving one change to a listing: its checks, its two rows, its events and its change row.

use super::rows::to_json;
use super::transaction::WriteTransaction;
use super::{Admission, Inadmissible, ReplacedCard, Result, StoreError};
use crate::model::{
    CrawlState, Event, ListingRecord, Time, hash_of, host_of, origin_of, place_of, site_of,
};

/// One atomic change to one listing.
#[derive(Debug)]
pub struct Save {
    pub at: Time,
    /// The crawl state, with the revision at which it was read.
    pub crawl: CrawlState,
    /// Absent when only the crawl state changed.
    pub record: Option<Box<ListingRecord>>,
    pub admission: Admission,
    pub events: Vec<Event>,
    pub replaced_card: Option<ReplacedCard>,
    /// Whether followers of the change feed need to hear of it.
    pub is_announced: bool,
    pub merged: Option<Merged>,
}

/// Another listing of the same agent, which gives up its URL and its reports to the saved one.
#[derive(Debug)]
pub struct Merged {
    pub id: String,
    /// The revision at which it was read.
    pub revision: i64,
    pub events: Vec<Event>,
}

/// The outcome of a save. Unless it is `Done`, nothing was written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Saved {
    Done,
    /// The listing has changed since it was read, or another has taken its address.
    Conflict,
    Refused(Inadmissible),
}

impl WriteTransaction {
    pub(super) async fn save(&mut self, save: &Save) -> Result<Saved> {
        let (id, revision) = (&save.crawl.listing_id, save.crawl.revision);
        if let Some(refusal) = save.admission.refusal(self.db()).await? {
            return Ok(Saved::Refused(refusal));
        }
        if let Some(merged) = &save.merged
            && !self.merge(merged, save).await?
        {
            return Ok(Saved::Conflict);
        }
        if let Some(record) = &save.record
            && !self.put_record(record, revision).await?
        {
            // After a merge there is something to undo, which only an error does.
            let is_clean = save.merged.is_none();
            return is_clean
                .then_some(Saved::Conflict)
                .ok_or(StoreError::damaged("a URL is taken"));
        }
        if !self.put_crawl_state(&save.crawl, save.at).await? {
            return Ok(Saved::Conflict);
        }
        self.log(&save.events).await?;
        if let (Some(card), Some(record)) = (&save.replaced_card, &save.record) {
            self.keep_card(id, site_of(&record.card_url), card).await?;
        }
        if save.is_announced {
            self.announce(id, save.at).await?;
        }
        Ok(Saved::Done)
    }

    /// Returns false, having changed nothing, if either listing has changed since it was read.
    async fn merge(&mut self, merged: &Merged, into: &Save) -> Result<bool> {
        let id = &into.crawl.listing_id;
        let sql = "SELECT COUNT(*) FROM watches \
            WHERE listing_id = $1 AND revision = $2 OR listing_id = $3 AND revision = $4";
        let count = sqlx::query_scalar(sql).bind(id).bind(into.crawl.revision);
        let unchanged: i64 =
            count.bind(&merged.id).bind(merged.revision).fetch_one(self.db()).await?;
        if unchanged != 2 {
            return Ok(false);
        }
        let hand_over =
            sqlx::query("UPDATE abuse_reports SET listing_id = $1 WHERE listing_id = $2");
        hand_over.bind(id).bind(&merged.id).execute(self.db()).await?;
        self.erase(&merged.id, &merged.events, into.at).await?;
        Ok(true)
    }

    /// Erases a listing and its history, and frees its URL. Its entries in the audit log stay.
    pub(super) async fn erase(&mut self, id: &str, events: &[Event], at: Time) -> Result<()> {
        sqlx::query("DELETE FROM listings WHERE id = $1").bind(id).execute(self.db()).await?;
        let history = sqlx::query("DELETE FROM events WHERE subject = $1 AND type <> 'audit'");
        history.bind(id).execute(self.db()).await?;
        self.log(events).await?;
        self.announce(id, at).await
    }

    /// Writes only if the crawl state is still at `revision`, so that saving that cannot fail next.
    /// A new listing also gives way to one with the same card at another spelling of its URL.
    async fn put_record(&mut self, record: &ListingRecord, revision: i64) -> Result<bool> {
        let insert = "INSERT INTO listings (id, card_url, place, origin, host, site, endpoint, state, \
            state_reason, internal, endpoint_elsewhere, created_at, updated_at, digest, version, \
            pinned_keys, approved_terms, verdict, card, body, retired_reason, deprecation, renamed_skills) \
            SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, \
            $22, $23 \
            WHERE NOT EXISTS (SELECT 1 FROM listings WHERE place = $3 AND digest = $14) \
            ON CONFLICT DO NOTHING";
        let update = "UPDATE listings SET card_url = $2, place = $3, origin = $4, host = $5, site = $6, \
            endpoint = $7, state = $8, state_reason = $9, internal = $10, endpoint_elsewhere = $11, \
            created_at = $12, updated_at = $13, digest = $14, version = $15, pinned_keys = $16, \
            approved_terms = $17, verdict = $18, card = $19, body = $20, retired_reason = $21, \
            deprecation = $22, renamed_skills = $23 \
            WHERE id = $1 AND EXISTS (SELECT 1 FROM watches WHERE listing_id = $1 AND revision = $24) \
            AND NOT EXISTS (SELECT 1 FROM listings other WHERE other.card_url = $2 AND other.id <> $1)";
        let url = &record.card_url;
        let mut statement = sqlx::query(if revision == 0 { insert } else { update })
            .bind(&record.id)
            .bind(url.as_str())
            .bind(place_of(url))
            .bind(origin_of(url))
            .bind(host_of(url))
            .bind(site_of(url))
            .bind(endpoint_key(record))
            .bind(record.state.as_str())
            .bind(record.state_reason.as_ref().map(|reason| reason.replace('\0', "")))
            .bind(i64::from(record.internal))
            .bind(i64::from(record.card.is_endpoint_elsewhere(url)))
            .bind(record.created_at.timestamp_millis())
            .bind(record.updated_at.timestamp_millis())
            .bind(&record.digest)
            .bind(record.version)
            .bind(record.pinned_keys.as_deref())
            .bind(record.approved_terms.as_deref())
            .bind(to_json(&record.verdict))
            .bind(to_json(&record.card))
            .bind(&record.body[..])
            .bind(record.retired_reason.as_ref().map(|reason| reason.replace('\0', "")))
            .bind(record.deprecation.as_ref().map(to_json))
            .bind(Some(&record.renamed_skills).filter(|ids| !ids.is_empty()).map(to_json));
        if revision != 0 {
            statement = statement.bind(revision);
        }
        Ok(statement.execute(self.db()).await?.rows_affected() == 1)
    }

    /// Writes only if the revision is unchanged. It also ends any lease.
    async fn put_crawl_state(&mut self, crawl: &CrawlState, at: Time) -> Result<bool> {
        let insert = "INSERT INTO watches \
            (listing_id, revision, due_at, status, memory, uptime, scheduled_at, postponed_from, \
            redirected_from) VALUES ($1, $2 + 1, $3, $4, $5, $6, $7, $8, $9)";
        let update = "UPDATE watches SET revision = $2 + 1, due_at = $3, leased_by = NULL, \
            status = $4, memory = $5, uptime = $6, scheduled_at = $7, postponed_from = $8, \
            redirected_from = $9 WHERE listing_id = $1 AND revision = $2";
        let statement = sqlx::query(if crawl.revision == 0 { insert } else { update })
            .bind(&crawl.listing_id)
            .bind(crawl.revision)
            .bind(crawl.due_at.map(|at| at.timestamp_millis()))
            .bind(to_json(&crawl.status))
            .bind(to_json(&crawl.memory))
            .bind(postcard::to_stdvec(&crawl.uptime).map_err(StoreError::damaged)?)
            .bind(at.timestamp_millis())
            .bind(crawl.postponed_from.map(|at| at.timestamp_millis()))
            .bind(crawl.status.redirected_from.as_ref().map(url::Url::as_str));
        Ok(statement.execute(self.db()).await?.rows_affected() == 1)
    }
}

/// Returns a hash of the preferred endpoint. PostgreSQL cannot index text as long as that may be.
fn endpoint_key(record: &ListingRecord) -> String {
    let endpoint = record.card.supported_interfaces.first();
    let address = endpoint.map(|first| (first.url.trim_end_matches('/'), &first.tenant));
    hash_of(to_json(&address))
}
