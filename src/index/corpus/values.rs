//! Filter values, and the listings that have each.

use std::sync::Arc;

use super::dictionary::Dictionary;
use crate::index::hash::fingerprint;
use crate::index::slots::{Slot, Slots};
use crate::model::search::Filter;

/// The numbered values of all filters, with the agents that have each.
#[derive(Default)]
pub struct FilterValues {
    /// Each text is a letter for the filter, then the value.
    pub(super) dictionary: Dictionary,
    /// Each number's filter, its fingerprint and the slots that have it.
    filters: Vec<Filter>,
    fingerprints: Vec<u64>,
    members: Vec<Vec<Slot>>,
}

fn text_of(filter: Filter, value: &str) -> String {
    format!("{}{value}", char::from(b'a' + filter as u8))
}

impl FilterValues {
    pub(super) fn from_texts(texts: Vec<Arc<str>>) -> Self {
        let mut values = Self { dictionary: Dictionary::from_texts(texts), ..Self::default() };
        (0..values.dictionary.texts().len()).for_each(|number| values.describe(number));
        values
    }

    pub(super) fn number(&mut self, filter: Filter, value: &str) -> u32 {
        let number = self.dictionary.number(&text_of(filter, value));
        if self.uses()[number as usize] == 0 {
            self.describe(number as usize);
        }
        number
    }

    fn describe(&mut self, number: usize) {
        let texts = self.dictionary.texts();
        self.filters.resize(texts.len(), Filter::Tag);
        self.fingerprints.resize(texts.len(), 0);
        self.members.resize_with(texts.len(), Vec::new);
        if let Some(letter) = texts[number].bytes().next() {
            self.filters[number] = Filter::ALL[usize::from(letter - b'a')];
            self.fingerprints[number] = fingerprint(&*texts[number]);
        }
    }

    pub(super) fn set(&mut self, number: u32, slot: Slot, is_present: bool) {
        let members = &mut self.members[number as usize];
        match members.binary_search(&slot) {
            Err(at) if is_present => members.insert(at, slot),
            Ok(at) if !is_present => _ = members.remove(at),
            _ => return,
        }
        self.dictionary.count(number, is_present);
    }

    /// Returns the number of a filter's value.
    pub fn find(&self, filter: Filter, value: &str) -> Option<u32> {
        self.dictionary.find(&text_of(filter, value))
    }

    /// Returns the numbers of a filter's values that start with a prefix, in alphabetical order.
    pub fn starting_with(
        &self,
        filter: Filter,
        prefix: &str,
    ) -> impl Iterator<Item = u32> + use<'_> {
        self.dictionary.starting_with(text_of(filter, prefix)).map(|(_, number)| number)
    }

    /// Returns the filter that a number belongs to.
    pub fn filter(&self, number: u32) -> Filter {
        self.filters[number as usize]
    }

    /// Returns the value that a number stands for.
    pub fn value(&self, number: u32) -> &str {
        &self.dictionary.text(number)[1..]
    }

    /// Returns the filter and the fingerprint of each number in turn.
    pub fn all(&self) -> impl Iterator<Item = (Filter, u64)> {
        self.filters.iter().copied().zip(self.fingerprints.iter().copied())
    }

    /// Returns the agents that have a numbered value.
    pub fn members(&self, number: u32) -> &[Slot] {
        &self.members[number as usize]
    }

    /// Returns the agents that have a filter's value.
    pub fn members_of(&self, filter: Filter, value: &str) -> &[Slot] {
        self.find(filter, value).map_or(&[], |number| self.members(number))
    }

    /// Returns how many agents have each number.
    pub fn uses(&self) -> &[u32] {
        self.dictionary.uses()
    }

    /// Counts the values of a filter that some of these agents have.
    pub fn count_distinct(&self, filter: Filter, among: &Slots) -> usize {
        let values = self.filters.iter().zip(&self.members).filter(|(of, _)| **of == filter);
        values.filter(|(_, members)| members.iter().any(|&slot| among.contains(slot))).count()
    }
}
