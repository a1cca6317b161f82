//! Sets of slots. A slot is an agent's number in this node's corpus, and is reused once vacant.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::simd::vectorized;

/// A set grows by a multiple of so many slots.
const GROWTH: usize = 512;

/// An agent's number in this node's corpus.
pub type Slot = u32;

/// A set of slots, at one bit each. It grows as needed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slots(FixedBitSet);

impl Slots {
    /// Makes the set of the slots whose score is above zero.
    pub fn scoring(scores: &[f32]) -> Self {
        const BITS: usize = usize::BITS as usize;
        let (whole, rest) = scores.as_chunks::<BITS>();
        let mut set = FixedBitSet::with_capacity(scores.len());
        vectorized(
            #[inline(always)]
            || {
                for (block, scores) in set.as_mut_slice().iter_mut().zip(whole) {
                    *block =
                        (0..BITS).fold(0, |bits, at| bits | usize::from(scores[at] > 0.0) << at);
                }
            },
        );
        (whole.len() * BITS..).zip(rest).for_each(|(slot, &score)| set.set(slot, score > 0.0));
        Self(set)
    }

    /// Returns whether the slot is in the set.
    #[inline]
    pub fn contains(&self, slot: Slot) -> bool {
        self.0.contains(slot as usize)
    }

    /// Adds a slot.
    #[inline]
    pub fn insert(&mut self, slot: Slot) {
        if slot as usize >= self.0.len() {
            self.0.grow((slot as usize + 1).next_multiple_of(GROWTH));
        }
        self.0.insert(slot as usize);
    }

    /// Removes a slot, if it is in the set.
    pub fn remove(&mut self, slot: Slot) {
        if self.contains(slot) {
            self.0.remove(slot as usize);
        }
    }

    /// Counts the slots.
    pub fn count(&self) -> usize {
        self.count_shared(self)
    }

    /// Counts the slots that are in both sets. In a portable build the library's own count cannot
    /// use the processor's instruction for it, and facets spend much of their time here.
    pub fn count_shared(&self, other: &Self) -> usize {
        vectorized(
            #[inline(always)]
            || {
                let mut count = 0;
                for (ours, theirs) in self.0.as_slice().iter().zip(other.0.as_slice()) {
                    count += (ours & theirs).count_ones() as usize;
                }
                count
            },
        )
    }

    /// Returns the intersection.
    pub fn and(mut self, other: &Self) -> Self {
        self.0.intersect_with(&other.0);
        self
    }

    /// Returns the union.
    pub fn or(mut self, other: &Self) -> Self {
        self.0.union_with(&other.0);
        self
    }

    /// Returns the difference.
    pub fn without(mut self, other: &Self) -> Self {
        self.0.difference_with(&other.0);
        self
    }

    /// Returns the slots in rising order.
    pub fn iter(&self) -> impl Iterator<Item = Slot> {
        self.0.ones().map(|slot| slot as Slot)
    }
}

impl FromIterator<Slot> for Slots {
    fn from_iter<I: IntoIterator<Item = Slot>>(slots: I) -> Self {
        let mut set = Self::default();
        slots.into_iter().for_each(|slot| set.insert(slot));
        set
    }
}

/// A map from hashed keys to slots. Keys are kept in halves, since a `u64` would pad each pair to
/// 16 bytes.
#[derive(Default)]
pub struct KeyedSlots(BTreeSet<([u32; 2], Slot)>);

fn halves(key: u64) -> [u32; 2] {
    [(key >> 32) as u32, key as u32]
}

impl KeyedSlots {
    /// Adds or removes a slot under a key.
    pub fn set(&mut self, key: u64, slot: Slot, is_present: bool) {
        if is_present {
            self.0.insert((halves(key), slot));
        } else {
            self.0.remove(&(halves(key), slot));
        }
    }

    /// Returns the slots under a key.
    pub fn get(&self, key: u64) -> impl Iterator<Item = Slot> {
        self.0.range((halves(key), 0)..=(halves(key), Slot::MAX)).map(|&(_, slot)| slot)
    }
}
