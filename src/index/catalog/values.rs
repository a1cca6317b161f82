//! Filter values, and the listings that have each.

use std::sync::Arc;

use super::{Dictionary, Slot};
use crate::index::profile::fingerprint;
use crate::model::search::Filter;

#[derive(Default)]
pub struct Values {
    /// Each text is a letter for the filter, then the value.
    pub(super) dictionary: Dictionary,
    /// These three go by the value's number.
    filters: Vec<Filter>,
    fingerprints: Vec<u64>,
    members: Vec<Vec<Slot>>,
}

fn text_of(filter: Filter, value: &str) -> String {
    format!("{}{value}", char::from(b'a' + filter as u8))
}

impl Values {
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

    pub fn find(&self, filter: Filter, value: &str) -> Option<u32> {
        self.dictionary.find(&text_of(filter, value))
    }

    pub fn starting_with(&self, filter: Filter, prefix: &str) -> Vec<u32> {
        self.dictionary.starting_with(&text_of(filter, prefix)).map(|(_, number)| number).collect()
    }

    pub fn filter(&self, number: u32) -> Filter {
        self.filters[number as usize]
    }

    pub fn value(&self, number: u32) -> &str {
        &self.dictionary.text(number)[1..]
    }

    /// Names a filter's value alike on every node.
    pub fn fingerprint(&self, number: u32) -> u64 {
        self.fingerprints[number as usize]
    }

    /// The filter and the fingerprint of each number in turn.
    pub fn all(&self) -> impl Iterator<Item = (Filter, u64)> {
        self.filters.iter().copied().zip(self.fingerprints.iter().copied())
    }

    pub fn members(&self, number: u32) -> &[Slot] {
        &self.members[number as usize]
    }

    pub fn members_of(&self, filter: Filter, value: &str) -> &[Slot] {
        self.find(filter, value).map_or(&[], |number| self.members(number))
    }

    /// For each number, how many listings have the value.
    pub fn uses(&self) -> &[u32] {
        self.dictionary.uses()
    }

    pub fn distinct(&self, filter: Filter) -> usize {
        self.filters
            .iter()
            .zip(self.uses())
            .filter(|(of, uses)| **of == filter && **uses > 0)
            .count()
    }
}
