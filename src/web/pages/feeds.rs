//! Atom feeds (RFC 4287) of new agents, and of one agent's changes.

use std::cmp::Reverse;

use actix_web::{HttpResponse, get, web};
use askama::Template;

use super::context::{PageContext, rendered};
use super::{PageResult, words};
use crate::model::search::{AgentResult, SearchQuery, Sort};
use crate::model::{AgentEvent, CardChange, EventType, Listing, Time, Version};
use crate::registry::search::Search;
use crate::registry::{EventFeed, EventQuery, Listings, event_summary};

const ENTRIES: usize = 50;
/// More than the log keeps of one agent's trust and state.
const EVENTS_READ: usize = 1000;

/// Registers the feeds.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(new_agents).service(agent_changes);
}

#[derive(Template)]
#[template(path = "feed.xml")]
struct Feed {
    title: String,
    author: String,
    url: String,
    page_url: String,
    entries: Vec<FeedEntry>,
    /// The date of a feed with no entry.
    now: Time,
}

struct FeedEntry {
    /// Also its id.
    url: String,
    title: String,
    at: Time,
    text: String,
}

impl Feed {
    fn updated(&self) -> Time {
        self.entries.iter().map(|entry| entry.at).max().unwrap_or(self.now)
    }

    fn answer(self) -> HttpResponse {
        let body = fit_for_xml(rendered(&self));
        HttpResponse::Ok().content_type("application/atom+xml; charset=utf-8").body(body)
    }
}

#[get("/feed.xml")]
async fn new_agents(context: PageContext, search: web::Data<Search>) -> PageResult {
    let query = SearchQuery { sort: Sort::Newest, limit: ENTRIES, ..SearchQuery::default() };
    let found = search.search_agents(&context.principal, &query).await?;
    let entry = |AgentResult { agent, .. }| FeedEntry {
        url: context.url(&format!("/agents/{}", agent.id)),
        title: words::name_and_host(&agent.name, &agent.host),
        at: agent.created_at,
        text: agent.description,
    };
    let feed = Feed {
        author: context.settings.branding.name.clone(),
        title: format!("New agents on {}", context.settings.branding.name),
        url: context.url("/feed.xml"),
        page_url: context.url("/?sort=newest"),
        entries: found.results.into_iter().map(entry).collect(),
        now: context.now(),
    };
    Ok(feed.answer())
}

#[get("/agents/{id}/feed.xml")]
async fn agent_changes(
    context: PageContext,
    listings: web::Data<Listings>,
    events: web::Data<EventFeed>,
    id: web::Path<String>,
) -> PageResult {
    let listing = listings.get(&context.principal, &id).await?;
    let versions = listings.versions(&context.principal, &id, None).await?.versions;
    let page_url = context.url(&format!("/agents/{id}/history"));
    let entry = |version: Version| {
        let warning = match (version.breaking, version.changes.iter().any(|it| it.flagged)) {
            (true, true) => " (breaking, and bears on trust)",
            (true, false) => " (breaking)",
            (false, true) => " (bears on trust)",
            (false, false) => "",
        };
        let lines: Vec<String> = version.changes.iter().map(line_for).collect();
        FeedEntry {
            url: format!("{page_url}#version-{}", version.number),
            title: format!("{}: version {}{warning}", listing.name, version.number),
            at: version.seen_at,
            text: if lines.is_empty() { "First listed.".to_owned() } else { lines.join("\n") },
        }
    };
    let deprecation = listing.deprecation.as_ref().map(|deprecation| FeedEntry {
        url: context.url(&format!("/agents/{id}#deprecated-{}", deprecation.since.timestamp())),
        title: format!("{}: deprecated", listing.name),
        at: deprecation.since,
        text: deprecation.in_words(),
    });
    let mut entries = standing_entries(&context, &events, &listing).await?;
    entries.extend(deprecation.into_iter().chain(versions.into_iter().map(entry)));
    entries.sort_by_key(|entry| Reverse(entry.at));
    entries.truncate(ENTRIES);
    let feed = Feed {
        author: context.settings.branding.name.clone(),
        title: format!("Changes to {}", words::name_and_host(&listing.name, &listing.host)),
        url: context.url(&format!("/agents/{id}/feed.xml")),
        page_url,
        entries,
        now: context.now(),
    };
    Ok(feed.answer())
}

/// Returns an entry for each change in an agent's trust or state, the newest first.
async fn standing_entries(
    context: &PageContext,
    events: &EventFeed,
    listing: &Listing,
) -> crate::registry::Result<Vec<FeedEntry>> {
    let types = [EventType::Trust, EventType::Removed, EventType::Listed].map(|it| it.to_string());
    let query = EventQuery {
        agent: Some(listing.id.clone()),
        r#type: Some(types.join(",")),
        limit: Some(EVENTS_READ),
        ..EventQuery::default()
    };
    let mut events = events.page(&context.principal, &query).await?.events;
    // Its first version already says that it was listed.
    let mut was_removed = false;
    events.retain(|event| {
        was_removed |= event.r#type == EventType::Removed;
        was_removed || event.r#type != EventType::Listed
    });
    let entry = |event: &AgentEvent| {
        let sentence = format!("{} {}", listing.name, event_summary(event));
        FeedEntry {
            url: context.url(&format!("/agents/{}#event-{}", listing.id, event.id)),
            title: sentence.trim_end_matches('.').to_owned(),
            at: event.timestamp,
            text: sentence,
        }
    };
    Ok(events.iter().rev().map(entry).collect())
}

fn line_for(change: &CardChange) -> String {
    let sides = [("Before", &change.before), ("After", &change.after)];
    let sides = sides.map(|(side, text)| Some(format!(" {side}: {}", text.as_ref()?)));
    sides.into_iter().flatten().fold(change.message.clone(), |line, side| line + &side)
}

/// Removes the characters that XML cannot hold, even escaped.
fn fit_for_xml(mut document: String) -> String {
    document.retain(|c| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..));
    document
}
