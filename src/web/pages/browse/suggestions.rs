//! What the search box offers while someone types.

use actix_web::{HttpResponse, get, web};
use serde_json::json;

use super::facets::{tag_filter, tags_in};
use super::location::SearchLocation;
use crate::model::search::{SearchQuery, Suggestion, SuggestionKind};
use crate::registry::search::Search;
use crate::web::pages::context::PageContext;
use crate::web::pages::{PageResult, words};

const SUGGESTIONS: usize = 8;

/// Completes `q` among the agents that pass the filters. Each link keeps those filters.
#[get("/suggestions")]
pub async fn suggestions(context: PageContext, search: web::Data<Search>) -> PageResult {
    let location = SearchLocation::of(&context, "/")?;
    let query = SearchQuery { limit: SUGGESTIONS, ..location.query.clone() };
    let is_plain = query.filters.is_empty() && location.picks.is_empty();
    let found = search.suggest(&context.principal, &query).await?;
    let is_in_force = |it: &Suggestion| {
        it.kind == SuggestionKind::Tag && tags_in(&query.filters).any(|tag| *tag == it.text)
    };
    let linked = found.into_iter().filter(|it| !is_in_force(it)).map(|suggestion| {
        let Suggestion { kind, text, agent_id } = suggestion;
        let href = match (kind, agent_id) {
            (SuggestionKind::Tag, _) if is_plain => words::tag_path(&text),
            (SuggestionKind::Tag, _) => location.link(|query| {
                query.q.clear();
                // A filter that is full stays as it is.
                _ = query.filters.add(tag_filter(&query.filters), &text);
            }),
            (SuggestionKind::Agent, Some(id)) => format!("/agents/{id}"),
            _ => location.link(|query| query.q.clone_from(&text)),
        };
        json!({"kind": kind, "text": text, "href": href})
    });
    Ok(HttpResponse::Ok().json(linked.collect::<Vec<_>>()))
}
