//! The home page.

use askama::Template;

use super::categories::{self, Category};
use crate::model::search::{AgentResult, FacetValue, Filter, SearchQuery, Sort, Stats};
use crate::registry::Result;
use crate::web::pages::tile::{Sigil, Tile};
use crate::web::pages::visit::{Shell, Visit, show};
use crate::web::pages::{Page, words};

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

pub async fn page(visit: &Visit) -> Page {
    let Visit { registry, caller, .. } = visit;
    let search = async |query| registry.search_agents(caller, &query).await;
    let latest = |sort, limit| SearchQuery { sort, limit, ..SearchQuery::default() };

    let newest = search(SearchQuery { facets: true, ..latest(Sort::Newest, SHOWN) }).await?;
    let mut tags = newest.facets.and_then(|mut all| all.remove(&Filter::Tag)).unwrap_or_default();
    tags.truncate(TAGS_SHOWN);
    let changed = search(latest(Sort::Updated, CHANGES_READ)).await?.results.into_iter();
    let changed = changed.filter(|found| found.agent.updated_at > found.agent.created_at);
    let proven = SearchQuery::from_query_string("verified=true&health=up&limit=1");
    let mut proven = search(proven.expect("a fixed query")).await?.results;

    let title = "The index of A2A agents";
    Ok(show(&Home {
        shell: Shell { has_own_search: true, ..visit.public_shell(title) },
        base_url: visit.url(""),
        stats: registry.stats(caller).await?,
        categories: filled_categories(visit).await?,
        tags,
        on_top: proven.pop().or_else(|| newest.results.first().cloned()),
        newest: newest.results,
        changed: changed.take(SHOWN).collect(),
    }))
}

async fn filled_categories(visit: &Visit) -> Result<Vec<(&'static Category, usize)>> {
    let mut filled = Vec::new();
    for category in &categories::ALL {
        let query = category.shelf().narrow(SearchQuery { limit: 1, ..SearchQuery::default() })?;
        let total = visit.registry.search_agents(&visit.caller, &query).await?.total;
        filled.extend((total > 0).then_some((category, total)));
    }
    Ok(filled)
}
