//! One word of a query, looked up in the corpus: the terms that stand for it, and their weight.

use super::spelling::{Alternative, completions, corrections};
use crate::index::analysis::{Word, WordKind};
use crate::index::corpus::Vocabulary;
use crate::index::embedding::EmbeddingModel;

/// A term's weight beside a cosine, for each unit of its inverse document frequency.
const WORD_WEIGHT: f32 = 0.014;
/// Rarity stops growing here, or words would drown meaning in a large corpus.
const HIGHEST_RARITY: f32 = 7.5;
/// A smaller corpus than this cannot tell how rare a word is.
const SMALLEST_SAMPLE: f32 = 100.0;
/// The share of its weight that a completed or corrected word keeps.
const GUESS_SHARE: f32 = 0.7;

/// What a query is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Search,
    /// Finding the likeliest agents for a task of so many steps.
    Route(usize),
    /// The same for one of so many steps of a task.
    Step(usize),
    /// The last word is still being typed.
    Complete,
}

/// What one word of a query stands for.
pub struct QueryWord {
    /// The terms that stand for the word, each with its weight.
    pub terms: Vec<(String, f32)>,
    /// The word as a term, and its weight.
    pub own: (String, f32),
    /// The likeliest guess, if the word itself means nothing.
    pub meant: Option<String>,
    pub is_in_corpus: bool,
    pub is_english: bool,
    /// A word in Latin letters that the model does not know, nor what it is guessed to be.
    pub is_jargon: bool,
}

/// Returns BM25's inverse document frequency, on the scale of a cosine.
pub fn weight_of(listings: u32, vocabulary: &Vocabulary) -> f32 {
    let all = (vocabulary.agents as f32).max(SMALLEST_SAMPLE);
    let rarity = |have: f32| (1.0 + (all - have + 0.5) / (have + 0.5)).ln();
    WORD_WEIGHT
        * rarity((listings as f32).clamp(1.0, all))
        * (HIGHEST_RARITY / rarity(1.0)).min(1.0)
}

/// Looks a query's words up in the corpus and the model's vocabulary.
pub struct WordAnalyser<'a> {
    pub vocabulary: &'a Vocabulary<'a>,
    pub model: Option<&'a EmbeddingModel>,
    pub intent: Intent,
    pub may_guess: bool,
    /// A foreign word is no misspelling of the English one that it resembles.
    pub may_correct: bool,
}

impl WordAnalyser<'_> {
    /// Analyses a word. Only the last word of a query is completed.
    pub fn read(&self, word: &Word, is_last: bool) -> QueryWord {
        let term = word.term();
        let listings = self.vocabulary.uses_of(&term);
        let is_in_corpus = listings > 0;
        let is_english = self.model.is_some_and(|model| model.knows(&word.text));
        let mut guesses = self.guess(word, listings, is_english, is_last);
        guesses.retain(|guess| guess.term != term);

        let guessed: u32 = guesses.iter().map(|guess| guess.listings).sum();
        let own = (term, weight_of(if is_in_corpus { listings } else { guessed }, self.vocabulary));
        let guess_weight = GUESS_SHARE * weight_of(listings + guessed, self.vocabulary);
        let meant =
            guesses.first().filter(|_| !is_in_corpus && !is_english).map(|it| it.word.clone());
        let guesses = guesses.into_iter().map(|guess| (guess.term, guess_weight));
        let terms = is_in_corpus.then(|| own.clone()).into_iter().chain(guesses).collect();
        let read = meant.as_ref().unwrap_or(&word.text);
        let is_jargon = read.len() > 2
            && read.bytes().all(|b| b.is_ascii_alphabetic())
            && self.model.is_some_and(|model| !model.knows(read));
        QueryWord { terms, own, meant, is_in_corpus, is_english, is_jargon }
    }

    fn guess(
        &self,
        word: &Word,
        listings: u32,
        is_english: bool,
        is_last: bool,
    ) -> Vec<Alternative> {
        let (terms, letters) = (self.vocabulary, word.text.chars().count());
        if !self.may_guess || word.kind == WordKind::Gram {
            return Vec::new();
        }
        let mut guesses = Vec::new();
        if is_last && (self.intent == Intent::Complete || listings == 0 && letters > 1) {
            guesses = completions(terms, &word.text);
        }
        let may_correct = self.may_correct && !is_english && (4..=30).contains(&letters);
        if guesses.is_empty() && listings == 0 && may_correct {
            guesses = corrections(terms, &word.text);
        }
        guesses
    }
}

/// Returns the sentence with its guesses filled in, or nothing if no word of it is known.
pub fn text_to_embed(sentence: &str, words: &[Word], analysed_words: &[QueryWord]) -> String {
    if !analysed_words.iter().any(|it| it.is_english || it.is_in_corpus || it.meant.is_some()) {
        return String::new();
    }
    let (mut text, mut copied) = (String::new(), 0);
    for (word, analysed) in words.iter().zip(analysed_words) {
        if let Some(meant) = analysed.meant.as_ref().filter(|_| word.range.start >= copied) {
            text.extend([&sentence[copied..word.range.start], meant]);
            copied = word.range.end;
        }
    }
    text + &sentence[copied..]
}
