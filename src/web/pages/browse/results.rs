//! The results page. Its address holds its whole state.

use askama::Template;

use super::facets::{self, Chip, Group};
use super::location::{MOST_COMPARED, SearchLocation};
use crate::model::quoted;
use crate::model::search::{AgentResult, Filter, Filters, Results, SearchQuery, Sort};
use crate::registry::search::Search;
use crate::registry::{Error, Listings, Result};
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::tile::Tile;
use crate::web::pages::{PageResult, words};
use crate::web::services::service;

/// A part of the catalog with an address of its own: a tag, a domain or a category.
pub struct Collection {
    kind: &'static str,
    name: String,
    path: String,
    filter: Filter,
    value: String,
}

impl Collection {
    /// Makes the collection of agents that have a value of a filter.
    pub fn new(kind: &'static str, name: &str, path: String, filter: Filter, value: &str) -> Self {
        Self { kind, name: name.to_owned(), path, filter, value: value.to_owned() }
    }

    /// Confines a search to the collection.
    fn narrow(&self, mut query: SearchQuery) -> Result<SearchQuery> {
        // A second value would widen the search, and put other agents under the collection's heading.
        if self.filter != Filter::AllTags && !query.filters.values(self.filter).is_empty() {
            let problem = format!("This page is already filtered by `{}`.", self.filter);
            return Err(Error::Invalid(problem));
        }
        query.filters.add(self.filter, &self.value)?;
        // A blank name adds no filter.
        if query.filters.values(self.filter).is_empty() {
            return Err(Error::NotFound);
        }
        Ok(query)
    }
}

#[derive(Template)]
#[template(path = "browse/results.html")]
struct ResultsPage {
    shell: Shell,
    location: SearchLocation,
    collection: Option<Collection>,
    found: Results<AgentResult>,
    chips: Vec<Chip>,
    groups: Vec<Group>,
    /// How many agents match in all, if the order leaves out the loose matches.
    total_with_loose: Option<usize>,
    /// The id and the name of each ticked agent that is not on this page.
    picked_elsewhere: Vec<(String, String)>,
    /// Where the search box asks for suggestions.
    suggestions: String,
}

/// One of the orders on offer.
struct Order {
    sort: Sort,
    label: &'static str,
    href: String,
    is_current: bool,
}

/// Shows a page of results.
pub async fn page(
    context: &PageContext,
    search: &Search,
    collection: Option<Collection>,
) -> PageResult {
    let location = SearchLocation::of(context, collection.as_ref().map_or("/", |it| &it.path))?;
    let mut asked = SearchQuery { facets: true, ..location.query.clone() };
    let mut scope = SearchQuery::default();
    if let Some(collection) = &collection {
        (asked, scope) = (collection.narrow(asked)?, collection.narrow(scope)?);
    }
    let (mut found, total_with_loose) = if asked.q.is_empty() || asked.sort == Sort::Relevance {
        (search.search_agents(&context.principal, &asked).await?, None)
    } else {
        let (found, total) = search.close_agents(&context.principal, &asked).await?;
        let total = Some(total).filter(|&total| total > found.total);
        (found, total)
    };
    let title = match &collection {
        Some(collection) => format!("{}: {}", collection.kind, collection.name),
        None if asked.q.is_empty() => "All agents".to_owned(),
        None => format!("Agents for {}", quoted(&asked.q)),
    };
    let canonical = (collection.is_some() && found.total > 0).then(|| context.url(&location.path));
    let counts = found.facets.take().unwrap_or_default();
    let (chips, mut groups) = (facets::chips(&location), facets::groups(&asked.filters, &counts));
    groups.retain(|it| !it.offers.is_empty() || chips.iter().any(|chip| it.holds(chip)));
    Ok(show(&ResultsPage {
        shell: Shell { canonical, has_own_search: true, ..context.shell(title) },
        picked_elsewhere: picked_elsewhere(context, &location.picks, &found.results).await?,
        suggestions: format!("/suggestions?{}", scope.to_query_string()),
        location,
        collection,
        found,
        chips,
        groups,
        total_with_loose,
    }))
}

async fn picked_elsewhere(
    context: &PageContext,
    picks: &[String],
    shown: &[AgentResult],
) -> Result<Vec<(String, String)>> {
    let (listings, mut named) = (service::<Listings>(&context.request), Vec::new());
    for id in picks.iter().filter(|&id| shown.iter().all(|result| result.agent.id != *id)) {
        let name = match listings.get_json(&context.principal, id).await {
            Err(Error::NotFound | Error::Gone(_)) => "Not listed here".to_owned(),
            listing => listing?.name,
        };
        named.push((id.clone(), name));
    }
    Ok(named)
}

impl ResultsPage {
    fn filters_without_a_chip(&self) -> usize {
        self.location.query.filters.pairs().count() - self.chips.len()
    }

    fn orders(&self) -> Vec<Order> {
        let SearchQuery { q, sort, .. } = &self.location.query;
        let current = if q.is_empty() && *sort == Sort::Relevance { Sort::Newest } else { *sort };
        let all = [
            (Sort::Relevance, "Best match"),
            (Sort::Newest, "Newest"),
            (Sort::Updated, "Updated"),
            (Sort::Name, "Name"),
        ];
        let order = |(sort, label)| {
            let href = self.location.link(|it| it.sort = sort);
            Order { sort, label, href, is_current: sort == current }
        };
        all.into_iter().skip(usize::from(q.is_empty())).map(order).collect()
    }

    fn first_page(&self) -> String {
        self.location.link(|_| {})
    }

    fn page_at(&self, cursor: &str) -> String {
        self.location.link(|query| query.cursor = Some(cursor.to_owned()))
    }

    fn unfiltered(&self) -> String {
        self.location.link(|query| query.filters = Filters::default())
    }

    fn in_whole_catalog(&self) -> String {
        self.location.at("/").link(|_| {})
    }

    fn is_all_weak(&self) -> bool {
        self.found.results.iter().all(|result| result.weak == Some(true))
    }
}
