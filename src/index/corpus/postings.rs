//! An agent's terms with their weights.

use serde::{Deserialize, Serialize};

use super::dictionary::Dictionary;
use crate::index::weights::TermWeights;

/// The weights of one term in one skill and in the card. With unit 0, no skill has the term.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Posting {
    pub term: u32,
    pub unit: u16,
    pub in_skill: u8,
    pub in_card: u8,
}

/// All postings of one agent, ordered by term and then by unit.
pub struct Postings(Vec<Posting>);

impl Postings {
    /// Gives weighed terms their numbers.
    pub(super) fn of(terms: &[TermWeights], dictionary: &mut Dictionary) -> Self {
        let mut postings = Vec::new();
        for weights in terms {
            let (term, in_card) = (dictionary.number(&weights.term), weights.card);
            let skills = if weights.skills.is_empty() { &[(0, 0)] } else { &weights.skills[..] };
            let posting = |&(unit, in_skill): &(u16, u8)| Posting { term, unit, in_skill, in_card };
            postings.extend(skills.iter().map(posting));
        }
        postings.sort_unstable_by_key(|posting| (posting.term, posting.unit));
        Self(postings)
    }

    /// Returns the bytes that a record keeps.
    pub(super) fn pack(&self) -> Vec<u8> {
        postcard::to_stdvec(&self.0).expect("the list has a known length")
    }

    /// Reads those bytes.
    pub(super) fn unpack(bytes: &[u8]) -> Self {
        Self(postcard::from_bytes(bytes).expect("postings are saved with a checksum"))
    }

    /// Returns how many there are.
    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    /// Returns the postings of each term in turn.
    pub fn by_term(&self) -> impl Iterator<Item = &[Posting]> {
        self.0.chunk_by(|a, b| a.term == b.term)
    }

    /// Returns the numbers of the terms, in order.
    pub fn terms(&self) -> impl Iterator<Item = u32> {
        self.by_term().map(|postings| postings[0].term)
    }
}
