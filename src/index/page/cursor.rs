//! Cursors. In a fixed order a cursor is a sort key, so changes to the corpus cause no repeat and no
//! skip. By relevance it is a count.

use std::ops::Range;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use crate::index::corpus::{Corpus, SortKey};
use crate::index::error::{Result, SearchError};
use crate::index::slots::{Slot, Slots};
use crate::model::search::{SearchQuery, Sort};

/// An agent, or with a unit above 0 one of its skills.
pub type ResultKey = (Slot, usize);

#[derive(Serialize, Deserialize)]
enum SearchCursor<'a> {
    Ranked(u32),
    /// The first item of the next page.
    Sorted(Sort, #[serde(borrow)] SortKey<'a>, usize),
}

impl SearchCursor<'_> {
    fn encode(&self) -> String {
        URL_SAFE_NO_PAD.encode(postcard::to_stdvec(self).expect("a cursor holds no list"))
    }
}

fn foreign() -> SearchError {
    let message = "`cursor` must be the `nextCursor` of the page before, in the same search.";
    SearchError::Invalid(message.to_owned())
}

fn with_cursor<T>(
    query: &SearchQuery,
    read: impl FnOnce(Option<SearchCursor>) -> Result<T>,
) -> Result<T> {
    let Some(text) = &query.cursor else { return read(None) };
    let bytes = URL_SAFE_NO_PAD.decode(text).map_err(|_| foreign())?;
    match postcard::take_from_bytes(&bytes) {
        Ok((cursor, [])) => read(Some(cursor)),
        _ => Err(foreign()),
    }
}

/// The agents or skills on one page, and the cursor of the next.
pub struct ResultPage {
    pub items: Vec<ResultKey>,
    pub next_cursor: Option<String>,
}

/// Picks a page by relevance. `at_places` gives the items that take some places, in order.
pub fn ranked_page(
    query: &SearchQuery,
    at_places: impl FnOnce(Range<usize>) -> Vec<ResultKey>,
) -> Result<ResultPage> {
    let start = with_cursor(query, |cursor| match cursor {
        None => Ok(0),
        Some(SearchCursor::Ranked(start)) => Ok(start as usize),
        Some(_) => Err(foreign()),
    })?;
    let end = start + query.limit;
    let mut items = at_places(start..end + 1);
    let next_cursor =
        (items.len() > query.limit).then(|| SearchCursor::Ranked(end as u32).encode());
    items.truncate(query.limit);
    Ok(ResultPage { items, next_cursor })
}

/// Picks a page in a fixed order. `units` gives the items that an agent has, in rising order.
pub fn sorted_page<Units: IntoIterator<Item = usize>>(
    query: &SearchQuery,
    corpus: &Corpus,
    matches: &Slots,
    units: impl Fn(Slot) -> Units,
) -> Result<ResultPage> {
    let sort = if query.sort == Sort::Relevance { Sort::Newest } else { query.sort };
    let mut items: Vec<ResultKey> = with_cursor(query, |cursor| {
        let (from, first_unit) = match cursor {
            None => (None, 0),
            Some(SearchCursor::Sorted(of, place, unit)) if of == sort => (Some(place), unit),
            Some(_) => return Err(foreign()),
        };
        let is_past = |&(slot, unit): &ResultKey| {
            unit < first_unit && from.is_some_and(|from| *from.id == *corpus.agent(slot).id)
        };
        let slots = corpus.sorted(sort, from).filter(|&slot| matches.contains(slot));
        let items = slots.flat_map(|slot| units(slot).into_iter().map(move |unit| (slot, unit)));
        Ok(items.skip_while(is_past).take(query.limit + 1).collect())
    })?;
    let next = items.drain(items.len().min(query.limit)..).next();
    let cursor =
        |(slot, unit)| SearchCursor::Sorted(sort, SortKey::of(corpus.agent(slot), sort), unit);
    Ok(ResultPage { items, next_cursor: next.map(|item| cursor(item).encode()) })
}
