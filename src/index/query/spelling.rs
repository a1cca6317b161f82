//! Words that the corpus does not have: unfinished ones, and ones with a typing mistake.

use std::cmp::Reverse;

use crate::index::analysis::stem;
use crate::index::corpus::Vocabulary;
use crate::model::cut;

const MAX_ALTERNATIVES: usize = 12;
/// Bounds the work for a prefix that very many terms share.
const MAX_COMPLETIONS_READ: usize = 2000;

/// A word can be typed past its stem and still be unfinished: "bookin", "translati".
const ENDINGS: [&str; 15] =
    ["e", "g", "ng", "n", "on", "ion", "t", "nt", "ent", "y", "ty", "r", "l", "d", "ce"];

/// A term that a typed word may stand for.
pub struct Alternative {
    /// What was meant, as nearly as is known.
    pub word: String,
    pub term: String,
    pub listings: u32,
}

fn known(terms: &Vocabulary, word: String) -> Option<Alternative> {
    let term = stem(&word);
    let listings = terms.uses_of(&term);
    (listings > 0).then_some(Alternative { word, term, listings })
}

/// Keeps the commonest few.
fn likeliest(mut found: Vec<Alternative>) -> Vec<Alternative> {
    found.sort_by(|a, b| (Reverse(a.listings), &a.term).cmp(&(Reverse(b.listings), &b.term)));
    found.dedup_by(|a, b| a.term == b.term);
    found.truncate(MAX_ALTERNATIVES);
    found
}

/// Returns the terms that an unfinished word may become, the commonest first.
pub fn completions(terms: &Vocabulary, typed: &str) -> Vec<Alternative> {
    let mut longer: Vec<_> = terms.starting_with(typed).take(MAX_COMPLETIONS_READ).collect();
    longer.sort_by_key(|&(_, listings)| Reverse(listings));
    let longer = longer.into_iter().take(MAX_ALTERNATIVES).map(|(term, listings)| Alternative {
        word: term.to_owned(),
        term: term.to_owned(),
        listings,
    });
    let endings = ENDINGS.iter().filter(|_| typed.len() > 4);
    let ended = endings.filter_map(|ending| known(terms, format!("{typed}{ending}")));
    likeliest(ended.chain(longer).collect())
}

/// Returns the terms that are one typing mistake away, the commonest first.
pub fn corrections(terms: &Vocabulary, typed: &str) -> Vec<Alternative> {
    let mut found = Vec::new();
    for_each_edit(typed, |edited| {
        // Stemming is the costly step, and leaves all but the end of a word as it is.
        let start = cut(edited, (edited.len() / 2).min(5));
        if terms.starting_with(start).next().is_some() {
            found.extend(known(terms, edited.to_owned()));
        }
    });
    likeliest(found)
}

/// Visits every text that is one letter added, dropped, changed or swapped away. Digits stay as
/// they are: "Agent 12" is no misspelling of "Agent 13".
pub fn for_each_edit(typed: &str, mut visit: impl FnMut(&str)) {
    let alphabet =
        if typed.contains(|c| matches!(c, 'а'..='я')) { 'а'..='я' } else { 'a'..='z' };
    let mut edited = String::new();
    let mut edit = |before: &str, middle: &[char], after: &str| {
        edited.clear();
        edited.push_str(before);
        edited.extend(middle);
        edited.push_str(after);
        if edited != typed {
            visit(&edited);
        }
    };
    for at in typed.char_indices().map(|(at, _)| at).chain([typed.len()]) {
        let (before, rest) = typed.split_at(at);
        alphabet.clone().for_each(|letter| edit(before, &[letter], rest));
        let mut rest = rest.chars();
        let Some(first) = rest.next() else { continue };
        if !first.is_numeric() {
            edit(before, &[], rest.as_str());
            alphabet.clone().for_each(|letter| edit(before, &[letter], rest.as_str()));
        }
        if let Some(second) = rest.next().filter(|it| !(it.is_numeric() && first.is_numeric())) {
            edit(before, &[second, first], rest.as_str());
        }
    }
}
