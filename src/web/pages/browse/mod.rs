//! Finding agents: the home page, results, suggestions, comparisons and statistics.

mod compare;
mod facets;
mod growth;
mod home;
mod location;
mod results;
mod statistics;
mod suggestions;

use actix_web::{get, web};

use self::location::is_search_parameter;
use self::results::Collection;
use super::context::PageContext;
use super::{PageResult, words};
use crate::model::search::{Category, Filter};
use crate::registry::Error;
use crate::registry::search::Search;

/// Registers the pages that find agents.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(front).service(tag_page).service(domain_page).service(category_page);
    config.service(suggestions::suggestions).service(compare::compare);
    config.service(statistics::statistics);
}

#[get("/")]
async fn front(context: PageContext, search: web::Data<Search>) -> PageResult {
    if !context.parameters().any(|(name, _)| is_search_parameter(&name)) {
        return home::page(&context, &search).await;
    }
    results::page(&context, &search, None).await
}

#[get("/tags/{tag}")]
async fn tag_page(
    context: PageContext,
    search: web::Data<Search>,
    tag: web::Path<String>,
) -> PageResult {
    let tag = Filter::Tag.canonical(&tag);
    let collection = Collection::new("Tag", &tag, words::tag_path(&tag), Filter::AllTags, &tag);
    results::page(&context, &search, Some(collection)).await
}

#[get("/domains/{host}")]
async fn domain_page(
    context: PageContext,
    search: web::Data<Search>,
    host: web::Path<String>,
) -> PageResult {
    let host = Filter::Host.canonical(&host);
    let collection =
        Collection::new("Domain", &host, words::domain_path(&host), Filter::Host, &host);
    results::page(&context, &search, Some(collection)).await
}

#[get("/categories/{slug}")]
async fn category_page(
    context: PageContext,
    search: web::Data<Search>,
    slug: web::Path<String>,
) -> PageResult {
    let category: Category = slug.parse().map_err(|_| Error::NotFound)?;
    let path = format!("/categories/{category}");
    let collection =
        Collection::new("Category", category.title(), path, Filter::Category, category.as_str());
    results::page(&context, &search, Some(collection)).await
}
