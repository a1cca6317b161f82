//! What a query asks for: its terms and their weights, its sentences, and any name that it spells.

use std::iter::once;

use foldhash::HashSet;

use super::sentences::sentences;
use super::spelling::for_each_edit;
use super::words::{Intent, QueryWord, WordAnalyser, text_to_embed, weight_of};
use crate::index::analysis::{Word, WordKind, is_foreign_stop_word, name_key, query_words};
use crate::index::corpus::{Corpus, Posting, Vocabulary};
use crate::index::embedding::{Embedding, EmbeddingModel, QueryVector};
use crate::index::slots::{Slot, Slots};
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

/// A query's text, split into sentences and words. Splitting needs no lock on the index.
pub struct QueryText<'a> {
    text: &'a str,
    sentences: Vec<(&'a str, Vec<Word>)>,
    is_foreign: bool,
}

impl<'a> QueryText<'a> {
    /// Splits a text.
    pub fn split(text: &'a str) -> Self {
        let sentences = sentences(text).into_iter().map(|it| (it, query_words(it))).collect();
        Self { text, sentences, is_foreign: false }
    }

    /// Returns whether it is short enough for its words to be completed and corrected.
    pub fn may_guess(&self) -> bool {
        let pieces = self.words().filter(|it| it.kind == WordKind::Piece).count();
        self.words().count() - pieces <= MAX_WORDS_TO_GUESS && pieces <= MAX_PIECES_TO_GUESS
    }

    /// Marks the text as foreign, and drops the stop words of other languages from it.
    pub fn set_foreign(&mut self) {
        self.is_foreign = true;
        for (_, words) in &mut self.sentences {
            words.retain(|word| !is_foreign_stop_word(&word.text));
        }
    }

    fn words(&self) -> impl Iterator<Item = &Word> {
        self.sentences.iter().flat_map(|it| &it.1)
    }
}

/// The whole query, or one sentence of it.
#[derive(Default)]
pub struct QueryPart {
    /// Places in [`Plan::terms`], each with its weight.
    pub weights: Vec<(usize, f32)>,
    /// The weight of all its words, also those that no listing has.
    pub total_weight: f32,
    pub vector: Option<QueryVector>,
}

/// An analysed query.
#[derive(Default)]
pub struct QueryPlan {
    pub terms: Vec<String>,
    /// The whole query first; then its sentences, if it has several.
    pub parts: Vec<QueryPart>,
    /// What to embed for each sentence: its text with guesses filled in, or nothing for nonsense.
    pub sentences: Vec<String>,
    /// Whether it is a few words of which the model knows none. Its vector then comes from its hits.
    pub is_jargon: bool,
    /// Whether it is for the multilingual models.
    pub is_foreign: bool,
    /// Whether every match is wanted, for a total. Otherwise a large corpus's commonest words find none.
    pub counts_matches: bool,
    /// The whole query's embedding, at full precision.
    pub embedding: Embedding,
    text: String,
    may_misspell_name: bool,
}

impl QueryPlan {
    /// Analyses a query. The model, where it is loaded, tells English words from mistakes and
    /// nonsense.
    pub fn new(
        query: &QueryText,
        intent: Intent,
        vocabulary: &Vocabulary,
        model: Option<&EmbeddingModel>,
    ) -> Self {
        let QueryText { text, ref sentences, is_foreign } = *query;
        let count = query.words().filter(|it| it.kind != WordKind::Piece).count();
        let may_guess = query.may_guess();
        let analyser =
            WordAnalyser { vocabulary, model, intent, may_guess, may_correct: !is_foreign };
        let (text, counts_matches) = (text.trim().to_owned(), intent == Intent::Search);
        let mut plan = Self { text, is_foreign, counts_matches, ..Self::default() };
        let mut read = Vec::new();
        for (at, (sentence, words)) in sentences.iter().enumerate() {
            let last = words.len().checked_sub(1).filter(|_| at + 1 == sentences.len());
            let analysed_words: Vec<QueryWord> = words
                .iter()
                .enumerate()
                .map(|(at, it)| analyser.read(it, Some(at) == last))
                .collect();
            plan.sentences.push(match is_foreign {
                true => (*sentence).to_owned(),
                false => text_to_embed(sentence, words, &analysed_words),
            });
            read.push(analysed_words);
        }
        // One slip spoils one word, whole and in a piece. "rain" is no slip for an agent called "Brain".
        let absent =
            read.iter().flatten().filter(|it| !it.is_in_corpus && (count > 1 || !it.is_english));
        plan.may_misspell_name = (1..=3).contains(&absent.count());
        plan.is_jargon =
            may_guess && !is_foreign && read.len() == 1 && read[0].iter().all(|it| it.is_jargon);
        plan.terms = rarest_terms(read.iter().flatten());
        plan.parts.push(QueryPart::of(read.iter().flatten(), &plan.terms));
        if read.len() > 1 {
            plan.parts.extend(
                read.iter().map(|analysed_words| QueryPart::of(analysed_words.iter(), &plan.terms)),
            );
            plan.parts.iter_mut().for_each(|part| part.scale(DETAIL_WEIGHT));
        }
        plan
    }

    /// Makes a plan that finds what is like an agent, from its weightiest terms and its vectors.
    pub fn like(slot: Slot, corpus: &Corpus, vocabulary: &Vocabulary) -> Self {
        let weigh = |postings: &[Posting]| {
            let listings = vocabulary.uses(postings[0].term);
            let weight = weight_of(listings, vocabulary) * f32::from(postings[0].in_card);
            (listings > 1).then(|| (corpus.terms.text(postings[0].term).to_string(), weight))
        };
        let mut terms: Vec<_> = corpus.agent(slot).postings().by_term().filter_map(weigh).collect();
        terms.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        let terms: Vec<String> = terms.into_iter().take(12).map(|(term, _)| term).collect();
        let weights = terms.iter().map(|term| weight_of(vocabulary.uses_of(term), vocabulary));
        let part = QueryPart {
            total_weight: weights.clone().sum(),
            weights: weights.enumerate().collect(),
            vector: corpus.vectors.get(slot).and_then(|vectors| vectors.centre()),
        };
        Self { terms, parts: vec![part], ..Self::default() }
    }

    /// Takes one embedding for each of [`Self::sentences`]. Their blend stands for the whole.
    pub fn set_embeddings(&mut self, embeddings: &[Embedding]) {
        let lengths = self.sentences.iter().map(|sentence| (sentence.len() as f32).sqrt());
        self.embedding = Embedding::blend(embeddings.iter().zip(lengths));
        for (part, embedding) in self.parts.iter_mut().zip(once(&self.embedding).chain(embeddings))
        {
            part.vector = QueryVector::of(embedding);
            part.vector.iter_mut().for_each(|vector| vector.is_foreign = self.is_foreign);
        }
    }

    /// Returns the visible agents that the query names, by name or host, each with what that adds to its
    /// score.
    pub fn named(&self, corpus: &Corpus, visible: &Slots) -> Vec<(Slot, f32)> {
        let is_visible = |slot: &Slot| visible.contains(*slot);
        let key = name_key(&self.text);
        let mut named: Vec<(Slot, f32)> = Vec::new();
        if key.is_empty() {
            return named;
        }
        for (at, slot) in corpus.named(&key).into_iter().filter(is_visible).enumerate() {
            // "C# Helper" and "C++ Helper" share a key.
            let is_as_typed = at < 100 && corpus.agent(slot).summary().card().name == self.text;
            named.push((slot, EXACT_NAME_BONUS + if is_as_typed { 1.0 } else { 0.0 }));
        }
        if !self.text.contains(' ') && self.text.contains(['.', ':']) {
            let hosted =
                corpus.values.members_of(Filter::Host, &Filter::Host.canonical(&self.text));
            named.extend(hosted.iter().copied().filter(is_visible).map(|slot| (slot, HOST_BONUS)));
        }
        let is_guessable = key.len() <= MAX_NAME_BYTES_TO_GUESS && key.chars().count() > 2;
        if named.is_empty() && self.may_misspell_name && is_guessable {
            for_each_edit(&key, |key| {
                let near = corpus.named(key).into_iter().filter(is_visible);
                named.extend(near.map(|slot| (slot, NEAR_NAME_BONUS)));
            });
        }
        named.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.total_cmp(&a.1)));
        named.dedup_by_key(|(slot, _)| *slot);
        named
    }
}

impl QueryPart {
    fn of<'a>(analysed_words: impl Iterator<Item = &'a QueryWord>, terms: &[String]) -> Self {
        let mut part = Self::default();
        let mut seen = HashSet::default();
        for analysed in analysed_words.filter(|it| seen.insert(&it.own.0)) {
            part.total_weight += analysed.own.1;
            for (term, weight) in &analysed.terms {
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

fn rarest_terms<'a>(analysed_words: impl Iterator<Item = &'a QueryWord>) -> Vec<String> {
    let mut terms: Vec<&(String, f32)> =
        analysed_words.flat_map(|analysed| &analysed.terms).collect();
    terms.sort_by(|a, b| a.0.cmp(&b.0));
    terms.dedup_by(|a, b| a.0 == b.0);
    terms.sort_by(|a, b| b.1.total_cmp(&a.1));
    terms.into_iter().take(MAX_TERMS).map(|(term, _)| term.clone()).collect()
}
