//! The meaning of words that the model does not know, such as a product's name.
//!
//! The model would place them by their spelling, and near every other unknown word, so that
//! look-alikes could push the one card that has the word off the page. The skills that use a word
//! say better what it means.

use super::Ranking;
use crate::index::catalog::Slot;
use crate::index::meaning::{Embedding, Vector};

const WITNESSES: usize = 5;
/// Two skills on one subject are nearer to each other than a few words are to either.
const LENGTH: f32 = 0.6;

impl Ranking<'_> {
    /// The direction of the best matches by words, which `by_words` has in order.
    pub(super) fn borrow_meaning(&self, by_words: &[Slot]) -> Option<Vector> {
        let witness = |&slot: &Slot| {
            let entry = self.catalog.entry(slot);
            let postings = self.terms.iter().flatten().flat_map(|&term| entry.postings_of(term));
            let unit = postings.max_by_key(|posting| posting.in_skill)?.unit;
            Some((self.catalog.meanings.get(slot)?.embedding(unit.into()), self.score(slot)))
        };
        let witnesses: Vec<_> = by_words.iter().filter_map(witness).take(WITNESSES).collect();
        let blend = Embedding::blend(witnesses.iter().map(|(it, score)| (it, *score)));
        Vector::of(&blend.scaled(LENGTH))
    }
}
