//! Appending to the event log, and keeping it within its room.

use std::collections::BTreeMap;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde::Deserialize;
use serde_json::value::RawValue;
use sqlx::{AssertSqlSafe, Row};

use super::Result;
use super::rows::{Columns, placeholders, to_json};
use super::transaction::WriteTransaction;
use crate::model::{
    CROWDED_SITE, Event, EventKind, KeptEvent, Owner, Retention, TrustReason,
    first_card_over_budget, origin_of, site_of,
};

const COLUMNS: usize = 9;

/// The bytes of a version that another has replaced.
#[derive(Debug)]
pub struct ReplacedCard {
    version: i64,
    gzipped: Vec<u8>,
}

impl ReplacedCard {
    /// Compresses the bytes, which is better done before the catalog is locked.
    pub fn new(version: i64, body: &[u8]) -> Self {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        let gzipped = encoder.write_all(body).and_then(|()| encoder.finish());
        Self { version, gzipped: gzipped.expect("a vector takes any bytes") }
    }
}

/// An event's kind, split into its two columns.
#[derive(Deserialize)]
struct KindColumns<'a> {
    r#type: &'a str,
    #[serde(borrow)]
    data: &'a RawValue,
}

impl WriteTransaction {
    /// Appends events about one subject, and drops the older ones that they push out.
    pub(super) async fn log(&mut self, events: &[Event]) -> Result<()> {
        let Some(first) = events.first() else { return Ok(()) };
        self.append(events).await?;
        let is_new = matches!(first.kind, EventKind::Registered(_));
        if is_new || events.iter().all(|event| event.retention() == Retention::Permanent) {
            return Ok(());
        }
        for (class, kept) in self.kept_events(&first.subject).await? {
            let has_grown = events.iter().any(|event| event.retention() == class);
            if let Some(id) = class.first_expired(&kept, first.at).filter(|_| has_grown) {
                let overflow = class.first_expired_undelivered(&kept, first.at).unwrap_or(0);
                let delivered = self.last_delivered_event(&first.subject).await?;
                let id = delivered.map_or(id, |delivered| delivered.min(id).max(overflow));
                let sql = "DELETE FROM events WHERE subject = $1 AND retention = $2 AND id <= $3";
                let delete = sqlx::query(sql).bind(&first.subject).bind(class.as_str()).bind(id);
                delete.execute(self.db()).await?;
            }
        }
        Ok(())
    }

    /// Logs a claim. If the origin had an owner before, each of its listings gets an event too.
    pub(super) async fn log_claim(&mut self, owner: &Owner, claim: Event) -> Result<()> {
        let sql = "SELECT id FROM listings WHERE site = $1 AND origin = $2 \
            AND EXISTS (SELECT 1 FROM owners WHERE origin = $2 AND proof <> $3) ORDER BY id";
        let select = sqlx::query_scalar(sql).bind(site_of(&owner.origin));
        let select = select.bind(origin_of(&owner.origin)).bind(&owner.proof);
        let ids: Vec<String> = select.fetch_all(self.db()).await?;
        for id in ids {
            let kind = EventKind::Trust { reason: TrustReason::ClaimedAgain };
            self.log(&[claim.actor.caused(kind, &id, claim.at)]).await?;
        }
        self.log(&[claim]).await?;
        self.end_subscriptions_of(&origin_of(&owner.origin)).await
    }

    async fn append(&mut self, events: &[Event]) -> Result<()> {
        let row = |at| format!("({})", placeholders(at * COLUMNS + 1, COLUMNS));
        let mut insert = sqlx::query(AssertSqlSafe(format!(
            "INSERT INTO events (id, type, occurred_at, actor, subject, retention, version, digest, data) \
             VALUES {}",
            (0..events.len()).map(row).collect::<Vec<_>>().join(", ")
        )));
        for event in events {
            let (actor, subject, json) = (&event.actor.name, &event.subject, to_json(&event.kind));
            if let EventKind::Audit { action, .. } = event.kind {
                tracing::info!(actor, action = action.as_str(), subject, "audit");
            }
            if let EventKind::Health { from, to } = event.kind {
                self.health_changes.push((subject.clone(), from, to));
            }
            let kind: KindColumns = serde_json::from_str(&json).expect("every kind has both");
            self.last_event += 1;
            insert = insert
                .bind(self.last_event)
                .bind(kind.r#type)
                .bind(event.at.timestamp_millis())
                .bind(actor)
                .bind(subject)
                .bind(event.retention().as_str())
                .bind(event.version().map(|new| new.version))
                .bind(event.version().map(|new| new.digest.as_str()))
                .bind(kind.data.get());
        }
        insert.execute(self.db()).await?;
        Ok(())
    }

    /// Keeps a replaced card with the event of its version, for as long as its site has room.
    pub(super) async fn keep_card(
        &mut self,
        id: &str,
        site: &str,
        card: &ReplacedCard,
    ) -> Result<()> {
        let keep = sqlx::query("UPDATE events SET card = $3 WHERE subject = $1 AND version = $2");
        keep.bind(id).bind(card.version).bind(&card.gzipped[..]).execute(self.db()).await?;
        let sql = "SELECT COUNT(*) FROM (SELECT 1 FROM listings WHERE site = $1 LIMIT $2) AS some_listings";
        let count = sqlx::query_scalar(sql).bind(site).bind(CROWDED_SITE as i64);
        let listings: i64 = count.fetch_one(self.db()).await?;
        for (class, kept) in self.kept_events(id).await? {
            if let Some(newest) = first_card_over_budget(&kept, listings as usize) {
                let sql = "UPDATE events SET card = NULL \
                    WHERE subject = $1 AND retention = $2 AND id <= $3 AND card IS NOT NULL";
                let free = sqlx::query(sql).bind(id).bind(class.as_str()).bind(newest);
                free.execute(self.db()).await?;
            }
        }
        Ok(())
    }

    /// Returns a subject's events that can expire, by class and the newest first.
    async fn kept_events(&mut self, subject: &str) -> Result<BTreeMap<Retention, Vec<KeptEvent>>> {
        let sql = "SELECT id, occurred_at, retention, CAST(OCTET_LENGTH(data) AS BIGINT) AS data_bytes, \
            CAST(COALESCE(LENGTH(card), 0) AS BIGINT) AS card_bytes \
            FROM events WHERE subject = $1 AND retention <> 'permanent' ORDER BY id DESC";
        let mut classes: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for row in sqlx::query(sql).bind(subject).fetch_all(self.db()).await? {
            classes.entry(row.parsed("retention")?).or_default().push(KeptEvent {
                id: row.try_get("id")?,
                at: row.time("occurred_at")?,
                data_bytes: row.size("data_bytes")?,
                card_bytes: row.size("card_bytes")?,
            });
        }
        Ok(classes)
    }
}
