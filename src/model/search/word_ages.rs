//! Since when a listing has had each of its words, so that an old listing gains no age for new text.

use serde::{Deserialize, Serialize};

/// A text that shrinks to less than one part in so many starts again. Otherwise a listing could hold
/// a dictionary, and cut it down to whatever text it wanted to have had first.
const MOST_SHRINKAGE: usize = 3;

/// The hashes of a listing's words, each with its age. Times are in milliseconds since 1970.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WordAges {
    since: i64,
    /// The most words that it has had since then.
    most: usize,
    /// Each hash, in order, with how long after `since` its word came. That is mostly 0, and takes a byte.
    words: Vec<(u32, i64)>,
}

impl WordAges {
    /// Returns the ages of words that all came at one time. The hashes must be in order.
    pub fn new(hashes: &[u32], since: i64) -> Self {
        Self { since, most: hashes.len(), words: hashes.iter().map(|&hash| (hash, 0)).collect() }
    }

    /// Returns the ages after a change to these words. Those that stay keep theirs.
    pub fn changed_to(&self, hashes: &[u32], now: i64) -> Self {
        if hashes.len() * MOST_SHRINKAGE < self.most {
            return Self::new(hashes, now);
        }
        let age = |&hash: &u32| (hash, self.since_of(hash).unwrap_or(now) - self.since);
        Self {
            since: self.since,
            most: self.most.max(hashes.len()),
            words: hashes.iter().map(age).collect(),
        }
    }

    /// Returns since when the listing has had three quarters of these words.
    pub fn since(&self, hashes: &[u32]) -> i64 {
        let mut times: Vec<i64> = hashes.iter().filter_map(|&hash| self.since_of(hash)).collect();
        times.sort_unstable();
        times.get(times.len().saturating_sub(1) * 3 / 4).copied().unwrap_or(self.since)
    }

    fn since_of(&self, hash: u32) -> Option<i64> {
        let at = self.words.binary_search_by_key(&hash, |&(hash, _)| hash).ok()?;
        Some(self.since + self.words[at].1)
    }
}

#[cfg(test)]
mod tests {
    use super::WordAges;

    #[test]
    fn added_words_are_young_and_a_dictionary_that_is_cut_down_starts_again() {
        let grown = WordAges::new(&[1, 2, 3], 10).changed_to(&[1, 2, 3, 4, 5, 6, 7], 20);
        assert_eq!((grown.since(&[1, 2, 3]), grown.since(&[3, 4, 5])), (10, 20));
        let halved = grown.changed_to(&[1, 2, 3, 4], 30);
        assert_eq!(
            (halved.since(&[1, 2]), halved.changed_to(&[1, 2], 40).since(&[1, 2])),
            (10, 40)
        );
    }
}
