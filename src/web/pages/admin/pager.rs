//! The place in a long list: its search, its count and the links to its other pages.

use crate::model::{ListQuery, Paged};
use crate::registry::ROWS_PER_PAGE;
use crate::web::pages::context::PageContext;
use crate::web::pages::words;

/// One page's place in a list.
pub struct Pager {
    pub path: String,
    /// What was searched for.
    pub words: String,
    /// The visitor has asked for every box on the page to be ticked.
    pub is_all_ticked: bool,
    offset: u32,
    rows: u32,
    page_size: u32,
    /// None for a list that is not counted.
    total: Option<i64>,
}

/// Reads the search and the place that a page's address asks for.
pub fn list_query(context: &PageContext) -> ListQuery {
    let offset = context.parameter("cursor").parse().unwrap_or(0);
    ListQuery { words: context.parameter("q").trim().to_owned(), offset }
}

impl Pager {
    /// Returns the place of a page of a counted list.
    pub fn of<T>(context: &PageContext, page: &Paged<T>) -> Self {
        let (offset, page_size, total) = (page.offset, ListQuery::PAGE_SIZE, Some(page.total));
        Self { offset, page_size, total, ..Self::uncounted(context, page.rows.len()) }
    }

    /// Returns the place of a page of a list that goes on while its pages are full.
    pub fn uncounted(context: &PageContext, rows: usize) -> Self {
        let ListQuery { words, offset } = list_query(context);
        Self {
            path: context.request.path().to_owned(),
            is_all_ticked: context.parameter("ticked") == "all",
            rows: rows as u32,
            page_size: ROWS_PER_PAGE as u32,
            total: None,
            words,
            offset,
        }
    }

    /// Says which rows the page has, as in "26 to 50 of 5,000 listings".
    pub fn summary(&self, noun: &str) -> String {
        let all = words::count(self.total.unwrap_or_default(), noun);
        match self.previous().or(self.next()) {
            Some(_) => {
                let [first, last] = [1, self.rows].map(|row| words::number(self.offset + row));
                format!("{first} to {last} of {all}")
            }
            None => all,
        }
    }

    /// Returns the address of the page before this one.
    pub fn previous(&self) -> Option<String> {
        (self.offset > 0).then(|| self.address(self.offset.saturating_sub(self.page_size), ""))
    }

    /// Returns the address of the page after this one.
    pub fn next(&self) -> Option<String> {
        let end = self.offset.saturating_add(self.rows);
        let has_more =
            self.total.map_or(self.rows == self.page_size, |total| i64::from(end) < total);
        has_more.then(|| self.address(end, ""))
    }

    /// Returns this page's address with no box ticked.
    pub fn unticked(&self) -> String {
        self.address(self.offset, "")
    }

    /// Returns this page's address with every box ticked.
    pub fn ticked(&self) -> String {
        self.address(self.offset, "all")
    }

    fn address(&self, offset: u32, ticked: &str) -> String {
        let cursor = if offset == 0 { String::new() } else { offset.to_string() };
        let pairs = [("q", &*self.words), ("cursor", &cursor), ("ticked", ticked)];
        let given: Vec<_> = pairs.into_iter().filter(|(_, value)| !value.is_empty()).collect();
        let query = serde_urlencoded::to_string(given).expect("plain text");
        format!("{}?{query}", self.path).trim_end_matches('?').to_owned()
    }
}
