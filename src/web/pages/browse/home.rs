//! The home page.

use std::time::Duration;

use askama::Template;

use crate::model::CLOCK_SKEW;
use crate::model::search::{AgentResult, Category, FacetValue, Filter, SearchQuery, Sort, Stats};
use crate::registry::search::Search;
use crate::registry::{Result, Settings};
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::identicon::Identicon;
use crate::web::pages::tile::Tile;
use crate::web::pages::{PageResult, words};
use crate::web::services::service;

/// How long a card must have stood as it is before the page shows it, so that being new wins nothing.
const UNCHANGED_FOR: Duration = Duration::from_secs(7 * 24 * 3600);
/// A public list of agents, which an empty registry names to its operator and never reads unasked.
const PUBLIC_SOURCE: &str = "https://a2aregistry.org/api/agents";
const ALL_CHANGES: &str = "changed=true&sort=updated";
const SHOWN: usize = 6;
const TAGS_SHOWN: usize = 20;

#[derive(Template)]
#[template(path = "browse/home.html")]
struct Home {
    shell: Shell,
    base_url: String,
    stats: Stats,
    categories: Vec<(Category, usize)>,
    tags: Vec<FacetValue>,
    /// The newest that is both verified and up, or else the newest.
    on_top: Option<AgentResult>,
    newest: Vec<AgentResult>,
    changed: Vec<AgentResult>,
}

/// Shows the home page.
pub async fn page(context: &PageContext, search: &Search) -> PageResult {
    let PageContext { principal, .. } = context;
    // Where only the operator or a key's holder gets a card listed, listing it was the choice.
    let settings = service::<Settings>(&context.request);
    let is_curated = settings.private || settings.require_approval;
    let shell = Shell { has_own_search: true, ..context.public_shell("The index of A2A agents") };
    let unchanged_since =
        if is_curated { shell.now + CLOCK_SKEW } else { shell.now - UNCHANGED_FOR };
    let find = async |query| search.established_agents(principal, &query, unchanged_since).await;
    let latest = |sort, limit| SearchQuery { sort, limit, ..SearchQuery::default() };

    let newest = find(SearchQuery { facets: true, ..latest(Sort::Newest, SHOWN) }).await?;
    let mut tags = newest.facets.and_then(|mut all| all.remove(&Filter::Tag)).unwrap_or_default();
    tags.truncate(TAGS_SHOWN);
    let fixed = |query| SearchQuery::from_query_string(query).expect("a fixed query");
    let changed = find(SearchQuery { limit: SHOWN, ..fixed(ALL_CHANGES) }).await?.results;
    let mut proven = find(fixed("verified=true&health=up&limit=1")).await?.results;

    Ok(show(&Home {
        shell,
        base_url: context.url(""),
        stats: search.stats(principal).await?,
        categories: filled_categories(context, search).await?,
        tags,
        on_top: proven.pop().or_else(|| newest.results.first().cloned()),
        newest: newest.results,
        changed,
    }))
}

async fn filled_categories(
    context: &PageContext,
    search: &Search,
) -> Result<Vec<(Category, usize)>> {
    let query = SearchQuery { limit: 1, facets: true, ..SearchQuery::default() };
    let facets = search.search_agents(&context.principal, &query).await?.facets;
    let counted = facets.and_then(|mut all| all.remove(&Filter::Category)).unwrap_or_default();
    let mut filled: Vec<_> =
        counted.iter().filter_map(|it| Some((it.value.parse().ok()?, it.count))).collect();
    filled.sort_unstable();
    Ok(filled)
}
