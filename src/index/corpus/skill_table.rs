//! The agents' skills in blocks of 16, with the filter values of each block. One bit stands for a
//! skill, so all skills of a large corpus are filtered and counted without reading any agent.

use std::ops::Range;

use super::agent::IndexedAgent;
use super::values::FilterValues;
use crate::index::slots::Slot;
use crate::model::search::Filter;

/// How many skills a block has.
pub(super) const BLOCK: usize = u16::BITS as usize;

/// Returns the number of a skill's block among its agent's, and its bit in that block.
pub(super) fn place_of(unit: usize) -> (usize, u16) {
    ((unit - 1) / BLOCK, 1 << ((unit - 1) % BLOCK))
}

/// A filter value, with a bit for each skill of a block that has it.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
pub(super) struct BlockValue {
    pub number: u32,
    pub skills: u16,
}

struct Block {
    /// Its part of the table's values.
    values: Range<u32>,
    /// A bit for each skill that it has.
    skills: u16,
}

/// The blocks of all agents.
#[derive(Default)]
pub struct SkillTable {
    /// For each slot, its part of `blocks`.
    rows: Vec<Range<u32>>,
    blocks: Vec<Block>,
    values: Vec<BlockValue>,
    /// How many of the values are of agents that have left.
    unused: usize,
}

impl SkillTable {
    /// Adds an agent's skills. A skill has the agent's own values, and the card's media types where it
    /// names none.
    pub(super) fn insert(&mut self, slot: Slot, agent: &IndexedAgent, values: &FilterValues) {
        let (first_block, mut found) = (self.blocks.len() as u32, Vec::new());
        let is_counted = |filter: Filter| filter.has_facet() && !filter.is_of_skills();
        for first in (1..agent.units.len()).step_by(BLOCK) {
            let (mut all, mut naming) = (0, [0; Filter::ALL.len()]);
            for unit in first..agent.units.len().min(first + BLOCK) {
                let skills = place_of(unit).1;
                all |= skills;
                for number in agent.values_of(unit) {
                    naming[values.filter(number) as usize] |= skills;
                    found.push(BlockValue { number, skills });
                }
            }
            let own = agent.values.iter().copied().filter(|&it| is_counted(values.filter(it)));
            for number in own.chain(agent.values_of(0)) {
                let skills = all & !naming[values.filter(number) as usize];
                found.push(BlockValue { number, skills });
            }
            found.sort_unstable_by_key(|it| it.number);
            let joined = found.chunk_by(|a, b| { a.number } == { b.number }).map(|same| {
                BlockValue { skills: same.iter().fold(0, |all, it| all | it.skills), ..same[0] }
            });
            self.push_block(all, joined);
            found.clear();
        }
        self.rows.resize(self.rows.len().max(slot as usize + 1), 0..0);
        self.rows[slot as usize] = first_block..self.blocks.len() as u32;
    }

    /// Removes an agent's skills. Once most of the table is unused, it is laid out again.
    pub(super) fn remove(&mut self, slot: Slot) {
        self.unused += self.blocks_of(slot).map(|block| self.values_of(block).len()).sum::<usize>();
        self.rows[slot as usize] = 0..0;
        if self.unused * 2 > self.values.len() {
            let old = std::mem::take(self);
            for slot in 0..old.rows.len() as Slot {
                let first_block = self.blocks.len() as u32;
                for block in old.blocks_of(slot) {
                    self.push_block(old.skills_of(block), old.values_of(block).iter().copied());
                }
                self.rows.push(first_block..self.blocks.len() as u32);
            }
        }
    }

    fn push_block(&mut self, skills: u16, values: impl Iterator<Item = BlockValue>) {
        let start = self.values.len() as u32;
        self.values.extend(values);
        self.blocks.push(Block { values: start..self.values.len() as u32, skills });
    }

    /// Returns one more than the highest number of a block.
    pub(super) fn capacity(&self) -> usize {
        self.blocks.len()
    }

    /// Returns the numbers of an agent's blocks.
    #[inline(always)]
    pub(super) fn blocks_of(&self, slot: Slot) -> Range<usize> {
        let row = &self.rows[slot as usize];
        row.start as usize..row.end as usize
    }

    /// Returns a bit for each skill of a block.
    pub(super) fn skills_of(&self, block: usize) -> u16 {
        self.blocks[block].skills
    }

    /// Returns the filter values of a block.
    #[inline(always)]
    pub(super) fn values_of(&self, block: usize) -> &[BlockValue] {
        let values = &self.blocks[block].values;
        &self.values[values.start as usize..values.end as usize]
    }
}
