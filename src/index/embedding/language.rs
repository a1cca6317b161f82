//! Telling English from other languages. Which other one it is does not matter.

use crate::index::analysis::{fold, is_foreign_stop_word, is_latin, is_stop_word};
use crate::model::cut;

const BYTES_READ: usize = 1000;
/// Letters typed at random have a lower log-probability than this, for each byte.
const LEAST_LIKELIHOOD: f32 = -3.7;
/// English stop words that are common in other languages too.
const SHARED_STOP_WORDS: [&str; 22] = [
    "a", "all", "also", "am", "an", "are", "as", "d", "do", "i", "in", "is", "m", "me", "no", "of",
    "on", "s", "so", "t", "was", "will",
];

/// What the listed cards say of a word that the English model does not know.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Familiarity {
    /// English cards use it, so it is a name or jargon.
    Used,
    /// It is a typing mistake away from a word of the cards, or the start of one.
    Guessable,
    Unknown,
}

/// What the models know of words.
pub(super) struct Vocabularies<'a> {
    pub is_english: &'a dyn Fn(&str) -> bool,
    /// Splits a word into multilingual pieces, each with its log-probability.
    pub pieces: &'a dyn Fn(&str) -> Vec<(u32, f32)>,
}

/// Returns whether a text is in another language than English. Its script decides, then its stop
/// words, and last the share of its words that are not English. Nonsense is in no language.
pub(super) fn is_foreign(
    text: &str,
    vocabularies: &Vocabularies,
    familiarity: impl Fn(&str) -> Familiarity,
) -> bool {
    let text = cut(text, BYTES_READ);
    let letters = || text.chars().filter(|c| c.is_alphabetic());
    let is_other_script = |c: &char| !is_latin(*c) && !matches!(c, 'Ａ'..='ｚ');
    let other_bytes: usize = letters().filter(is_other_script).map(char::len_utf8).sum();
    if other_bytes * 5 > letters().map(char::len_utf8).sum::<usize>() {
        return true;
    }

    let (mut english_stops, mut foreign_stops, mut english, mut others) = (0, 0, 0, Vec::new());
    for written in prose_words(text) {
        let word = fold(written);
        if is_stop_word(&word) && written.is_ascii() {
            english_stops += usize::from(!SHARED_STOP_WORDS.contains(&&*word));
        } else if is_foreign_stop_word(&word) {
            foreign_stops += 1;
        } else if written.is_ascii() && (vocabularies.is_english)(&word) {
            english += 1;
        } else if word.len() > 2 {
            others.push((written, word));
        }
    }
    if english_stops > foreign_stops && others.len() <= english + english_stops {
        return false;
    }
    if foreign_stops > english_stops && foreign_stops + others.len() >= english.max(2) {
        return true;
    }
    let is_foreign_word = |(written, word): &&(&str, String)| {
        let pieces = (vocabularies.pieces)(written);
        let likelihood = pieces.iter().map(|it| it.1).sum::<f32>() / (written.len() + 1) as f32;
        likelihood >= LEAST_LIKELIHOOD
            && match familiarity(word) {
                Familiarity::Used => false,
                Familiarity::Guessable => pieces.len() == 1 || !written.is_ascii(),
                Familiarity::Unknown => true,
            }
    };
    let foreign = others.iter().filter(is_foreign_word).count();
    foreign > 0 && (foreign + foreign_stops) * 3 > english + english_stops + others.len()
}

/// Leaves out what belongs to no language: addresses, identifiers, acronyms and numbers.
fn prose_words(text: &str) -> impl Iterator<Item = &str> {
    let has_lower_case = text.contains(char::is_lowercase);
    let chunks = text.split_whitespace().map(|it| it.trim_matches(|c: char| !c.is_alphanumeric()));
    let chunks = chunks.filter(|it| !it.contains(|c: char| c.is_numeric() || "./_@:".contains(c)));
    let words = chunks.flat_map(|chunk| chunk.split(['-', '\'', '’', ',']));
    let has_inner_capital = |word: &str| word.chars().skip(1).any(char::is_uppercase);
    words.filter(move |word| !(word.is_empty() || has_lower_case && has_inner_capital(word)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn foreign(text: &str) -> bool {
        let english = "rain tomorrow weather deploy cluster hotel los angeles berlin find";
        let is_english = &|word: &str| english.split(' ').any(|known| known == word);
        let pieces = &|word: &str| match word {
            "leyes" => vec![(0, -12.0)],
            "qwrtzp" => vec![(0, -11.0); 4],
            _ => vec![(0, -7.0); 2],
        };
        let familiarity = |word: &str| match word {
            "kubernetes" => Familiarity::Used,
            "wether" | "leyes" => Familiarity::Guessable,
            _ => Familiarity::Unknown,
        };
        is_foreign(text, &Vocabularies { is_english, pieces }, familiarity)
    }

    #[test]
    fn other_languages_are_foreign() {
        for text in [
            "北京的天气怎么样",
            "какая погода завтра в Berlin",
            "Wie wird das Wetter in Berlin?",
            "un hotel en Berlin",
            "Wettervorhersage",
            "leyes",
        ] {
            assert!(foreign(text), "{text}");
        }
    }

    #[test]
    fn names_jargon_mistakes_and_nonsense_are_not() {
        for text in [
            "Will it rain in Tromsø tomorrow?",
            "hotel los angeles",
            "Find the weather for a hotel in 北京",
            "deploy kubernetes",
            "wether",
            "qwrtzp",
            "getHTTPStatus api.example.com x402",
            "",
        ] {
            assert!(!foreign(text), "{text}");
        }
    }
}
