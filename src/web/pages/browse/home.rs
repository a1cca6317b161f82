//! The home page.

use askama::Template;

use super::categories::{self, Category};
use crate::model::search::{AgentResult, FacetValue, Filter, SearchQuery, Sort, Stats};
use crate::registry::Result;
use crate::registry::search::Search;
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::tile::{Sigil, Tile};
use crate::web::pages::{PageResult, words};

const SHOWN: usize = 6;
const TAGS_SHOWN: usize = 20;
/// New agents count as changed too, so more are read than are shown.
const CHANGES_READ: usize = 40;

#[derive(Template)]
#[template(path = "browse/home.html")]
struct Home {
    shell: Shell,
    base_url: String,
    stats: Stats,
    categories: Vec<(&'static Category, usize)>,
    tags: Vec<FacetValue>,
    /// The newest that is both verified and up, or else the newest.
    on_top: Option<AgentResult>,
    newest: Vec<AgentResult>,
    changed: Vec<AgentResult>,
}

/// Shows the home page.
pub async fn page(context: &PageContext, search: &Search) -> PageResult {
    let PageContext { principal, .. } = context;
    let find = async |query| search.search_agents(principal, &query).await;
    let latest = |sort, limit| SearchQuery { sort, limit, ..SearchQuery::default() };

    let newest = find(SearchQuery { facets: true, ..latest(Sort::Newest, SHOWN) }).await?;
    let mut tags = newest.facets.and_then(|mut all| all.remove(&Filter::Tag)).unwrap_or_default();
    tags.truncate(TAGS_SHOWN);
    let changed = find(latest(Sort::Updated, CHANGES_READ)).await?.results.into_iter();
    let changed = changed.filter(|found| found.agent.updated_at > found.agent.created_at);
    let proven = SearchQuery::from_query_string("verified=true&health=up&limit=1");
    let mut proven = find(proven.expect("a fixed query")).await?.results;

    let title = "The index of A2A agents";
    Ok(show(&Home {
        shell: Shell { has_own_search: true, ..context.public_shell(title) },
        base_url: context.url(""),
        stats: search.stats(principal).await?,
        categories: filled_categories(context, search).await?,
        tags,
        on_top: proven.pop().or_else(|| newest.results.first().cloned()),
        newest: newest.results,
        changed: changed.take(SHOWN).collect(),
    }))
}

async fn filled_categories(
    context: &PageContext,
    search: &Search,
) -> Result<Vec<(&'static Category, usize)>> {
    let mut filled = Vec::new();
    for category in &categories::ALL {
        let query =
            category.collection().narrow(SearchQuery { limit: 1, ..SearchQuery::default() })?;
        let total = search.search_agents(&context.principal, &query).await?.total;
        filled.extend((total > 0).then_some((category, total)));
    }
    Ok(filled)
}
