//! Sets of skills, at one bit each.

use super::inverted::TermUse;
use super::skill_table::{BLOCK, SkillTable, place_of};
use crate::index::simd::vectorized;
use crate::index::slots::{Slot, Slots};

/// Some of the skills in a table.
pub struct SkillSet<'a> {
    table: &'a SkillTable,
    /// The bits of each block. One more takes the empty bits of an agent that has no block.
    bits: Vec<u16>,
}

impl<'a> SkillSet<'a> {
    /// Makes an empty set.
    pub fn new(table: &'a SkillTable) -> Self {
        Self { table, bits: vec![0; table.capacity() + 1] }
    }

    /// Makes the set of all skills of some agents.
    pub(super) fn of_agents(table: &'a SkillTable, agents: &Slots) -> Self {
        let mut set = Self::new(table);
        for slot in agents.iter() {
            table.blocks_of(slot).for_each(|block| set.bits[block] = table.skills_of(block));
        }
        set
    }

    /// Adds one skill.
    pub fn insert(&mut self, slot: Slot, unit: usize) {
        let (block, bit) = place_of(unit);
        self.bits[self.table.blocks_of(slot).start + block] |= bit;
    }

    /// Adds the skills that have a term.
    pub fn insert_uses(&mut self, uses: &[TermUse]) {
        for it in uses {
            let (block, skills) = it.skills();
            self.bits[self.table.blocks_of(it.slot()).start + block] |= skills;
        }
    }

    /// Keeps the skills that have one of some values.
    pub(super) fn keep_having(&mut self, numbers: &[u32]) {
        let mut wanted =
            vec![0; numbers.iter().max().map_or(0, |&highest| highest as usize + 1) + 1];
        numbers.iter().for_each(|&number| wanted[number as usize] = u16::MAX);
        let beyond = wanted.len() - 1;
        for (block, bits) in self.bits.iter_mut().enumerate().filter(|(_, bits)| **bits != 0) {
            let values = self.table.values_of(block).iter();
            *bits &=
                values.fold(0, |all, it| all | it.skills & wanted[beyond.min(it.number as usize)]);
        }
    }

    /// Keeps those skills of an agent that pass a test.
    pub(super) fn keep_of(&mut self, slot: Slot, is_kept: impl Fn(usize) -> bool) {
        for (block, first) in self.table.blocks_of(slot).zip((1..).step_by(BLOCK)) {
            let kept = units(self.bits[block], first).filter(|&unit| is_kept(unit));
            self.bits[block] = kept.fold(0, |bits, unit| bits | place_of(unit).1);
        }
    }

    /// Of each of some agents that has any skill in `preferred`, keeps only those.
    pub fn prefer(&mut self, preferred: &Self, agents: &Slots) {
        for slot in agents.iter().filter(|&slot| preferred.has_any_of(slot)) {
            self.table.blocks_of(slot).for_each(|block| self.bits[block] &= preferred.bits[block]);
        }
    }

    /// Returns whether it has a skill of an agent.
    pub fn has_any_of(&self, slot: Slot) -> bool {
        self.bits[self.table.blocks_of(slot)].iter().any(|&bits| bits != 0)
    }

    /// Returns the units of an agent's skills, in rising order.
    pub fn units(&self, slot: Slot) -> impl Iterator<Item = usize> {
        let blocks = self.bits[self.table.blocks_of(slot)].iter().zip((1..).step_by(BLOCK));
        blocks.flat_map(|(&bits, first)| units(bits, first))
    }

    /// Counts the skills.
    pub fn count(&self) -> usize {
        self.bits.iter().map(|bits| bits.count_ones()).sum::<u32>() as usize
    }

    /// Counts the skills of some agents.
    pub(super) fn count_of(&self, agents: &Slots) -> usize {
        let blocks = agents.iter().flat_map(|slot| self.table.blocks_of(slot));
        blocks.map(|block| self.bits[block].count_ones() as usize).sum()
    }

    /// Returns, for each of `values` numbers, how many of the skills have it.
    pub(super) fn count_by_value(&self, values: usize) -> Vec<u32> {
        let mut counts = vec![0; values];
        vectorized(
            #[inline(always)]
            || {
                for (block, &bits) in self.bits.iter().enumerate().filter(|(_, bits)| **bits != 0) {
                    for it in self.table.values_of(block) {
                        counts[it.number as usize] += (it.skills & bits).count_ones();
                    }
                }
            },
        );
        counts
    }

    /// Returns, for each of up to 128 groups of values, how many of the skills have any of them.
    pub(super) fn count_by_group(&self, groups: &[Vec<u32>], values: usize) -> Vec<usize> {
        let mut groups_of = vec![0u128; values];
        for (at, numbers) in groups.iter().enumerate() {
            numbers.iter().for_each(|&number| groups_of[number as usize] |= 1 << at);
        }
        let (mut counts, mut having) = (vec![0; groups.len()], vec![0u16; groups.len()]);
        for (block, &bits) in self.bits.iter().enumerate().filter(|(_, bits)| **bits != 0) {
            for it in self.table.values_of(block) {
                for at in ones(groups_of[it.number as usize]) {
                    counts[at] += (it.skills & bits & !having[at]).count_ones() as usize;
                    having[at] |= it.skills;
                }
            }
            having.fill(0);
        }
        counts
    }
}

/// Returns the units of a block whose first skill is the unit `first`.
fn units(bits: u16, first: usize) -> impl Iterator<Item = usize> {
    ones(bits.into()).map(move |at| first + at)
}

/// Returns the places of the bits that are set.
fn ones(mut bits: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let at = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(at)
    })
}
