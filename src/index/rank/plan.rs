//! What a query asks for: its terms and their weights, its sentences, and any name that it spells.

use foldhash::HashSet;

use super::spelling::{Alternative, completions, corrections, for_each_edit};
use crate::index::analysis::{Word, WordKind, name_key, query_words};
use crate::index::catalog::{Catalog, Posting, Slot};
use crate::index::meaning::{Embedding, Model, Vector};
use crate::model::search::Filter;

/// A term's weight beside a cosine, for each unit of its inverse document frequency.
const WORD_WEIGHT: f32 = 0.014;
/// Rarity stops growing here, or words would drown meaning in a large catalog.
const HIGHEST_RARITY: f32 = 7.5;
/// A smaller catalog than this cannot tell how rare a word is.
const SMALLEST_SAMPLE: f32 = 100.0;
/// A few words are meant more literally than a sentence: together they weigh at least this.
const LEAST_TOTAL_WEIGHT: f32 = 0.2;
/// The share of its weight that a completed or corrected word keeps.
const GUESS_SHARE: f32 = 0.7;
/// Longer queries come from programs, or have enough right words to do without guessing.
const MAX_WORDS_TO_GUESS: usize = 6;
const MAX_NAME_BYTES_TO_GUESS: usize = 100;
/// Of a longer query, the rarest count.
const MAX_TERMS: usize = 96;
const MAX_SENTENCES: usize = 8;

/// Above any score that words and meaning give.
const EXACT_NAME_BONUS: f32 = 4.0;
const NEAR_NAME_BONUS: f32 = 1.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Intent {
    Search,
    /// The last word is still being typed.
    Complete,
}

/// The whole query, or one sentence of it.
#[derive(Default)]
pub struct Part {
    /// Places in [`Plan::terms`], each with its weight.
    pub weights: Vec<(usize, f32)>,
    /// The weight of all its words, also those that no listing has.
    pub total_weight: f32,
    pub vector: Option<Vector>,
}

#[derive(Default)]
pub struct Plan {
    pub terms: Vec<String>,
    /// The whole query first; then its sentences, if it has several.
    pub parts: Vec<Part>,
    /// What to embed for each sentence: its text with guesses filled in, or nothing for nonsense.
    pub sentences: Vec<String>,
    text: String,
    may_misspell_name: bool,
}

/// One word of a query, and the terms that stand for it with their weights.
struct Reading {
    terms: Vec<(String, f32)>,
    /// The word as a term, and its weight.
    own: (String, f32),
    meant: Option<String>,
    is_in_catalog: bool,
    is_english: bool,
}

impl Plan {
    /// The model, where it is loaded, tells English words from mistakes and nonsense.
    pub fn new(text: &str, intent: Intent, catalog: &Catalog, model: Option<&Model>) -> Self {
        let sentences = sentences(text);
        let count =
            sentences.iter().flat_map(|it| &it.1).filter(|it| it.kind != WordKind::Piece).count();
        let reader = Reader { catalog, model, intent, may_guess: count <= MAX_WORDS_TO_GUESS };
        let mut plan = Self { text: text.trim().to_owned(), ..Self::default() };
        let mut read = Vec::new();
        for (at, (sentence, words)) in sentences.iter().enumerate() {
            let last = words.len().checked_sub(1).filter(|_| at + 1 == sentences.len());
            let readings: Vec<Reading> = words
                .iter()
                .enumerate()
                .map(|(at, it)| reader.read(it, Some(at) == last))
                .collect();
            plan.sentences.push(text_to_embed(sentence, words, &readings));
            // "rain" is not a slip for an agent called "Brain".
            plan.may_misspell_name |=
                readings.iter().any(|it| !it.is_in_catalog && (count > 1 || !it.is_english));
            read.push(readings);
        }
        plan.terms = rarest_terms(read.iter().flatten());
        plan.parts.push(Part::of(read.iter().flatten(), &plan.terms));
        if read.len() > 1 {
            plan.parts.extend(read.iter().map(|readings| Part::of(readings.iter(), &plan.terms)));
        }
        plan
    }

    /// A plan for what is like a listing: its weightiest terms and its direction.
    pub fn like(slot: Slot, catalog: &Catalog) -> Self {
        let weigh = |postings: &[Posting]| {
            let listings = catalog.terms.uses()[postings[0].term as usize];
            let weight = weight_of(listings, catalog) * f32::from(postings[0].in_card);
            (listings > 1).then(|| (catalog.terms.text(postings[0].term).to_string(), weight))
        };
        let mut terms: Vec<_> = catalog.entry(slot).terms().filter_map(weigh).collect();
        terms.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        let terms: Vec<String> = terms.into_iter().take(12).map(|(term, _)| term).collect();
        let weights = terms.iter().map(|term| weight_of(catalog.terms.uses_of(term), catalog));
        let part = Part {
            total_weight: weights.clone().sum(),
            weights: weights.enumerate().collect(),
            vector: catalog.meanings.get(slot).and_then(|vectors| vectors.centre()),
        };
        Self { terms, parts: vec![part], ..Self::default() }
    }

    /// Takes one embedding for each of [`Self::sentences`]. Their blend stands for the whole.
    pub fn set_meaning(&mut self, embeddings: &[Embedding]) {
        let lengths = self.sentences.iter().map(|sentence| (sentence.len() as f32).sqrt());
        self.parts[0].vector = Vector::of(&Embedding::blend(embeddings.iter().zip(lengths)));
        for (part, embedding) in self.parts[1..].iter_mut().zip(embeddings) {
            part.vector = Vector::of(embedding);
        }
    }

    /// The listings that the query names, by name or host, each with what that adds to its score.
    pub fn named(&self, catalog: &Catalog) -> Vec<(Slot, f32)> {
        let key = name_key(&self.text);
        let mut named: Vec<(Slot, f32)> = Vec::new();
        if key.is_empty() {
            return named;
        }
        for (at, slot) in catalog.named(&key).enumerate() {
            // "C# Helper" and "C++ Helper" share a key.
            let is_as_typed = at < 100 && catalog.entry(slot).summary().name == self.text;
            named.push((slot, EXACT_NAME_BONUS + if is_as_typed { 1.0 } else { 0.0 }));
        }
        if !self.text.contains(' ') && self.text.contains(['.', ':']) {
            let hosted =
                catalog.values.members_of(Filter::Host, &Filter::Host.canonical(&self.text));
            named.extend(hosted.iter().map(|&slot| (slot, EXACT_NAME_BONUS)));
        }
        let is_guessable = key.len() <= MAX_NAME_BYTES_TO_GUESS && key.chars().count() > 2;
        if named.is_empty() && self.may_misspell_name && is_guessable {
            for_each_edit(&key, |key| {
                named.extend(catalog.named(key).map(|it| (it, NEAR_NAME_BONUS)))
            });
        }
        named.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        named.dedup_by_key(|(slot, _)| *slot);
        named
    }
}

impl Part {
    fn of<'a>(readings: impl Iterator<Item = &'a Reading>, terms: &[String]) -> Self {
        let mut part = Self::default();
        let mut seen = HashSet::default();
        for reading in readings.filter(|it| seen.insert(&it.own.0)) {
            part.total_weight += reading.own.1;
            for (term, weight) in &reading.terms {
                let place = terms.iter().position(|kept| kept == term);
                let place = place.filter(|&place| part.weights.iter().all(|it| it.0 != place));
                part.weights.extend(place.map(|place| (place, *weight)));
            }
        }
        let scale = (LEAST_TOTAL_WEIGHT / part.total_weight.max(1e-6)).max(1.0);
        part.weights.iter_mut().for_each(|(_, weight)| *weight *= scale);
        part.total_weight *= scale;
        part
    }
}

/// BM25's inverse document frequency, on the scale of a cosine.
fn weight_of(listings: u32, catalog: &Catalog) -> f32 {
    let all = (catalog.count() as f32).max(SMALLEST_SAMPLE);
    let rarity = |have: f32| (1.0 + (all - have + 0.5) / (have + 0.5)).ln();
    WORD_WEIGHT
        * rarity((listings as f32).clamp(1.0, all))
        * (HIGHEST_RARITY / rarity(1.0)).min(1.0)
}

fn rarest_terms<'a>(readings: impl Iterator<Item = &'a Reading>) -> Vec<String> {
    let mut terms: Vec<&(String, f32)> = readings.flat_map(|reading| &reading.terms).collect();
    terms.sort_by(|a, b| a.0.cmp(&b.0));
    terms.dedup_by(|a, b| a.0 == b.0);
    terms.sort_by(|a, b| b.1.total_cmp(&a.1));
    terms.into_iter().take(MAX_TERMS).map(|(term, _)| term.clone()).collect()
}

struct Reader<'a> {
    catalog: &'a Catalog,
    model: Option<&'a Model>,
    intent: Intent,
    may_guess: bool,
}

impl Reader<'_> {
    fn read(&self, word: &Word, is_last: bool) -> Reading {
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
        Reading { terms, own, meant, is_in_catalog, is_english }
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

fn text_to_embed(sentence: &str, words: &[Word], readings: &[Reading]) -> String {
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

/// A request often holds several tasks, one a sentence. A sentence too short to be a task joins
/// its neighbour, as do those beyond the limit.
fn sentences(text: &str) -> Vec<(&str, Vec<Word>)> {
    const FEWEST_WORDS: usize = 4;
    let (mut cuts, mut words, mut previous) = (vec![0], 0, ' ');
    for (at, c) in text.char_indices() {
        words += usize::from(previous.is_whitespace() && !c.is_whitespace());
        let is_end = c == '\n' || c.is_whitespace() && matches!(previous, '.' | '?' | '!' | ';');
        if is_end && words >= FEWEST_WORDS {
            cuts.push(at);
            words = 0;
        }
        previous = c;
    }
    if words < FEWEST_WORDS && cuts.len() > 1 {
        cuts.pop();
    }
    let stride = cuts.len().div_ceil(MAX_SENTENCES);
    let cuts: Vec<usize> = cuts.into_iter().step_by(stride).chain([text.len()]).collect();
    let sentences = cuts.windows(2).map(|pair| text[pair[0]..pair[1]].trim());
    sentences.map(|sentence| (sentence, query_words(sentence))).collect()
}
