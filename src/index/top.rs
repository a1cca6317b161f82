//! Keeping the highest few of very many items, at one comparison for most of them.

use std::cmp::Reverse;

/// Items rank by `major`, and where that is equal by `minor`.
pub fn rank(major: u32, minor: u32) -> u64 {
    u64::from(major) << 32 | u64::from(minor)
}

#[derive(Clone)]
pub struct Top<T> {
    count: usize,
    kept: Vec<(Reverse<u64>, T)>,
    /// Nothing that ranks lower can still be among the highest.
    floor: u64,
}

impl<T: Ord> Top<T> {
    pub fn new(count: usize) -> Self {
        Self::of_at_least(0, count)
    }

    pub fn of_at_least(major: u32, count: usize) -> Self {
        Self { count, kept: Vec::new(), floor: rank(major, 0) }
    }

    /// Spares looking up the minor rank of an item that has no chance.
    #[inline(always)]
    pub fn wants(&self, major: u32) -> bool {
        self.has_room_for(rank(major, u32::MAX))
    }

    #[inline(always)]
    pub fn has_room_for(&self, rank: u64) -> bool {
        rank >= self.floor
    }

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

    pub fn in_any_order(mut self) -> impl Iterator<Item = T> {
        self.trim();
        self.kept.into_iter().map(|(_, item)| item)
    }

    /// The highest first; of equal ranks, the lesser item.
    pub fn in_order(mut self) -> Vec<T> {
        self.trim();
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
            let mut top = Top::of_at_least(2, count);
            for &(major, minor, item) in &items {
                if top.wants(major) {
                    top.offer(rank(major, minor), item);
                }
            }
            items.retain(|&(major, ..)| major >= 2);
            items.sort_by_key(|&(major, minor, item)| (Reverse((major, minor)), item));
            let expected: Vec<usize> = items.iter().take(count).map(|it| it.2).collect();
            assert_eq!(top.in_order(), expected);
        }
    }
}
