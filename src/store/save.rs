//! Saving one change to a listing: its checks, its two rows, its events and its change row.

use super::rows::to_json;
use super::transaction::WriteTransaction;
use super::{Admission, Inadmissible, ReplacedCard, Result, StoreError};
use crate::model::{
    CrawlState, CrawlStatus, Event, EventKind, ListingRecord, Placement, Time, cut, site_of,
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
    /// Its placement until now, if it stays listed and some who saw that no longer see it.
    pub concealed_from: Option<Placement>,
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
        if let Some(before) = &save.concealed_from {
            self.conceal(id, before, save.at).await?;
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
        if self.was_announced(id).await? {
            self.log(events).await?;
            return self.announce(id, at).await;
        }
        // Callers never heard of it, and its id would tell them its name.
        let audited = events.iter().filter(|event| matches!(event.kind, EventKind::Audit { .. }));
        self.log(&Vec::from_iter(audited.cloned())).await
    }

    /// Writes only if the revision is unchanged. It also ends any lease. A due time that stays keeps
    /// its `scheduled_at`, which may show that a wrong clock set it.
    async fn put_crawl_state(&mut self, crawl: &CrawlState, at: Time) -> Result<bool> {
        let insert = "INSERT INTO watches \
            (listing_id, revision, due_at, status, memory, uptime, scheduled_at, postponed_from, \
            redirected_from) VALUES ($1, $2 + 1, $3, $4, $5, $6, $7, $8, $9)";
        let update = "UPDATE watches SET revision = $2 + 1, due_at = $3, leased_by = NULL, \
            status = $4, memory = $5, uptime = $6, postponed_from = $8, redirected_from = $9, \
            scheduled_at = CASE WHEN due_at = $3 THEN scheduled_at ELSE $7 END, \
            failing_since = CASE WHEN $10 <> '' THEN COALESCE(failing_since, $7) END, \
            failure_text = CASE WHEN $10 <> '' THEN (SELECT COALESCE(search_text, id) || $10 \
            FROM listings WHERE id = CAST($1 AS TEXT) AND state = 'listed') END \
            WHERE listing_id = $1 AND revision = $2";
        let mut statement = sqlx::query(if crawl.revision == 0 { insert } else { update })
            .bind(&crawl.listing_id)
            .bind(crawl.revision)
            .bind(crawl.due_at.map(|at| at.timestamp_millis()))
            .bind(to_json(&crawl.status))
            .bind(to_json(&crawl.memory))
            .bind(postcard::to_stdvec(&crawl.uptime).map_err(StoreError::damaged)?)
            .bind(at.timestamp_millis())
            .bind(crawl.postponed_from.map(|at| at.timestamp_millis()))
            .bind(crawl.status.redirected_from.as_ref().map(url::Url::as_str));
        if crawl.revision != 0 {
            statement = statement.bind(failure_text(&crawl.status));
        }
        Ok(statement.execute(self.db()).await?.rows_affected() == 1)
    }
}

/// Returns the words by which a failing agent's reasons are found, or none for one that is well.
fn failure_text(CrawlStatus { health, fetch_problem, .. }: &CrawlStatus) -> String {
    let evidence = health.evidence.as_deref().unwrap_or_default();
    let endpoint = health.status.is_failing().then_some((health.status.as_str(), evidence));
    let card = fetch_problem.as_deref().map(|problem| ("card not fetched", problem));
    let words =
        endpoint.into_iter().chain(card).map(|(kind, why)| format!(" {kind} {}", cut(why, 200)));
    words.collect::<String>().to_lowercase().replace('\0', "")
}
