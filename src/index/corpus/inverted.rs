//! The inverted index: for each term, the agents and the skills that have it.

use super::agent::{IndexedAgent, Posting};
use super::skill_table::place_of;
use crate::index::slots::Slot;
use crate::index::weights::WEIGHT_UNIT;

/// How many steps of a term's weight make one step of its impact.
const IMPACT_STEP: u8 = 16;
const HIGHEST_IMPACT: u32 = (u8::MAX / IMPACT_STEP + 1) as u32;
/// Beside the impacts they have room for 112 blocks of skills, and leave 33 million slots.
const MARK_BITS: u32 = 7;

/// One agent's use of a term, in one block of its skills. It is packed, as a corpus has about a
/// hundred for each agent.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
pub struct TermUse {
    /// The slot, and then a mark. For the first block that is the term's impact, and for a later one
    /// it is the block's number above the highest impact.
    slot_and_mark: u32,
    skills: u16,
}

impl TermUse {
    /// Returns the agent's slot.
    pub fn slot(self) -> Slot {
        self.slot_and_mark >> MARK_BITS
    }

    /// Returns the number of the block, and a bit for each of its skills that has the term.
    pub(super) fn skills(self) -> (usize, u16) {
        (self.mark().saturating_sub(HIGHEST_IMPACT) as usize, self.skills)
    }

    /// Returns the term's weight in the card and its best skill, coarsely. Only an agent's first use
    /// has one.
    fn impact(self) -> u32 {
        if self.mark() <= HIGHEST_IMPACT { self.mark() } else { 0 }
    }

    fn mark(self) -> u32 {
        self.slot_and_mark & ((1 << MARK_BITS) - 1)
    }
}

/// The uses of each numbered term, in the order of the slots.
#[derive(Default)]
pub struct InvertedIndex(Vec<Vec<TermUse>>);

impl InvertedIndex {
    /// Makes an empty index with room for so many agents under each term.
    pub(super) fn with_room(agents: &[u32]) -> Self {
        Self(agents.iter().map(|&agents| Vec::with_capacity(agents as usize)).collect())
    }

    /// Returns the uses of a term.
    pub fn uses(&self, term: u32) -> &[TermUse] {
        &self.0[term as usize]
    }

    /// Returns the agents that have a term.
    pub fn agents(&self, term: u32) -> impl Iterator<Item = Slot> {
        self.uses(term).iter().filter(|it| it.impact() > 0).map(|it| it.slot())
    }

    /// Adds a term's impact, times a weight, to the score of each slot that has it.
    pub fn add_impacts(&self, term: u32, weight: f32, scores: &mut [f32]) {
        let weight = weight * f32::from(IMPACT_STEP) / WEIGHT_UNIT;
        for it in self.uses(term) {
            scores[it.slot() as usize] += weight * it.impact() as f32;
        }
    }

    pub(super) fn insert(&mut self, agent: &IndexedAgent, slot: Slot) {
        let mut own = Vec::new();
        for postings in agent.terms() {
            let term = postings[0].term as usize;
            if term >= self.0.len() {
                self.0.resize_with(term + 1, Vec::new);
            }
            set_uses(&mut own, postings, slot);
            let uses = &mut self.0[term];
            if uses.capacity() - uses.len() < own.len() {
                // Doubling would leave a quarter of the index's memory unused.
                uses.reserve_exact(uses.len() / 8 + own.len());
            }
            if uses.last().is_none_or(|last| last.slot() < slot) {
                uses.extend_from_slice(&own);
            } else {
                let at = uses.partition_point(|it| it.slot() < slot);
                uses.splice(at..at, own.iter().copied());
            }
        }
    }

    pub(super) fn remove(&mut self, agent: &IndexedAgent, slot: Slot) {
        for postings in agent.terms() {
            let uses = &mut self.0[postings[0].term as usize];
            let start = uses.partition_point(|it| it.slot() < slot);
            let count = uses[start..].iter().take_while(|it| it.slot() == slot).count();
            uses.drain(start..start + count);
            if uses.len() < uses.capacity() / 2 {
                uses.shrink_to_fit();
            }
        }
    }
}

/// Replaces `uses` with those that an agent's postings of one term give.
fn set_uses(uses: &mut Vec<TermUse>, postings: &[Posting], slot: Slot) {
    let marked = |mark: u32| TermUse { slot_and_mark: slot << MARK_BITS | mark, skills: 0 };
    let mean = postings.iter().map(|it| it.in_skill.midpoint(it.in_card)).max().unwrap_or(0);
    uses.clear();
    let mut current = marked((mean / IMPACT_STEP + 1).into());
    for posting in postings.iter().filter(|posting| posting.unit > 0) {
        let (block, bit) = place_of(posting.unit.into());
        if block != current.skills().0 {
            uses.push(std::mem::replace(&mut current, marked(HIGHEST_IMPACT + block as u32)));
        }
        current.skills |= bit;
    }
    uses.push(current);
}
