//! Whether one agent's words largely repeat another's.
//!
//! Words are compared as sets, each weighted by its rarity, so neither reordering them nor moving
//! them into tags hides a copy.

use std::collections::BTreeSet;

use super::analysis::card_words;
use super::corpus::{Corpus, IndexedAgent};
use super::lookalike::appearance;

/// Added to the number of agents, so that words weigh nearly alike in a very small catalog.
const ASSUMED_AGENTS: f32 = 50.0;
/// A shorter name is part of many others by chance.
const LEAST_BORROWED_NAME: usize = 5;

/// Every threshold asks that more than one in so many of the shorter text's words be shared.
const WORDS_PER_SHARED_WORD: usize = 3;
const MOST_WORDS_TO_REVERSE: usize = 6;

/// An overlap that shows a copy: the least number of shared words, and their least shares of the
/// earlier and of the later text. The fewer the words, the more alike two honest texts can be.
struct Threshold(usize, f32, f32);

const WITH_ANY_NAME: [Threshold; 8] = [
    Threshold(4, 0.95, 0.6),
    Threshold(5, 0.35, 0.95),
    Threshold(6, 0.9, 0.2),
    Threshold(6, 0.8, 0.35),
    Threshold(7, 0.65, 0.5),
    Threshold(10, 0.9, 0.1),
    Threshold(20, 0.8, 0.1),
    Threshold(20, 0.25, 0.8),
];
/// The later name is the earlier one, or holds it. The name's own words are then not counted.
const WITH_BORROWED_NAME: [Threshold; 3] =
    [Threshold(3, 0.85, 0.1), Threshold(4, 0.5, 0.2), Threshold(15, 0.4, 0.4)];

/// One agent's words.
pub struct Wording {
    /// The numbers of its terms, in order.
    pub terms: Vec<u32>,
    /// The terms of its name.
    name_terms: Vec<u32>,
    /// The terms that say only who it is, which a copy replaces with its own.
    identity: Vec<u32>,
    name: String,
    /// The terms of its description, as they come.
    described: Vec<u32>,
}

impl Wording {
    /// Collects an agent's words.
    pub fn of(agent: &IndexedAgent, corpus: &Corpus) -> Self {
        let summary = agent.summary().card();
        let numbers = |text: &str| -> Vec<u32> {
            card_words(text).iter().filter_map(|word| corpus.terms.find(&word.term())).collect()
        };
        let (name_terms, described) = (numbers(&summary.name), numbers(&summary.description));
        let mut identity = [
            name_terms.clone(),
            numbers(&summary.host),
            numbers(&summary.provider.unwrap_or_default()),
        ]
        .concat();
        identity.retain(|term| !described.contains(term));
        Self {
            terms: terms_of(agent),
            name_terms,
            identity,
            name: appearance(&summary.name),
            described,
        }
    }

    /// Returns whether this text, if it came later, is a copy of the other.
    pub fn repeats(&self, earlier: &Self, corpus: &Corpus) -> bool {
        if self.reverses(earlier) {
            return false;
        }
        let has_borrowed_name = self.name == earlier.name
            || earlier.name.len() >= LEAST_BORROWED_NAME && self.name.contains(&earlier.name);
        let reaches = |thresholds: &[Threshold], ignored: &[u32]| {
            let (count, shared, of_earlier) = earlier.measure(self, ignored, corpus);
            let (_, _, of_later) = self.measure(earlier, ignored, corpus);
            thresholds.iter().any(|&Threshold(least, earlier, later)| {
                count >= least && shared >= earlier * of_earlier && shared >= later * of_later
            })
        };
        reaches(&WITH_ANY_NAME, &[])
            || has_borrowed_name && reaches(&WITH_BORROWED_NAME, &earlier.name_terms)
    }

    /// Returns whether two short texts of two names differ only in the order of their words, which in
    /// so few words is their meaning: "PDF to Word" is not "Word to PDF".
    fn reverses(&self, other: &Self) -> bool {
        let sorted = |terms: &[u32]| BTreeSet::from_iter(terms.iter().copied());
        self.described.len() <= MOST_WORDS_TO_REVERSE
            && self.name != other.name
            && self.described != other.described
            && sorted(&self.described) == sorted(&other.described)
            && self.terms.len() <= other.terms.len() + 1
    }

    /// Returns the number and weight of the words that the other text has too, and the weight of all.
    fn measure(&self, other: &Self, ignored: &[u32], corpus: &Corpus) -> (usize, f32, f32) {
        let (mut count, mut shared, mut all) = (0, 0.0, 0.0);
        for term in self.terms.iter().filter(|term| !ignored.contains(term)) {
            let weight = rarity(*term, corpus);
            if other.terms.binary_search(term).is_ok() {
                (count, shared, all) = (count + 1, shared + weight, all + weight);
            } else if !self.identity.contains(term) {
                all += weight;
            }
        }
        (count, shared, all)
    }
}

/// Returns whether two agents' terms have enough in common to be worth weighing, which few do.
pub fn may_overlap(one: &[u32], other: &[u32]) -> bool {
    let (mut others, mut shared) = (other.iter().peekable(), 0);
    for term in one {
        while others.next_if(|&it| it < term).is_some() {}
        shared += usize::from(others.peek() == Some(&term));
    }
    shared * WORDS_PER_SHARED_WORD >= one.len().min(other.len())
}

/// Returns the numbers of an agent's terms, in order.
pub fn terms_of(agent: &IndexedAgent) -> Vec<u32> {
    agent.postings().terms().collect()
}

/// Returns a term's weight. One that a single agent has counts as if two had it, since no shared
/// word can be rarer.
pub fn rarity(term: u32, corpus: &Corpus) -> f32 {
    let agents = corpus.terms.uses()[term as usize].max(2) as f32;
    ((corpus.count() as f32 + ASSUMED_AGENTS) / agents).ln_1p()
}
