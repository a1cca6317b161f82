//! The results page. Its address holds its whole state.

use askama::Template;

use super::facets::{self, Chip, Group};
use super::location::SearchLocation;
use crate::model::search::{AgentResult, Filter, Filters, Results, SearchQuery, Sort};
use crate::registry::search::Search;
use crate::registry::{Error, Result};
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::tile::Tile;
use crate::web::pages::{PageResult, words};

/// A part of the catalog with an address of its own: a tag, a domain or a category.
pub struct Collection {
    kind: &'static str,
    name: String,
    pub path: String,
    filter: Filter,
    values: Vec<String>,
}

impl Collection {
    /// Makes the collection of agents that have one of these values for a filter.
    pub fn new(
        kind: &'static str,
        name: &str,
        path: String,
        filter: Filter,
        values: &[&str],
    ) -> Self {
        let values = values.iter().map(|&value| value.to_owned()).collect();
        Self { kind, name: name.to_owned(), path, filter, values }
    }

    /// Confines a search to the collection.
    pub fn narrow(&self, mut query: SearchQuery) -> Result<SearchQuery> {
        // A second value would widen the search, and put other agents under the shelf's heading.
        if !query.filters.values(self.filter).is_empty() {
            let problem = format!("This page is already filtered by `{}`.", self.filter);
            return Err(Error::Invalid(problem));
        }
        self.values.iter().try_for_each(|value| query.filters.add(self.filter, value))?;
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
    related_tags: Vec<String>,
}

/// Shows a page of results.
pub async fn page(
    context: &PageContext,
    search: &Search,
    query: SearchQuery,
    collection: Option<Collection>,
) -> PageResult {
    let mut asked = SearchQuery { facets: true, ..query.clone() };
    if let Some(collection) = &collection {
        asked = collection.narrow(asked)?;
    }
    let mut found = search.search_agents(&context.principal, &asked).await?;
    let path = collection.as_ref().map_or("/", |collection| &collection.path).to_owned();
    let title = match &collection {
        Some(collection) => format!("{}: {}", collection.kind, collection.name),
        None if query.q.is_empty() => "All agents".to_owned(),
        None => format!("Agents for “{}”", words::clipped(&query.q, 80)),
    };
    let canonical = (collection.is_some() && found.total > 0).then(|| context.url(&path));
    let shell = Shell { canonical, has_own_search: true, ..context.shell(title) };
    let location = SearchLocation { query: SearchQuery { facets: false, ..query }, path };
    let counts = found.facets.take().unwrap_or_default();
    let (chips, mut groups) = (facets::chips(&location), facets::groups(&asked.filters, &counts));
    groups.retain(|it| !it.offers.is_empty() || chips.iter().any(|chip| chip.filter == it.filter));
    let related_tags = facets::related_tags(&asked.filters, &counts);
    Ok(show(&ResultsPage { shell, location, collection, found, chips, groups, related_tags }))
}

impl ResultsPage {
    fn filters_without_a_chip(&self) -> usize {
        self.location.query.filters.pairs().count() - self.chips.len()
    }

    /// What a form must send besides the words, to keep the filters and the order.
    fn kept_parameters(&self) -> Vec<(&'static str, String)> {
        SearchQuery { q: String::new(), cursor: None, ..self.location.query.clone() }.to_pairs()
    }

    /// Each order's label and link, and whether it is the current one.
    fn sorts(&self) -> Vec<(&'static str, String, bool)> {
        let SearchQuery { q, sort, .. } = &self.location.query;
        let current = if q.is_empty() && *sort == Sort::Relevance { Sort::Newest } else { *sort };
        let all = [
            (Sort::Relevance, "Best match"),
            (Sort::Newest, "Newest"),
            (Sort::Updated, "Changed"),
            (Sort::Name, "Name"),
        ];
        let choice =
            |(sort, label)| (label, self.location.link(|it| it.sort = sort), sort == current);
        all.into_iter().skip(usize::from(q.is_empty())).map(choice).collect()
    }

    fn first_page(&self) -> String {
        self.location.link(|_| {})
    }

    fn next_page(&self) -> Option<String> {
        let cursor = self.found.next_cursor.clone()?;
        Some(self.location.link(|query| query.cursor = Some(cursor)))
    }

    fn unfiltered(&self) -> String {
        self.location.link(|query| query.filters = Filters::default())
    }

    fn in_whole_catalog(&self) -> String {
        SearchLocation { query: self.location.query.clone(), path: "/".to_owned() }.link(|_| {})
    }

    fn is_all_weak(&self) -> bool {
        self.found.results.iter().all(|result| result.weak == Some(true))
    }
}
