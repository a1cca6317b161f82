//! Cursors. In a fixed order a cursor is a place, so changes to the catalog cause no repeat and no
//! skip; by relevance it is a count.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};

use super::Result;
use crate::index::SearchError;
use crate::index::catalog::{Catalog, Place, Slot, Slots};
use crate::model::search::{SearchQuery, Sort};

/// A listing, or with a unit above 0 one of its skills.
pub type Item = (Slot, usize);

#[derive(Serialize, Deserialize)]
enum Cursor<'a> {
    Ranked(u32),
    /// The first item of the next page.
    Sorted(Sort, #[serde(borrow)] Place<'a>, usize),
}

impl Cursor<'_> {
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
    read: impl FnOnce(Option<Cursor>) -> Result<T>,
) -> Result<T> {
    let Some(text) = &query.cursor else { return read(None) };
    let bytes = URL_SAFE_NO_PAD.decode(text).map_err(|_| foreign())?;
    match postcard::take_from_bytes(&bytes) {
        Ok((cursor, [])) => read(Some(cursor)),
        _ => Err(foreign()),
    }
}

pub struct Page {
    pub items: Vec<Item>,
    pub next_cursor: Option<String>,
}

/// `best` gives so many of the best items, in order.
pub fn ranked_page(query: &SearchQuery, best: impl FnOnce(usize) -> Vec<Item>) -> Result<Page> {
    let start = with_cursor(query, |cursor| match cursor {
        None => Ok(0),
        Some(Cursor::Ranked(start)) => Ok(start as usize),
        Some(_) => Err(foreign()),
    })?;
    let end = start + query.limit;
    let best = best(end + 1);
    let next_cursor = (best.len() > end).then(|| Cursor::Ranked(end as u32).encode());
    Ok(Page { items: best.into_iter().take(end).skip(start).collect(), next_cursor })
}

/// `units` gives the items that a listing has, in rising order.
pub fn sorted_page<Units: IntoIterator<Item = usize>>(
    query: &SearchQuery,
    catalog: &Catalog,
    matches: &Slots,
    units: impl Fn(Slot) -> Units,
) -> Result<Page> {
    let sort = if query.sort == Sort::Relevance { Sort::Newest } else { query.sort };
    let mut items: Vec<Item> = with_cursor(query, |cursor| {
        let (from, first_unit) = match cursor {
            None => (None, 0),
            Some(Cursor::Sorted(of, place, unit)) if of == sort => (Some(place), unit),
            Some(_) => return Err(foreign()),
        };
        let is_past = |&(slot, unit): &Item| {
            unit < first_unit && from.is_some_and(|from| *from.id == *catalog.entry(slot).id)
        };
        let slots = catalog.sorted(sort, from).filter(|&slot| matches.contains(slot));
        let items = slots.flat_map(|slot| units(slot).into_iter().map(move |unit| (slot, unit)));
        Ok(items.skip_while(is_past).take(query.limit + 1).collect())
    })?;
    let next = items.drain(items.len().min(query.limit)..).next();
    let cursor = |(slot, unit)| Cursor::Sorted(sort, Place::of(catalog.entry(slot), sort), unit);
    Ok(Page { items, next_cursor: next.map(|item| cursor(item).encode()) })
}
