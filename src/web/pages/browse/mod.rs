//! Finding agents: the home page, results, suggestions and comparisons.

mod categories;
mod compare;
mod facets;
mod home;
mod results;

use actix_web::{HttpResponse, get, web};
use serde_json::json;

use self::results::Shelf;
use super::visit::Visit;
use super::{Page, words};
use crate::model::search::{Filter, SearchQuery, Suggestion, SuggestionKind};
use crate::registry::{Error, Result};

const SUGGESTIONS: usize = 8;

pub fn routes(config: &mut web::ServiceConfig) {
    config.service(front).service(tag_page).service(domain_page).service(category_page);
    config.service(suggestions).service(compare::compare);
}

#[get("/")]
async fn front(visit: Visit) -> Page {
    if visit.parameters().all(|(name, _)| is_tracking(&name)) {
        return home::page(&visit).await;
    }
    results::page(&visit, query_of(&visit)?, None).await
}

#[get("/tags/{tag}")]
async fn tag_page(visit: Visit, tag: web::Path<String>) -> Page {
    let tag = Filter::Tag.canonical(&tag);
    let shelf = Shelf::new("Tag", &tag, words::tag_path(&tag), Filter::Tag, &[&tag]);
    results::page(&visit, query_of(&visit)?, Some(shelf)).await
}

#[get("/domains/{host}")]
async fn domain_page(visit: Visit, host: web::Path<String>) -> Page {
    let host = Filter::Host.canonical(&host);
    let shelf = Shelf::new("Domain", &host, words::domain_path(&host), Filter::Host, &[&host]);
    results::page(&visit, query_of(&visit)?, Some(shelf)).await
}

#[get("/categories/{slug}")]
async fn category_page(visit: Visit, slug: web::Path<String>) -> Page {
    let category = categories::ALL.iter().find(|category| category.slug == *slug);
    let shelf = category.ok_or(Error::NotFound)?.shelf();
    results::page(&visit, query_of(&visit)?, Some(shelf)).await
}

#[get("/suggestions")]
async fn suggestions(visit: Visit) -> Page {
    let found = visit.registry.suggest(&visit.caller, &visit.parameter("q"), SUGGESTIONS).await?;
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

fn query_of(visit: &Visit) -> Result<SearchQuery> {
    Ok(SearchQuery::from_pairs(visit.parameters().filter(|(name, _)| !is_tracking(name)))?)
}

/// Other sites add these to links, and the person who follows one made no mistake.
fn is_tracking(parameter: &str) -> bool {
    parameter.starts_with("utm_") || matches!(parameter, "ref" | "fbclid" | "gclid" | "msclkid")
}
