//! The search in the address bar.

use crate::model::search::SearchQuery;

/// The search in the address bar, from which every link on the page is one change away.
pub struct SearchLocation {
    pub query: SearchQuery,
    pub path: String,
}

impl SearchLocation {
    /// Returns a link to the first page of the search after a change.
    pub fn link(&self, change: impl FnOnce(&mut SearchQuery)) -> String {
        let mut query = SearchQuery { cursor: None, ..self.query.clone() };
        change(&mut query);
        match query.to_query_string() {
            // With no parameter, this address is the home page.
            nothing if nothing.is_empty() && self.path == "/" => "/?q=".to_owned(),
            nothing if nothing.is_empty() => self.path.clone(),
            parameters => format!("{}?{parameters}", self.path),
        }
    }
}
