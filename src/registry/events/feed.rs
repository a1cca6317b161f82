//! The events API, and the filters that it shares with subscriptions.

use std::collections::BTreeSet;

use serde::Deserialize;
use strum::VariantArray;
use utoipa::IntoParams;

use crate::model::{EventFilter, EventPage, EventType, Principal};
use crate::registry::input::{feed_position, plausible_id};
use crate::registry::{Error, Permissions, Result};
use crate::store::Store;

const DEFAULT_LIMIT: usize = 200;
const MAX_LIMIT: usize = 1000;
/// The most agents that one filter names.
const MAX_AGENTS: usize = 200;

/// A request for a page of events.
#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct EventQuery {
    /// The `nextCursor` of the last page, or an event's `id`. With none, the oldest kept event is first.
    pub cursor: Option<String>,
    /// The ids of agents, separated by commas.
    pub agent: Option<String>,
    /// Types of event, separated by commas.
    pub r#type: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 200)]
    pub limit: Option<usize>,
}

/// Reads the events that a caller may see.
pub struct EventFeed {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) permissions: Permissions,
}

impl EventFeed {
    /// Returns a page of events, the oldest first. It is empty only if no later event is kept.
    pub async fn page(&self, principal: &Principal, query: &EventQuery) -> Result<EventPage> {
        let visibility = self.permissions.visibility(principal)?;
        let limit = query.limit.unwrap_or(DEFAULT_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(Error::Invalid(format!("`limit` must be from 1 to {MAX_LIMIT}.")));
        }
        let filter = event_filter(query.agent.as_slice(), query.r#type.as_slice())?;
        let mut after = feed_position(self.store.catalog_id(), query.cursor.as_deref())?;
        let (until, mut looked_at) = (self.store.last_event().await?, limit);
        loop {
            let mut read =
                self.store.agent_events(&visibility, &filter, (after, until), looked_at).await?;
            after = read.events.get(limit - 1).map_or(read.read_to, |(number, _)| *number);
            read.events.truncate(limit);
            if !read.events.is_empty() || after >= until {
                let events = read.events.into_iter().map(|(_, event)| event).collect();
                return Ok(EventPage { events, next_cursor: self.store.event_id(after) });
            }
            // Nothing in that stretch may be seen, and it may be a long one.
            looked_at = MAX_LIMIT;
        }
    }
}

/// Reads a filter. Each entry may be several, separated by commas or spaces. No type means all.
pub(super) fn event_filter(agents: &[String], types: &[String]) -> Result<EventFilter> {
    let agents = words(agents);
    if agents.len() > MAX_AGENTS {
        return Err(Error::Invalid(format!("The limit is {MAX_AGENTS} agents in one filter.")));
    }
    if let Some(odd) = agents.iter().find(|id| plausible_id(id).is_err()) {
        return Err(Error::Invalid(format!(
            "`{odd:.80}` is not an agent's id, such as `weather-watch-k3v9x2ma`."
        )));
    }
    let parse = |name: String| {
        name.parse().map_err(|_| {
            let known = EventType::VARIANTS.iter().map(|it: &EventType| format!("`{it}`"));
            Error::Invalid(format!(
                "Unknown event type `{name:.60}`. The types are {}.",
                Vec::from_iter(known).join(", ")
            ))
        })
    };
    let types = match words(types) {
        names if names.is_empty() => EventType::VARIANTS.to_vec(),
        names => names.into_iter().map(parse).collect::<Result<_>>()?,
    };
    Ok(EventFilter { agents, origin: None, types })
}

/// Returns the distinct words of a list, in lower case.
fn words(entries: &[String]) -> Vec<String> {
    let split =
        entries.iter().flat_map(|entry| entry.split(|c: char| c == ',' || c.is_whitespace()));
    let distinct: BTreeSet<_> =
        split.filter(|word| !word.is_empty()).map(str::to_lowercase).collect();
    distinct.into_iter().collect()
}
