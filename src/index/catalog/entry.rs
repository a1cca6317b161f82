//! One listing as the catalog holds it. An entry never changes: a new card makes a new one.

use serde::{Deserialize, Serialize};

use crate::index::summary::Summary;

#[derive(Default, Serialize, Deserialize)]
pub struct Entry {
    pub id: Box<str>,
    /// Changes with anything here, and names the entry in the text index.
    pub stamp: u64,
    /// Changes with the texts that are embedded.
    pub passages: u64,
    pub name_key: Box<str>,
    pub created_at: i64,
    pub updated_at: i64,
    pub is_copy: bool,
    pub claims: Box<[u64]>,
    pub interfaces: Box<[u64]>,
    /// The card, then each skill.
    pub units: Box<[Unit]>,
    /// Ordered by term.
    pub postings: Box<[Posting]>,
    /// Each filter value once.
    pub values: Box<[u32]>,
    /// Tags and media types with the unit that has each, ordered by unit.
    pub unit_values: Box<[(u16, u32)]>,
    pub summary: Box<[u8]>,
}

#[derive(Serialize, Deserialize)]
pub struct Unit {
    /// A skill's id and name, as the `skill` filter compares them.
    pub keys: [u64; 2],
    pub credit: f32,
}

/// One term in one skill; with unit 0, in no skill.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Posting {
    pub term: u32,
    pub unit: u16,
    pub in_skill: u8,
    pub in_card: u8,
}

/// How many steps of a term's weight make one step of its impact.
pub const IMPACT_STEP: u8 = 16;

impl Entry {
    pub fn summary(&self) -> Summary<'_> {
        Summary::unpack(&self.summary)
    }

    pub fn skill_count(&self) -> usize {
        self.units.len() - 1
    }

    pub fn postings_of(&self, term: u32) -> &[Posting] {
        let from = &self.postings[self.postings.partition_point(|posting| posting.term < term)..];
        &from[..from.iter().take_while(|posting| posting.term == term).count()]
    }

    /// The postings of each term in turn.
    pub fn terms(&self) -> impl Iterator<Item = &[Posting]> {
        self.postings.chunk_by(|a, b| a.term == b.term)
    }

    pub fn values_of(&self, unit: usize) -> impl Iterator<Item = u32> + Clone {
        let start = self.unit_values.partition_point(|&(at, _)| usize::from(at) < unit);
        let own =
            self.unit_values[start..].iter().take_while(move |(at, _)| usize::from(*at) == unit);
        own.map(|&(_, value)| value)
    }
}

/// Brings into the processor's cache what [`Entry::postings_of`] will read. The binary searches
/// take their steps in turn, so that their waits for memory overlap.
pub fn prefetch_postings<'a>(entries: impl Iterator<Item = &'a Entry>, term: u32) {
    let mut windows: Vec<&[Posting]> = entries.map(|entry| &*entry.postings).collect();
    while windows.iter().any(|window| window.len() > 4) {
        for window in windows.iter_mut().filter(|window| !window.is_empty()) {
            let (lower, upper) = window.split_at(window.len() / 2);
            *window = std::hint::select_unpredictable(upper[0].term < term, upper, lower);
        }
    }
}

/// One term's weight in the card and its best skill, coarsely: all that the text index keeps.
pub fn impact(postings: &[Posting]) -> u8 {
    let means = postings.iter().map(|posting| posting.in_skill.midpoint(posting.in_card));
    means.max().map_or(0, |mean| mean / IMPACT_STEP + 1)
}
