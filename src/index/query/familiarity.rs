//! What the listed cards say of a word, which helps to tell a query's language.

use super::spelling::{completions, corrections};
use crate::index::analysis::stem;
use crate::index::corpus::Corpus;
use crate::index::embedding::Familiarity;

use crate::model::Visibility;

/// A longer word is not looked at for typing mistakes.
const MAX_WORD_BYTES: usize = 30;

/// Looks up a folded word that the English model does not know.
pub fn familiarity(
    word: &str,
    may_guess: bool,
    visibility: &Visibility,
    corpus: &Corpus,
) -> Familiarity {
    let (term, terms, foreign) =
        (stem(word), &corpus.vocabulary(visibility), &corpus.vectors.foreign);
    let (listings, mut of_foreign) = (terms.uses_of(&term) as usize, 0);
    // Few foreign agents cannot be half of a common word's.
    if let Some(term) =
        corpus.terms.find(&term).filter(|_| (1..=2 * foreign.count()).contains(&listings))
    {
        let foreign = foreign.clone().and(&corpus.visible(visibility));
        of_foreign = corpus.inverted.agents(term).filter(|&slot| foreign.contains(slot)).count();
    }
    let has_guess =
        || !(completions(terms, word).is_empty() && corrections(terms, word).is_empty());
    if listings > 2 * of_foreign {
        Familiarity::Used
    } else if listings == 0 && may_guess && word.len() <= MAX_WORD_BYTES && has_guess() {
        Familiarity::Guessable
    } else {
        Familiarity::Unknown
    }
}
