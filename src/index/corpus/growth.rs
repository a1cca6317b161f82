//! How the catalog came to its size.

use super::tables::Corpus;
use crate::model::search::Sort;
use crate::model::{Time, Visibility};

impl Corpus {
    /// Counts the visible agents that were first listed before each of some times, which must rise.
    pub fn count_listed_before(&self, visibility: &Visibility, times: &[Time]) -> Vec<usize> {
        let visible = self.visible(visibility);
        let (mut left, mut read) = (visible.count(), 0);
        let counts = times.iter().rev().map(|time| {
            let later = self.after(Sort::Newest, time.timestamp_millis() - 1);
            left -= later[read..].iter().filter(|&&slot| visible.contains(slot)).count();
            read = later.len();
            left
        });
        let mut counts: Vec<usize> = counts.collect();
        counts.reverse();
        counts
    }
}
