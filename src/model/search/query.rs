//! A search as a caller asks for it, to and from the pairs of a query string.

use strum::VariantNames;

use super::error::{QueryError, spelled_as};
use super::filters::{Filter, Filters};
use crate::model::word_enum;

/// The most bytes that a query may have. The longest real task seen has 19 kB.
pub const MAX_QUERY_BYTES: usize = 32 * 1024;
/// The number of results on a page, unless the caller asks for another.
pub const DEFAULT_LIMIT: usize = 20;
/// The most results that one page may have.
pub const MAX_LIMIT: usize = 100;

const PARAMETERS: [&str; 6] = ["q", "mode", "sort", "limit", "cursor", "facets"];

word_enum! {
    /// `hybrid` ranks by words and meaning, `keyword` by words alone.
    #[derive(Default)]
    pub enum Mode { #[default] Hybrid, Keyword }
}

word_enum! {
    /// With no words to rank by, `relevance` is `newest`.
    #[derive(Default)]
    pub enum Sort { #[default] Relevance, Newest, Oldest, Updated, Name }
}

/// Reads the `limit` parameter.
pub fn parse_limit(value: &str) -> Result<usize, QueryError> {
    let limit = value.trim().parse().ok().filter(|limit| (1..=MAX_LIMIT).contains(limit));
    limit.ok_or_else(|| {
        QueryError::expected("limit", value, &format!("a number from 1 to {MAX_LIMIT}"))
    })
}

/// A search for agents or skills.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SearchQuery {
    /// Keywords or a whole task. Blank lists everything that the filters admit.
    pub q: String,
    pub mode: Mode,
    pub sort: Sort,
    pub limit: usize,
    /// The `nextCursor` of the page before.
    pub cursor: Option<String>,
    /// Whether to count the matches by filter value.
    pub facets: bool,
    pub filters: Filters,
}

impl Default for SearchQuery {
    fn default() -> Self {
        Self {
            q: String::new(),
            mode: Mode::default(),
            sort: Sort::default(),
            limit: DEFAULT_LIMIT,
            cursor: None,
            facets: false,
            filters: Filters::default(),
        }
    }
}

impl SearchQuery {
    /// Makes a query for a text, with every other setting at its default.
    pub fn new(q: impl Into<String>) -> Self {
        Self { q: q.into(), ..Self::default() }
    }

    /// Reads the part of a URL after the `?`.
    pub fn from_query_string(query: &str) -> Result<Self, QueryError> {
        Self::from_pairs(url::form_urlencoded::parse(query.as_bytes()))
    }

    /// Reads the names and values of a query string.
    pub fn from_pairs(
        pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> Result<Self, QueryError> {
        let mut query = Self::default();
        for (name, value) in pairs {
            query.set(name.as_ref(), value.as_ref().trim())?;
        }
        query.check()?;
        Ok(query)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), QueryError> {
        let word = |known| {
            spelled_as(known, value).ok_or_else(|| QueryError::unknown_value(name, value, known))
        };
        match name {
            _ if value.is_empty() && PARAMETERS.contains(&name) => {}
            "q" => self.q = value.to_owned(),
            "mode" => self.mode = word(Mode::VARIANTS)?.parse().unwrap_or_default(),
            "sort" => self.sort = word(Sort::VARIANTS)?.parse().unwrap_or_default(),
            "limit" => self.limit = parse_limit(value)?,
            "cursor" => self.cursor = Some(value.to_owned()),
            "facets" => self.facets = word(&["true", "false"])? == "true",
            _ => {
                let unknown = |_| {
                    let known = [&PARAMETERS, Filter::NAMES].concat();
                    QueryError::unknown_name("parameter", name, &known)
                };
                self.filters.add(name.parse().map_err(unknown)?, value)?;
            }
        }
        Ok(())
    }

    /// Holds a query to the limits, however it was built.
    pub fn check(&self) -> Result<(), QueryError> {
        if self.q.len() > MAX_QUERY_BYTES {
            return Err(QueryError(format!(
                "The query has {} bytes; the limit is 32 kB ({MAX_QUERY_BYTES} bytes).",
                self.q.len()
            )));
        }
        parse_limit(&self.limit.to_string()).map(drop)
    }

    /// Returns the pairs that [`Self::from_pairs`] reads as this query, without the defaults.
    pub fn to_pairs(&self) -> Vec<(&'static str, String)> {
        let filters = self.filters.pairs().map(|(filter, value)| (filter.as_str(), value.into()));
        let settings = [
            (self.mode != Mode::default()).then(|| ("mode", self.mode.to_string())),
            (self.sort != Sort::default()).then(|| ("sort", self.sort.to_string())),
            (self.limit != DEFAULT_LIMIT).then(|| ("limit", self.limit.to_string())),
            self.facets.then(|| ("facets", true.to_string())),
            self.cursor.clone().map(|cursor| ("cursor", cursor)),
        ];
        let words = (!self.q.is_empty()).then(|| ("q", self.q.clone()));
        words.into_iter().chain(filters).chain(settings.into_iter().flatten()).collect()
    }

    /// Writes the query as the part of a URL after the `?`.
    pub fn to_query_string(&self) -> String {
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(self.to_pairs()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(query: &str) -> String {
        SearchQuery::from_query_string(query).unwrap_err().0
    }

    #[test]
    fn a_mistake_names_the_nearest_known_word() {
        for (query, meant) in [
            ("tags=x", "tag"),
            ("search=x", "q"),
            ("limt=3", "limit"),
            ("offset=20", "cursor"),
            ("auth=oauth", "oauth2"),
            ("health=dwon", "down"),
            ("sort=new", "newest"),
            ("capability=stream", "streaming"),
        ] {
            assert!(refusal(query).contains(&format!("Did you mean `{meant}`?")), "{query}");
        }
    }

    #[test]
    fn limits_are_named() {
        assert!(refusal("limit=101").contains("1 to 100"));
        assert!(refusal(&format!("q={}", "a".repeat(MAX_QUERY_BYTES + 1))).contains("32 kB"));
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        let typed = "tag=+Travel+&binding=HTTP+JSON,json-rpc&protocol=v1&auth=API_KEY&skill=\
                     &host=https://Example.com/x&input=application/ld+json;+charset=utf-8";
        let clean = "tag=travel&binding=HTTP%2BJSON&binding=JSONRPC&protocol=1.0&auth=api-key\
                     &host=example.com&input=application/ld%2Bjson";
        let query = SearchQuery::from_query_string(typed).unwrap();
        assert_eq!(query, SearchQuery::from_query_string(clean).unwrap());
    }

    #[test]
    fn a_query_survives_its_query_string() {
        let text = "q=a+%26+b&tag=x%2Cy&createdAfter=2026-01-01T00%3A00%3A00Z&mode=keyword\
                    &sort=name&limit=5&facets=true&cursor=abc";
        assert_eq!(SearchQuery::from_query_string(text).unwrap().to_query_string(), text);
    }
}
