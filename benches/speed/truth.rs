//! What the cards themselves say that an answer must hold.

use std::collections::HashSet;

use agentdex::model::search::Mode;
use serde_json::Value;

/// Stemming and typo tolerance leave this much of a word as it is.
const STEM_LETTERS: usize = 5;

pub struct Truth<'a> {
    cards: &'a [String],
    /// Those of the agents' and skills' descriptions, which every interface searches.
    words: HashSet<String>,
    has_stand_ins: bool,
}

impl<'a> Truth<'a> {
    pub fn of(cards: &'a [String], has_stand_ins: bool) -> Self {
        let descriptions = cards.iter().flat_map(|card| card.split(r#""description":""#).skip(1));
        let words = descriptions.filter_map(|rest| rest.split('"').next());
        let words: HashSet<&str> = words.flat_map(|text| text.split([' ', '.'])).collect();
        Self { cards, has_stand_ins, words: words.into_iter().map(str::to_owned).collect() }
    }

    /// A rare word is in no card of a small catalog, and Meilisearch insists on the first.
    pub fn can_answer(&self, query: &str) -> bool {
        query.split(' ').next().is_some_and(|word| self.words.contains(word))
    }

    /// Whether one of the first cards found has a word of the query, if any card does.
    pub fn is_answered(&self, query: &str, mode: Mode, found: impl Iterator<Item = u64>) -> bool {
        let has_a_word = |number: u64| {
            let mut stems = query.split(' ').map(|word| &word[..word.len().min(STEM_LETTERS)]);
            let card = self.cards[number as usize].to_lowercase();
            stems.any(|stem| card.contains(stem))
        };
        // Stand-in vectors lift unrelated cards, so with them a right one may be further down the page.
        let places = if self.has_stand_ins && mode == Mode::Hybrid { 10 } else { 3 };
        !self.can_answer(query) || found.take(places).any(has_a_word)
    }
}

/// The numbers of the cards behind a list of results; `pointer` leads to each one's card URL.
pub fn card_numbers<'a>(list: &'a Value, pointer: &'a str) -> impl Iterator<Item = u64> + 'a {
    let urls = list.as_array().into_iter().flatten().filter_map(|it| it.pointer(pointer)?.as_str());
    urls.filter_map(|url| url.rsplit('/').nth(1)?.parse().ok())
}
