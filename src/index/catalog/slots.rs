//! Sets of slots. A slot is a listing's place in this node's catalog, and is reused once vacant.

use std::collections::BTreeSet;

use crate::index::simd::vectorized;

pub type Slot = u32;

/// One bit a slot.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slots(Vec<u64>);

impl Slots {
    pub fn contains(&self, slot: Slot) -> bool {
        self.0.get(slot as usize / 64).is_some_and(|word| word >> (slot % 64) & 1 == 1)
    }

    pub fn insert(&mut self, slot: Slot) {
        let at = slot as usize / 64;
        if at >= self.0.len() {
            self.0.resize(at + 1, 0);
        }
        self.0[at] |= 1 << (slot % 64);
    }

    pub fn remove(&mut self, slot: Slot) {
        if let Some(word) = self.0.get_mut(slot as usize / 64) {
            *word &= !(1 << (slot % 64));
        }
    }

    pub fn count(&self) -> usize {
        self.count_shared(self)
    }

    pub fn count_shared(&self, other: &Self) -> usize {
        vectorized(
            #[inline(always)]
            || {
                let mut count = 0;
                for (ours, theirs) in self.0.iter().zip(&other.0) {
                    count += (ours & theirs).count_ones() as usize;
                }
                count
            },
        )
    }

    pub fn and(mut self, other: &Self) -> Self {
        self.0.truncate(other.0.len());
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours &= theirs);
        self
    }

    pub fn or(mut self, other: &Self) -> Self {
        self.0.resize(self.0.len().max(other.0.len()), 0);
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours |= theirs);
        self
    }

    pub fn without(mut self, other: &Self) -> Self {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours &= !theirs);
        self
    }

    /// In rising order.
    pub fn iter(&self) -> impl Iterator<Item = Slot> {
        self.0.iter().enumerate().flat_map(|(at, &word)| {
            let mut rest = word;
            std::iter::from_fn(move || {
                let slot = (rest != 0).then(|| at as Slot * 64 + rest.trailing_zeros());
                rest &= rest.wrapping_sub(1);
                slot
            })
        })
    }
}

impl FromIterator<Slot> for Slots {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> Self {
        let mut set = Self::default();
        slots.into_iter().for_each(|slot| set.insert(slot));
        set
    }
}

/// Slots by a hashed key, at a few bytes a pair. As a number, a key would pad each pair to 16.
#[derive(Default)]
pub struct KeyedSlots(BTreeSet<([u32; 2], Slot)>);

fn halves(key: u64) -> [u32; 2] {
    [(key >> 32) as u32, key as u32]
}

impl KeyedSlots {
    pub fn set(&mut self, key: u64, slot: Slot, is_present: bool) {
        if is_present {
            self.0.insert((halves(key), slot));
        } else {
            self.0.remove(&(halves(key), slot));
        }
    }

    pub fn get(&self, key: u64) -> impl Iterator<Item = Slot> {
        self.0.range((halves(key), 0)..=(halves(key), Slot::MAX)).map(|&(_, slot)| slot)
    }
}
