//! The catalog in each order that needs no query, so that any page of a list is a short walk.

use serde::{Deserialize, Serialize};

use super::{Catalog, Entry, Slot};
use crate::model::cut;
use crate::model::search::Sort;

/// The orders kept; `oldest` is `newest` backwards.
const KEPT: [Sort; 3] = [Sort::Newest, Sort::Updated, Sort::Name];

/// A place in an order. It stays meaningful when its listing changes or leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place<'a> {
    age: i64,
    name: &'a str,
    /// Among namesakes, originals come first.
    is_copy: bool,
    pub id: &'a str,
}

impl<'a> Place<'a> {
    pub fn of(entry: &'a Entry, sort: Sort) -> Self {
        let (age, name) = match sort {
            Sort::Name => (0, cut(&entry.name_key, 200)),
            Sort::Updated => (-entry.updated_at, ""),
            _ => (-entry.created_at, ""),
        };
        Self { age, name, is_copy: entry.is_copy, id: &entry.id }
    }
}

#[derive(Default)]
pub struct Orders([Vec<Slot>; KEPT.len()]);

impl Catalog {
    fn order(&self, sort: Sort) -> &[Slot] {
        &self.orders.0[KEPT.iter().position(|kept| *kept == sort).unwrap_or(0)]
    }

    /// Adds or removes a slot that holds its entry.
    pub(super) fn set_in_orders(&mut self, slot: Slot, is_present: bool) {
        for (kept, sort) in KEPT.into_iter().enumerate() {
            let place = Place::of(self.entry(slot), sort);
            let at =
                self.order(sort).partition_point(|&it| Place::of(self.entry(it), sort) < place);
            if is_present {
                self.orders.0[kept].insert(at, slot);
            } else {
                self.orders.0[kept].remove(at);
            }
        }
    }

    pub(super) fn sort_orders(&mut self) {
        self.orders = Orders(KEPT.map(|sort| {
            let mut slots: Vec<Slot> = self.live.iter().collect();
            slots.sort_by_cached_key(|&slot| Place::of(self.entry(slot), sort));
            slots
        }));
    }

    /// The slots in order, starting with the one at `from` if it is still there.
    pub fn sorted(&self, sort: Sort, from: Option<Place>) -> Box<dyn Iterator<Item = Slot> + '_> {
        let order = self.order(sort);
        let place = |&slot: &Slot| Some(Place::of(self.entry(slot), sort));
        if sort == Sort::Oldest {
            let end = order.partition_point(|slot| from.is_none() || place(slot) <= from);
            Box::new(order[..end].iter().rev().copied())
        } else {
            Box::new(order[order.partition_point(|slot| place(slot) < from)..].iter().copied())
        }
    }

    /// The slots created, or with [`Sort::Updated`] changed, after a time in milliseconds.
    pub(super) fn after(&self, sort: Sort, millis: i64) -> &[Slot] {
        let order = self.order(sort);
        &order[..order.partition_point(|&slot| Place::of(self.entry(slot), sort).age < -millis)]
    }

    /// In alphabetical order.
    pub fn names_starting_with(&self, key: &str) -> impl Iterator<Item = Slot> {
        let from = Place { age: 0, name: key, is_copy: false, id: "" };
        self.sorted(Sort::Name, Some(from))
            .take_while(move |&slot| self.entry(slot).name_key.starts_with(key))
    }
}
