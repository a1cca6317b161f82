//! What keeps one party from choosing the answer: namesakes rank below the listings that they
//! imitate, and one site takes only so many places.

use foldhash::HashMap;

use super::ranking::Ranking;
use crate::index::slots::Slot;

/// How many places one site takes before other sites' good matches get theirs.
pub const PLACES_PER_SITE: usize = 3;
/// The most that a namesake scores, as a share of the earlier listing's score.
pub const NAMESAKE_SHARE: f32 = 0.9;

impl Ranking<'_> {
    /// Puts each namesake below the earlier listing of its name, where that one fits the query.
    pub(super) fn demote_namesakes(&mut self) {
        let fits = |slot: Slot| self.matches.contains(slot) && self.is_near(slot);
        let mut limits = Vec::new();
        for &earlier in self.full_scores.keys() {
            let mut namesakes = self.corpus.namesakes_after(earlier).peekable();
            if namesakes.peek().is_some() && fits(earlier) {
                limits.extend(namesakes.map(|slot| (slot, self.score(earlier) * NAMESAKE_SHARE)));
            }
        }
        for (slot, limit) in limits {
            self.scores[slot as usize] = self.score(slot).min(limit);
        }
    }

    /// Moves a site's matches beyond its first few to just below the other sites' good matches. They
    /// keep their order, and official listings and copies take no part.
    pub(super) fn share_places(&mut self) {
        let is_original = |slot: &&Slot| !self.corpus.copies.copies.contains(**slot);
        let shortlist =
            self.full_scores.keys().filter(is_original).map(|&slot| (slot, self.score(slot)));
        let best = self.corpus.highest(shortlist, self.full_scores.len());
        let (mut taken, mut surplus, mut floor) =
            (HashMap::<u32, usize>::default(), Vec::new(), None);
        for slot in best {
            let places = taken.entry(self.corpus.site(slot)).or_default();
            *places += 1;
            if *places > PLACES_PER_SITE && !self.corpus.copies.official.contains(slot) {
                surplus.push(slot);
            } else if !surplus.is_empty() && !self.is_weak(slot) {
                floor = Some(self.score(slot));
            }
        }
        let (Some(floor), Some(&first)) = (floor, surplus.first()) else { return };
        let (top, just_below) = (self.score(first), floor * 0.99);
        // From `just_below` to `top` becomes from `just_below` to nearly `floor`.
        for slot in surplus {
            let excess = (self.score(slot) - just_below).max(0.0) / top;
            self.scores[slot as usize] =
                self.score(slot).min(just_below + excess * (floor - just_below));
        }
    }
}
