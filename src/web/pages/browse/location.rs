//! The search in the address bar.

use url::form_urlencoded::Serializer;

use crate::model::search::SearchQuery;
use crate::registry::Result;
use crate::web::pages::context::PageContext;

/// The most agents that one comparison holds.
pub const MOST_COMPARED: usize = 4;
/// Someone who ticks too many can still choose which to drop.
const MOST_PICKS: usize = 3 * MOST_COMPARED;
/// No listing has a longer id.
const MAX_ID_BYTES: usize = 128;

/// The search in the address bar, from which every link on the page is one change away.
#[derive(Clone)]
pub struct SearchLocation {
    pub query: SearchQuery,
    pub path: String,
    /// The ids of the agents that are ticked for comparison, each once.
    pub picks: Vec<String>,
}

/// Returns whether a search takes a parameter of this name. Pages ignore all others, because other
/// sites add their own to links, and the person who follows one made no mistake.
pub fn is_search_parameter(name: &str) -> bool {
    SearchQuery::from_pairs([(name, "")]).is_ok()
}

impl SearchLocation {
    /// Reads a request's search. Its links will lead to `path`.
    pub fn of(context: &PageContext, path: &str) -> Result<Self> {
        let known = context.parameters().filter(|(name, _)| is_search_parameter(name));
        let query = SearchQuery { facets: false, ..SearchQuery::from_pairs(known)? };
        let mut picks = Vec::new();
        for (_, id) in context.parameters().filter(|(name, _)| name == "id") {
            let id = id.trim().to_owned();
            let is_new = (1..=MAX_ID_BYTES).contains(&id.len()) && !picks.contains(&id);
            picks.extend((is_new && picks.len() < MOST_PICKS).then_some(id));
        }
        Ok(Self { query, path: path.to_owned(), picks })
    }

    /// Returns the same search at another path.
    pub fn at(&self, path: &str) -> Self {
        Self { path: path.to_owned(), ..self.clone() }
    }

    /// Returns a link to the first page of the search after a change.
    pub fn link(&self, change: impl FnOnce(&mut SearchQuery)) -> String {
        let mut query = SearchQuery { cursor: None, ..self.query.clone() };
        change(&mut query);
        let mut pairs = query.to_pairs();
        // With no parameter of a search, this address is the home page.
        if pairs.is_empty() && self.path == "/" {
            pairs.push(("q", String::new()));
        }
        pairs.extend(self.picks.iter().map(|id| ("id", id.clone())));
        let parameters = Serializer::new(String::new()).extend_pairs(&pairs).finish();
        format!("{}{}{parameters}", self.path, if pairs.is_empty() { "" } else { "?" })
    }

    /// Returns what a form must send besides the words, to keep the filters and the order.
    pub fn kept_parameters(&self) -> Vec<(&'static str, String)> {
        SearchQuery { q: String::new(), cursor: None, ..self.query.clone() }.to_pairs()
    }
}
