//! What a query asks for: its terms and their weights, its sentences, and any name that it spells.

use foldhash::HashSet;

use super::reading::{Intent, Reader, Reading, text_to_embed, weight_of};
use super::sentences::sentences;
use super::spelling::for_each_edit;
use crate::index::analysis::{WordKind, name_key, query_words};
use crate::index::catalog::{Catalog, Posting, Slot};
use crate::index::meaning::{Embedding, Model, Vector};
use crate::model::search::Filter;

/// A few words are meant more literally than a sentence: together they weigh at least this.
const LEAST_TOTAL_WEIGHT: f32 = 0.2;
/// A request of several sentences spells out what it wants, so its words count for more.
const DETAIL_WEIGHT: f32 = 1.2;
/// Longer queries come from programs, or have enough right words to do without guessing.
const MAX_WORDS_TO_GUESS: usize = 6;
/// One camelCase word can have any number of pieces, and each would be guessed at.
const MAX_PIECES_TO_GUESS: usize = 18;
const MAX_NAME_BYTES_TO_GUESS: usize = 100;
/// Of a longer query, the rarest count.
const MAX_TERMS: usize = 96;

/// Above any score that words and meaning give.
const EXACT_NAME_BONUS: f32 = 4.0;
/// Higher still: anyone can name a card after a host, and only its owner can serve one there.
const HOST_BONUS: f32 = 10.0;
const NEAR_NAME_BONUS: f32 = 1.0;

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
    /// A few words, of which the model knows none. The ranking then finds them a meaning.
    pub is_jargon: bool,
    text: String,
    may_misspell_name: bool,
}

impl Plan {
    /// The model, where it is loaded, tells English words from mistakes and nonsense.
    pub fn new(text: &str, intent: Intent, catalog: &Catalog, model: Option<&Model>) -> Self {
        let sentences: Vec<_> =
            sentences(text).into_iter().map(|it| (it, query_words(it))).collect();
        let words = || sentences.iter().flat_map(|it| &it.1);
        let pieces = words().filter(|it| it.kind == WordKind::Piece).count();
        let count = words().count() - pieces;
        let may_guess = count <= MAX_WORDS_TO_GUESS && pieces <= MAX_PIECES_TO_GUESS;
        let reader = Reader { catalog, model, intent, may_guess };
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
            read.push(readings);
        }
        // One slip spoils one word, whole and in a piece. "rain" is no slip for an agent called "Brain".
        let absent =
            read.iter().flatten().filter(|it| !it.is_in_catalog && (count > 1 || !it.is_english));
        plan.may_misspell_name = (1..=3).contains(&absent.count());
        plan.is_jargon = may_guess && read.len() == 1 && read[0].iter().all(|it| it.is_jargon);
        plan.terms = rarest_terms(read.iter().flatten());
        plan.parts.push(Part::of(read.iter().flatten(), &plan.terms));
        if read.len() > 1 {
            plan.parts.extend(read.iter().map(|readings| Part::of(readings.iter(), &plan.terms)));
            plan.parts.iter_mut().for_each(|part| part.scale(DETAIL_WEIGHT));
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
            named.extend(hosted.iter().map(|&slot| (slot, HOST_BONUS)));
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
        part.scale((LEAST_TOTAL_WEIGHT / part.total_weight.max(1e-6)).max(1.0));
        part
    }

    fn scale(&mut self, by: f32) {
        self.weights.iter_mut().for_each(|(_, weight)| *weight *= by);
        self.total_weight *= by;
    }
}

fn rarest_terms<'a>(readings: impl Iterator<Item = &'a Reading>) -> Vec<String> {
    let mut terms: Vec<&(String, f32)> = readings.flat_map(|reading| &reading.terms).collect();
    terms.sort_by(|a, b| a.0.cmp(&b.0));
    terms.dedup_by(|a, b| a.0 == b.0);
    terms.sort_by(|a, b| b.1.total_cmp(&a.1));
    terms.into_iter().take(MAX_TERMS).map(|(term, _)| term.clone()).collect()
}
