//! Filter values laid out for counting: a set of slots for each common one, and for each slot a
//! short row of the rest. Reading every match's agent instead would take five times as long.

use std::ops::Range;

use foldhash::HashMap;

use super::values::FilterValues;
use crate::index::simd::vectorized;
use crate::index::slots::{Slot, Slots};

/// A value is common if one listing in this many has it.
const COMMON_ONE_IN: usize = 100;
/// A smaller corpus is quick to count, however it is laid out.
const FEWEST_ROWS_TO_LAY_OUT: usize = 256;

/// Nearly every row is at most this long.
const USUAL_ROW: usize = 16;
/// So many values fit in the processor's nearest cache.
const GATHERED: usize = 2048;

/// The agents' filter values, laid out so that they are quick to count.
#[derive(Default)]
pub struct FacetTable {
    common: HashMap<u32, Slots>,
    /// For each slot, its part of `rare`.
    rows: Vec<Range<u32>>,
    rare: Vec<u32>,
    rows_added: usize,
    rows_laid_out: usize,
    rare_laid_out: usize,
}

impl FacetTable {
    /// Lays out the rows of `count` agents.
    pub fn of<'a>(
        rows: impl Iterator<Item = (Slot, &'a [u32])>,
        values: &FilterValues,
        count: usize,
    ) -> Self {
        let common =
            (0..).zip(values.uses()).filter(|&(_, &uses)| uses as usize * COMMON_ONE_IN > count);
        let common = common.map(|(number, _)| (number, Slots::default())).collect();
        let mut facet_table = Self { common, rows_laid_out: count, ..Self::default() };
        rows.for_each(|(slot, numbers)| facet_table.insert(slot, numbers, values));
        Self { rows_added: 0, rare_laid_out: facet_table.rare.len(), ..facet_table }
    }

    /// Returns whether so much has changed that laying it out again pays.
    pub fn needs_rebuild(&self) -> bool {
        // A replaced row stays in `rare`, however long it is.
        let most_rare = 2 * self.rare_laid_out + FEWEST_ROWS_TO_LAY_OUT * USUAL_ROW;
        self.rows_added > FEWEST_ROWS_TO_LAY_OUT.max(self.rows_laid_out / 2)
            || self.rare.len() > most_rare
    }

    /// Adds an agent's values.
    pub fn insert(&mut self, slot: Slot, numbers: &[u32], values: &FilterValues) {
        let start = self.rare.len() as u32;
        for number in numbers {
            match self.common.get_mut(number) {
                Some(slots) => slots.insert(slot),
                None => self.rare.extend(values.filter(*number).has_facet().then_some(number)),
            }
        }
        self.rows.resize(self.rows.len().max(slot as usize + 1), 0..0);
        self.rows[slot as usize] = start..self.rare.len() as u32;
        self.rows_added += 1;
    }

    /// Removes an agent's values.
    pub fn remove(&mut self, slot: Slot) {
        self.common.values_mut().for_each(|slots| slots.remove(slot));
    }

    /// Returns the agents that have a value, if it is a common one.
    pub fn common(&self, number: u32) -> Option<&Slots> {
        self.common.get(&number)
    }

    /// Returns, for each of `values` numbers that has a facet, how many of the slots have it.
    pub fn count(&self, slots: &Slots, values: usize) -> Vec<u32> {
        let (mut counts, mut gathered, mut end) = (vec![0; values], [0; GATHERED + USUAL_ROW], 0);
        let mut count = |numbers: &[u32]| numbers.iter().for_each(|&it| counts[it as usize] += 1);
        // Gathering first keeps the reads independent, so that their cache misses overlap.
        vectorized(
            #[inline(always)]
            || {
                for slot in slots.iter() {
                    let row = &self.rows[slot as usize];
                    let from = &self.rare[row.start as usize..];
                    // A copy of fixed length has no branch to mispredict.
                    match from.first_chunk::<USUAL_ROW>().zip(gathered[end..].first_chunk_mut()) {
                        Some((row_and_more, room)) if row.len() <= USUAL_ROW => {
                            *room = *row_and_more;
                            end += row.len();
                        }
                        _ => count(&from[..row.len()]),
                    }
                    if end >= GATHERED {
                        count(&gathered[..std::mem::take(&mut end)]);
                    }
                }
            },
        );
        count(&gathered[..end]);
        for (&number, members) in &self.common {
            counts[number as usize] = members.count_shared(slots) as u32;
        }
        counts
    }
}
