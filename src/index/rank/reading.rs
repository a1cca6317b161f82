//! One word of a query, read against the catalog: the terms that stand for it, and their weight.

use super::spelling::{Alternative, completions, corrections};
use crate::index::analysis::{Word, WordKind};
use crate::index::catalog::Catalog;
use crate::index::meaning::Model;

/// A term's weight beside a cosine, for each unit of its inverse document frequency.
const WORD_WEIGHT: f32 = 0.014;
/// Rarity stops growing here, or words would drown meaning in a large catalog.
const HIGHEST_RARITY: f32 = 7.5;
/// A smaller catalog than this cannot tell how rare a word is.
const SMALLEST_SAMPLE: f32 = 100.0;
/// The share of its weight that a completed or corrected word keeps.
const GUESS_SHARE: f32 = 0.7;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Search,
    /// The last word is still being typed.
    Complete,
}

pub struct Reading {
    /// Each with its weight.
    pub terms: Vec<(String, f32)>,
    /// The word as a term, and its weight.
    pub own: (String, f32),
    /// The likeliest guess, if the word itself means nothing.
    pub meant: Option<String>,
    pub is_in_catalog: bool,
    pub is_english: bool,
    /// A word in Latin letters that the model does not know, nor what it is guessed to be.
    pub is_jargon: bool,
}

/// BM25's inverse document frequency, on the scale of a cosine.
pub fn weight_of(listings: u32, catalog: &Catalog) -> f32 {
    let all = (catalog.count() as f32).max(SMALLEST_SAMPLE);
    let rarity = |have: f32| (1.0 + (all - have + 0.5) / (have + 0.5)).ln();
    WORD_WEIGHT
        * rarity((listings as f32).clamp(1.0, all))
        * (HIGHEST_RARITY / rarity(1.0)).min(1.0)
}

pub struct Reader<'a> {
    pub catalog: &'a Catalog,
    pub model: Option<&'a Model>,
    pub intent: Intent,
    pub may_guess: bool,
}

impl Reader<'_> {
    pub fn read(&self, word: &Word, is_last: bool) -> Reading {
        let term = word.term();
        let listings = self.catalog.terms.uses_of(&term);
        let is_in_catalog = listings > 0;
        let is_english = self.model.is_some_and(|model| model.knows(&word.text));
        let mut guesses = self.guess(word, listings, is_english, is_last);
        guesses.retain(|guess| guess.term != term);

        let guessed: u32 = guesses.iter().map(|guess| guess.listings).sum();
        let own = (term, weight_of(if is_in_catalog { listings } else { guessed }, self.catalog));
        let guess_weight = GUESS_SHARE * weight_of(listings + guessed, self.catalog);
        let meant =
            guesses.first().filter(|_| !is_in_catalog && !is_english).map(|it| it.word.clone());
        let guesses = guesses.into_iter().map(|guess| (guess.term, guess_weight));
        let terms = is_in_catalog.then(|| own.clone()).into_iter().chain(guesses).collect();
        let read = meant.as_ref().unwrap_or(&word.text);
        let is_jargon = read.len() > 2
            && read.bytes().all(|b| b.is_ascii_alphabetic())
            && self.model.is_some_and(|model| !model.knows(read));
        Reading { terms, own, meant, is_in_catalog, is_english, is_jargon }
    }

    fn guess(
        &self,
        word: &Word,
        listings: u32,
        is_english: bool,
        is_last: bool,
    ) -> Vec<Alternative> {
        let (terms, letters) = (&self.catalog.terms, word.text.chars().count());
        if !self.may_guess || word.kind == WordKind::Gram {
            return Vec::new();
        }
        let mut guesses = Vec::new();
        if is_last && (self.intent == Intent::Complete || listings == 0 && letters > 1) {
            guesses = completions(terms, &word.text);
        }
        if guesses.is_empty() && listings == 0 && !is_english && (4..=30).contains(&letters) {
            guesses = corrections(terms, &word.text);
        }
        guesses
    }
}

/// The sentence with its guesses filled in; nothing if no word of it is known.
pub fn text_to_embed(sentence: &str, words: &[Word], readings: &[Reading]) -> String {
    if !readings.iter().any(|it| it.is_english || it.is_in_catalog || it.meant.is_some()) {
        return String::new();
    }
    let (mut text, mut copied) = (String::new(), 0);
    for (word, reading) in words.iter().zip(readings) {
        if let Some(meant) = reading.meant.as_ref().filter(|_| word.range.start >= copied) {
            text.extend([&sentence[copied..word.range.start], meant]);
            copied = word.range.end;
        }
    }
    text + &sentence[copied..]
}
