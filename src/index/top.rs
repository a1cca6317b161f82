//! Keeping the highest few of very many items, at one comparison for most of them.

use std::cmp::Reverse;

/// Returns a rank that orders items by `major`, and where that is equal by `minor`.
pub fn rank(major: u32, minor: u32) -> u64 {
    u64::from(major) << 32 | u64::from(minor)
}

/// A collector of the highest-ranking items.
#[derive(Clone)]
pub struct TopK<T> {
    count: usize,
    kept: Vec<(Reverse<u64>, T)>,
    /// Nothing that ranks lower can still be among the highest.
    floor: u64,
}

impl<T: Ord> TopK<T> {
    /// Makes a collector that keeps `count` items.
    pub fn new(count: usize) -> Self {
        Self::of_at_least(0, count)
    }

    /// Makes a collector that also refuses every item whose major rank is below `major`.
    pub fn of_at_least(major: u32, count: usize) -> Self {
        Self { count, kept: Vec::new(), floor: rank(major, 0) }
    }

    /// Returns whether an item of this major rank has a chance, which spares looking up its minor
    /// rank.
    #[inline(always)]
    pub fn wants(&self, major: u32) -> bool {
        self.has_room_for(rank(major, u32::MAX))
    }

    /// Returns whether an item of this rank could still be among the highest.
    #[inline(always)]
    pub fn has_room_for(&self, rank: u64) -> bool {
        rank >= self.floor
    }

    /// Adds an item, unless it ranks too low.
    #[inline(always)]
    pub fn offer(&mut self, rank: u64, item: T) {
        if self.has_room_for(rank) {
            self.kept.push((Reverse(rank), item));
            if self.kept.len() > self.count.saturating_mul(2) {
                self.trim();
            }
        }
    }

    fn trim(&mut self) {
        if self.kept.len() > self.count {
            let (_, (Reverse(first_out), _), _) = self.kept.select_nth_unstable(self.count);
            self.floor = *first_out;
            self.kept.truncate(self.count);
        }
    }

    /// Returns the highest items, unsorted.
    pub fn in_any_order(mut self) -> impl Iterator<Item = T> {
        self.trim();
        self.kept.into_iter().map(|(_, item)| item)
    }

    /// Returns the highest items, the highest first. Of equal ranks, the lesser item comes first.
    pub fn in_order(self) -> Vec<T> {
        self.in_order_from(0)
    }

    /// Returns the same from a place on. Those before it are not sorted, which makes a deep page cheap.
    pub fn in_order_from(mut self, start: usize) -> Vec<T> {
        self.trim();
        if (1..self.kept.len()).contains(&start) {
            self.kept.select_nth_unstable(start);
        }
        self.kept.drain(..start.min(self.kept.len()));
        self.kept.sort_unstable();
        self.in_any_order().collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn it_keeps_what_a_full_sort_puts_first() {
        let mut random = StdRng::seed_from_u64(1);
        for count in [0, 1, 7, 100, 2000] {
            let mut draw = |item| (random.random_range(0..20), random.random_range(0..3), item);
            let mut items: Vec<(u32, u32, usize)> = (0..1000).rev().map(&mut draw).collect();
            let mut top = TopK::of_at_least(2, count);
            for &(major, minor, item) in &items {
                if top.wants(major) {
                    top.offer(rank(major, minor), item);
                }
            }
            items.retain(|&(major, ..)| major >= 2);
            items.sort_by_key(|&(major, minor, item)| (Reverse((major, minor)), item));
            let expected: Vec<usize> = items.iter().take(count).map(|it| it.2).collect();
            assert_eq!(top.clone().in_order_from(5), expected[5.min(expected.len())..]);
            assert_eq!(top.in_order(), expected);
        }
    }
}
