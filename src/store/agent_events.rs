//! Reading the event log as callers see it.

use futures_util::TryStreamExt;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};
use url::Url;

use super::record::placement_from;
use super::rows::{Columns, placeholders};
use super::{Result, Store, StoreError};
use crate::model::{AgentEvent, EventFilter, EventKind, Unseen, Visibility, site_of};

/// A page ends with the event that takes it past this size.
const PAGE_BYTES: usize = 1 << 20;

/// A stretch of the log.
pub struct ReadEvents {
    /// The events that were wanted and may be seen, each with its number.
    pub events: Vec<(i64, AgentEvent)>,
    /// The number at which the stretch ends.
    pub read_to: i64,
}

impl Store {
    /// Returns the number of the newest event, by any node.
    pub async fn last_event(&self) -> Result<i64> {
        Ok(sqlx::query_scalar("SELECT last_event FROM catalog").fetch_one(&self.readers).await?)
    }

    /// Returns the id of the event with this number. Numbers can repeat after a restore, and ids do not.
    pub fn event_id(&self, number: i64) -> String {
        format!("{}-{number:012}", self.catalog_id)
    }

    /// Reads the events above `after` and up to `until`, the oldest first. It looks at no more than
    /// `limit`, and leaves out those of listings that the reader may not see now.
    pub async fn agent_events(
        &self,
        visibility: &Visibility,
        filter: &EventFilter,
        (after, until): (i64, i64),
        limit: usize,
    ) -> Result<ReadEvents> {
        let types: Vec<_> = filter.types.iter().map(|it| format!("'{it}'")).collect();
        let (condition, subjects) = match (&filter.agents[..], &filter.origin) {
            ([], None) => (String::new(), Vec::new()),
            ([], Some(origin)) => {
                let url: Url = origin.parse().map_err(StoreError::damaged)?;
                let own =
                    "AND subject IN (SELECT id FROM listings WHERE site = $4 AND origin = $5)";
                (own.to_owned(), vec![site_of(&url).to_owned(), origin.clone()])
            }
            (ids, _) => (format!("AND subject IN ({})", placeholders(4, ids.len())), ids.to_vec()),
        };
        // SQLite reaches a listing's placement only by reading past its card, which may be large. While
        // it is listed, its change row has the same.
        let select = sqlx::query(AssertSqlSafe(format!(
            "SELECT events.id, type, occurred_at, subject, data, state, origin, \
             CASE WHEN state = 'listed' AND changes.card_url IS NOT NULL \
             THEN changes.placement ELSE listings.placement END AS placement \
             FROM events LEFT JOIN listings ON listings.id = subject \
             LEFT JOIN changes ON changes.listing_id = subject \
             WHERE events.id > $1 AND events.id <= $2 AND type IN ({}) {condition} \
             ORDER BY events.id LIMIT CAST($3 AS BIGINT)",
            types.join(", ")
        )));
        let select = select.bind(after).bind(until).bind(limit as i64);
        let select = subjects.into_iter().fold(select, |select, subject| select.bind(subject));

        let (mut rows, mut events) = (select.fetch(&self.readers), Vec::new());
        let (mut count, mut bytes) = (0, 0);
        while let Some(row) = rows.try_next().await? {
            let number = row.try_get("id")?;
            match self.event_from(visibility, &row, number) {
                Ok(event) => events.extend(event.map(|event| (number, event))),
                Err(error) => tracing::error!(number, "a damaged event is left out: {error}"),
            }
            (count, bytes) = (count + 1, bytes + row.try_get::<&str, _>("data")?.len());
            if count == limit || bytes > PAGE_BYTES {
                return Ok(ReadEvents { events, read_to: number });
            }
        }
        Ok(ReadEvents { events, read_to: until.max(after) })
    }

    fn event_from(
        &self,
        visibility: &Visibility,
        row: &AnyRow,
        number: i64,
    ) -> Result<Option<AgentEvent>> {
        let (name, data): (&str, &str) = (row.try_get("type")?, row.try_get("data")?);
        let json = format!(r#"{{"type":"{name}","data":{data}}}"#);
        let origin: Option<&str> = row.try_get("origin")?;
        let admits =
            |state, placement: &_| visibility.admits(state, origin.unwrap_or_default(), placement);
        let kind = match serde_json::from_str(&json).map_err(StoreError::damaged)? {
            EventKind::Listed { before: Some(other) }
            | EventKind::Removed { after: Some(other), .. }
                if visibility.sees(&other) =>
            {
                return Ok(None);
            }
            // Whoever saw it until then may know that it went, though not always why.
            EventKind::Removed { state, before, after } if visibility.sees(&before) => {
                let state = state
                    .filter(|&it| matches!(admits(it, &before), Ok(()) | Err(Unseen::Delisted)));
                EventKind::Removed { state, before, after }
            }
            EventKind::Removed { .. } => return Ok(None),
            kind if origin.is_some()
                && admits(row.parsed("state")?, &placement_from(row)?).is_ok() =>
            {
                kind
            }
            _ => return Ok(None),
        };
        let (at, agent_id) = (row.time("occurred_at")?, row.try_get("subject")?);
        Ok(AgentEvent::of(self.event_id(number), at, agent_id, kind))
    }
}
