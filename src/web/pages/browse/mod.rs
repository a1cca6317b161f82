//! Finding agents: the home page, results, suggestions and comparisons.

mod categories;
mod compare;
mod facets;
mod home;
mod location;
mod results;

use actix_web::{HttpResponse, get, web};
use serde_json::json;

use self::results::Collection;
use super::context::PageContext;
use super::{PageResult, words};
use crate::model::search::{Filter, SearchQuery, Suggestion, SuggestionKind};
use crate::registry::search::Search;
use crate::registry::{Error, Result};

const SUGGESTIONS: usize = 8;

/// Registers the pages that find agents.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(front).service(tag_page).service(domain_page).service(category_page);
    config.service(suggestions).service(compare::compare);
}

#[get("/")]
async fn front(context: PageContext, search: web::Data<Search>) -> PageResult {
    if context.parameters().all(|(name, _)| is_tracking(&name)) {
        return home::page(&context, &search).await;
    }
    results::page(&context, &search, query_of(&context)?, None).await
}

#[get("/tags/{tag}")]
async fn tag_page(
    context: PageContext,
    search: web::Data<Search>,
    tag: web::Path<String>,
) -> PageResult {
    let tag = Filter::Tag.canonical(&tag);
    let collection = Collection::new("Tag", &tag, words::tag_path(&tag), Filter::Tag, &[&tag]);
    results::page(&context, &search, query_of(&context)?, Some(collection)).await
}

#[get("/domains/{host}")]
async fn domain_page(
    context: PageContext,
    search: web::Data<Search>,
    host: web::Path<String>,
) -> PageResult {
    let host = Filter::Host.canonical(&host);
    let collection =
        Collection::new("Domain", &host, words::domain_path(&host), Filter::Host, &[&host]);
    results::page(&context, &search, query_of(&context)?, Some(collection)).await
}

#[get("/categories/{slug}")]
async fn category_page(
    context: PageContext,
    search: web::Data<Search>,
    slug: web::Path<String>,
) -> PageResult {
    let category = categories::ALL.iter().find(|category| category.slug == *slug);
    let collection = category.ok_or(Error::NotFound)?.collection();
    results::page(&context, &search, query_of(&context)?, Some(collection)).await
}

#[get("/suggestions")]
async fn suggestions(context: PageContext, search: web::Data<Search>) -> PageResult {
    let found = search.suggest(&context.principal, &context.parameter("q"), SUGGESTIONS).await?;
    let linked = found.into_iter().map(|Suggestion { kind, text, agent_id }| {
        let href = match (kind, agent_id) {
            (SuggestionKind::Tag, _) => words::tag_path(&text),
            (SuggestionKind::Agent, Some(id)) => format!("/agents/{id}"),
            _ => format!("/?{}", SearchQuery::new(&text).to_query_string()),
        };
        json!({"kind": kind, "text": text, "href": href})
    });
    Ok(HttpResponse::Ok().json(linked.collect::<Vec<_>>()))
}

fn query_of(context: &PageContext) -> Result<SearchQuery> {
    Ok(SearchQuery::from_pairs(context.parameters().filter(|(name, _)| !is_tracking(name)))?)
}

/// Other sites add these to links, and the person who follows one made no mistake.
fn is_tracking(parameter: &str) -> bool {
    parameter.starts_with("utm_") || matches!(parameter, "ref" | "fbclid" | "gclid" | "msclkid")
}
