//! Sets of slots. A slot is an agent's number in this node's corpus, and is reused once vacant.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;

use super::simd::vectorized;

/// A set grows by a multiple of so many slots.
const GROWTH: usize = 512;
/// How many slots one block of a set holds.
const BITS: usize = usize::BITS as usize;
/// Multiplying by it brings the lowest bit of each of eight bytes into the highest byte.
const GATHER: u64 = 0x0102_0408_1020_4080;

/// An agent's number in this node's corpus.
pub type Slot = u32;

/// A set of slots, at one bit each. It grows as needed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Slots(FixedBitSet);

impl Slots {
    /// Makes the set of the slots whose score is at least `least`.
    pub fn reaching(scores: &[u32], least: u32) -> Self {
        let (whole, rest) = scores.as_chunks::<BITS>();
        let mut set = FixedBitSet::with_capacity(scores.len());
        vectorized(
            #[inline(always)]
            || {
                for (block, scores) in set.as_mut_slice().iter_mut().zip(whole) {
                    // With a byte for each slot, one multiplication gathers eight bits.
                    let flags: [u8; BITS] = std::array::from_fn(|at| (scores[at] >= least).into());
                    *block = flags.as_chunks().0.iter().rev().fold(0, |bits, &eight| {
                        bits << 8 | (u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56) as usize
                    });
                }
            },
        );
        (whole.len() * BITS..).zip(rest).for_each(|(slot, &score)| set.set(slot, score >= least));
        Self(set)
    }

    /// Returns a part of this set that holds its `count` highest scores, and usually few others.
    ///
    /// The slots are dealt into groups. If `count` groups each reach a score, no lower one can be
    /// among the highest. Both passes use vector instructions, which ranking each slot could not.
    pub fn contenders(&self, scores: &[u32], count: usize) -> Self {
        let blocks = count.div_ceil(BITS / 2).max(1);
        if self.count() <= 4 * blocks * BITS {
            return self.clone();
        }
        let mut highest = vec![[0; BITS]; blocks];
        vectorized(
            #[inline(always)]
            || {
                let rounds = scores.as_chunks::<BITS>().0.chunks(blocks);
                for (scores, members) in rounds.zip(self.0.as_slice().chunks(blocks)) {
                    for ((highest, scores), &members) in highest.iter_mut().zip(scores).zip(members)
                    {
                        for at in 0..BITS {
                            let half = (members >> (at / 32 * 32)) as u32;
                            let mask = 0u32.wrapping_sub(half >> (at % 32) & 1);
                            highest[at] = highest[at].max(scores[at] & mask);
                        }
                    }
                }
            },
        );
        let highest = highest.as_flattened_mut();
        let least = *highest.select_nth_unstable(highest.len() - count.max(1)).1;
        Self::reaching(scores, least).and(self)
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

impl FromIterator<(u64, Slot)> for KeyedSlots {
    fn from_iter<I: IntoIterator<Item = (u64, Slot)>>(pairs: I) -> Self {
        let mut pairs = Vec::from_iter(pairs.into_iter().map(|(key, slot)| (halves(key), slot)));
        // The set's own sort is slower, and needs as much memory again.
        pairs.sort_unstable_by_key(|&([high, low], slot)| {
            (u64::from(high) << 32 | u64::from(low), slot)
        });
        Self(BTreeSet::from_iter(pairs))
    }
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

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn contenders_are_members_and_hold_the_highest_scores() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..100 {
            let (length, levels) = (random.random_range(0..4000), random.random_range(1..2000));
            let scores = Vec::from_iter((0..length).map(|_| random.random_range(0..levels)));
            let (share, count) = (random.random(), random.random_range(0..100));
            let among: Slots = (0..length).filter(|_| random.random_bool(share)).collect();
            let reaching =
                |least| (0..length).filter(|&it| scores[it as usize] >= least).collect::<Vec<_>>();
            assert_eq!(
                Vec::from_iter(Slots::reaching(&scores, levels / 2).iter()),
                reaching(levels / 2)
            );

            let contenders = among.contenders(&scores, count);
            assert!(contenders.iter().all(|slot| among.contains(slot)));
            for left_out in among.clone().without(&contenders).iter().take(20) {
                let higher = reaching(scores[left_out as usize] + 1);
                assert!(higher.iter().filter(|&&slot| contenders.contains(slot)).count() >= count);
            }
        }
    }
}
