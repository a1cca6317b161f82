//! The inverted index: for each term, the agents and the skills that have it.

use super::postings::{Posting, Postings};
use super::skill_table::{BLOCK, place_of};
use crate::index::slots::Slot;
use crate::index::weights::WEIGHT_UNIT;

/// How many steps of a term's weight make one step of its impact.
const IMPACT_STEP: u8 = 16;
const HIGHEST_IMPACT: u32 = (u8::MAX / IMPACT_STEP + 1) as u32;
/// Beside the impacts they have room for 112 blocks of skills, and leave 33 million slots.
const MARK_BITS: u32 = 7;

/// One agent's use of a term, in one block of its skills. It is small, as a corpus has about a
/// hundred for each agent.
#[derive(Clone, Copy)]
pub struct TermUse {
    /// The slot, and then a mark. For the first block that is the term's impact, and for a later one
    /// it is the block's number above the highest impact.
    slot_and_mark: u32,
    skills: u16,
    /// The term's weights in the card, and in the first of the agent's skills that has it.
    in_card: u8,
    in_first_skill: u8,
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
    /// Makes an empty index with room for so many uses of each term.
    pub(super) fn with_room(sizes: &[usize]) -> Self {
        Self(sizes.iter().map(|&size| Vec::with_capacity(size)).collect())
    }

    /// Returns how many uses each term has.
    pub(super) fn sizes(&self) -> Vec<usize> {
        self.0.iter().map(Vec::len).collect()
    }

    /// Returns an agent's first posting of a term, and whether it has more.
    pub(super) fn first_posting(&self, term: u32, slot: Slot) -> Option<(Posting, bool)> {
        let uses = self.uses(term);
        let own = uses[uses.partition_point(|it| it.slot() < slot)..].iter();
        let mut own = own.take_while(|it| it.slot() == slot).peekable();
        let TermUse { in_card, in_first_skill: in_skill, .. } = **own.peek()?;
        let mut blocks = own.map(|it| it.skills()).filter(|&(_, skills)| skills != 0);
        let (unit, has_more) = blocks.next().map_or((0, false), |(block, skills)| {
            let unit = (block * BLOCK) as u16 + skills.trailing_zeros() as u16 + 1;
            (unit, !skills.is_power_of_two() || blocks.next().is_some())
        });
        Some((Posting { term, unit, in_skill, in_card }, has_more))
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

    pub(super) fn insert(&mut self, agent: &Postings, slot: Slot) {
        let mut own = Vec::new();
        for postings in agent.by_term() {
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

    pub(super) fn remove(&mut self, agent: &Postings, slot: Slot) {
        for term in agent.terms() {
            let uses = &mut self.0[term as usize];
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
    let Posting { in_card, in_skill: in_first_skill, .. } = postings[0];
    let marked = |mark: u32| TermUse {
        slot_and_mark: slot << MARK_BITS | mark,
        skills: 0,
        in_card,
        in_first_skill,
    };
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
