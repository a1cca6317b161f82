//! Saving entries. Saves that arrive together share one transaction, and so one sync to disk.

use tokio::sync::{mpsc, oneshot};

use super::listings::count_of_site;
use super::rows::to_json;
use super::{Result, Store, StoreError, Writer, Writing};
use crate::model::{
    CrawlState, ListingRecord, Time, Version, hash_of, host_of, origin_of, place_of, site_of,
};

const MAX_BATCH: usize = 256;
/// A card that changes on every fetch keeps this many versions and no more.
const VERSIONS_KEPT: i64 = 50;

/// One atomic change to one listing.
#[derive(Debug)]
pub struct Save {
    /// With the revision at which it was read.
    pub watch: CrawlState,
    /// Absent when only the watch changed.
    pub record: Option<Box<ListingRecord>>,
    pub version: Option<Version>,
    /// When to date a change row, if followers of the catalog need one.
    pub announce_at: Option<Time>,
    /// Makes it a conflict if the record's site has this many listings.
    pub site_quota: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Saved {
    Done,
    /// Nothing was written: the entry changed since it was read, its URL is taken, or its site is full.
    Conflict,
}

pub(super) type Queued = (Save, oneshot::Sender<Result<Saved>>);

impl Store {
    /// Returns once the change is durable.
    pub async fn save(&self, save: Save) -> Result<Saved> {
        let (reply, outcome) = oneshot::channel();
        self.saves.send((save, reply)).await.map_err(|_| StoreError::Closed)?;
        outcome.await.map_err(|_| StoreError::Closed)?
    }

    /// Erases a listing and frees its URL. Only its `delete` in the change feed remains.
    pub async fn remove(&self, id: &str, at: Time) -> Result<()> {
        let mut writing = self.begin().await?;
        sqlx::query("DELETE FROM listings WHERE id = $1").bind(id).execute(writing.db()).await?;
        writing.announce(id, at).await?;
        writing.commit().await
    }
}

pub(super) fn start_queue(writer: Writer) -> mpsc::Sender<Queued> {
    let (sender, mut queue) = mpsc::channel::<Queued>(MAX_BATCH);
    tokio::spawn(async move {
        let mut batch = Vec::new();
        while queue.recv_many(&mut batch, MAX_BATCH).await > 0 {
            let outcomes = save_together(&writer, &batch).await;
            for (at, (_, reply)) in batch.drain(..).enumerate() {
                // The caller may have gone; the save stands all the same.
                let _ = reply.send(outcomes.as_ref().map(|all| all[at]).map_err(Clone::clone));
            }
        }
    });
    sender
}

async fn save_together(writer: &Writer, batch: &[Queued]) -> Result<Vec<Saved>> {
    let mut writing = writer.begin().await?;
    let mut outcomes = Vec::with_capacity(batch.len());
    for (save, _) in batch {
        outcomes.push(writing.save(save).await?);
    }
    writing.commit().await?;
    Ok(outcomes)
}

impl Writing {
    async fn save(&mut self, save: &Save) -> Result<Saved> {
        let watch = &save.watch;
        if let (Some(record), Some(quota)) = (&save.record, save.site_quota)
            && count_of_site(self.db(), site_of(&record.card_url)).await? >= quota.into()
        {
            return Ok(Saved::Conflict);
        }
        if let Some(record) = &save.record
            && !self.put_record(record, watch.revision).await?
        {
            return Ok(Saved::Conflict);
        }
        if !self.put_watch(watch).await? {
            return Ok(Saved::Conflict);
        }
        if let Some(version) = &save.version {
            self.add_version(&watch.listing_id, version).await?;
        }
        if let Some(at) = save.announce_at {
            self.announce(&watch.listing_id, at).await?;
        }
        Ok(Saved::Done)
    }

    /// Writes only if the watch is still at `revision`, so `put_watch` cannot fail after it.
    async fn put_record(&mut self, record: &ListingRecord, revision: i64) -> Result<bool> {
        let insert = "INSERT INTO listings (id, card_url, place, origin, host, site, endpoint, state, \
            state_reason, internal, endpoint_elsewhere, created_at, updated_at, digest, version, \
            pinned_keys, approved_terms, verdict, card, body) \
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20) \
            ON CONFLICT DO NOTHING";
        let update = "UPDATE listings SET card_url = $2, place = $3, origin = $4, host = $5, site = $6, \
            endpoint = $7, state = $8, state_reason = $9, internal = $10, endpoint_elsewhere = $11, \
            created_at = $12, updated_at = $13, digest = $14, version = $15, pinned_keys = $16, \
            approved_terms = $17, verdict = $18, card = $19, body = $20 \
            WHERE id = $1 AND EXISTS (SELECT 1 FROM watches WHERE listing_id = $1 AND revision = $21) \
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
            .bind(&record.body[..]);
        if revision != 0 {
            statement = statement.bind(revision);
        }
        Ok(statement.execute(self.db()).await?.rows_affected() == 1)
    }

    /// Also ends any lease: its holder's revision is now out of date.
    async fn put_watch(&mut self, watch: &CrawlState) -> Result<bool> {
        let insert = "INSERT INTO watches (listing_id, revision, due_at, status, memory, uptime) \
            VALUES ($1, $2 + 1, $3, $4, $5, $6)";
        let update = "UPDATE watches SET revision = $2 + 1, due_at = $3, leased_by = NULL, \
            status = $4, memory = $5, uptime = $6 WHERE listing_id = $1 AND revision = $2";
        let statement = sqlx::query(if watch.revision == 0 { insert } else { update })
            .bind(&watch.listing_id)
            .bind(watch.revision)
            .bind(watch.due_at.map(|at| at.timestamp_millis()))
            .bind(to_json(&watch.status))
            .bind(to_json(&watch.memory))
            .bind(postcard::to_stdvec(&watch.uptime).map_err(StoreError::damaged)?);
        Ok(statement.execute(self.db()).await?.rows_affected() == 1)
    }

    async fn add_version(&mut self, id: &str, version: &Version) -> Result<()> {
        let sql = "INSERT INTO versions (listing_id, number, digest, seen_at, changes) VALUES ($1, $2, $3, $4, $5)";
        let insert = sqlx::query(sql).bind(id).bind(version.number).bind(&version.digest);
        let insert =
            insert.bind(version.seen_at.timestamp_millis()).bind(to_json(&version.changes));
        insert.execute(self.db()).await?;
        if version.number > VERSIONS_KEPT {
            let prune = sqlx::query("DELETE FROM versions WHERE listing_id = $1 AND number <= $2");
            prune.bind(id).bind(version.number - VERSIONS_KEPT).execute(self.db()).await?;
        }
        Ok(())
    }
}

/// Hashed, because PostgreSQL cannot index long text and a publisher chooses the length.
fn endpoint_key(record: &ListingRecord) -> String {
    let endpoint = record.card.supported_interfaces.first();
    let address = endpoint.map(|first| (first.url.trim_end_matches('/'), &first.tenant));
    hash_of(to_json(&address))
}
