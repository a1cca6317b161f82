//! Text to terms. Cards, queries and highlights all pass through here, so they always agree.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use frostem::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::prefixes::{fold_semitic, without_prefixes};

/// Longer runs are hashes and encoded data, which their start identifies well enough.
const MAX_WORD_BYTES: usize = 64;

static STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "a about above additionally after afterward afterwards again all also am an and any are as at \
     be because been before being below between both but by can could d did do does doing during \
     each few finally for from further furthermore had has have having he her here hers him his \
     how i if in into is it its just kindly lastly ll m me more moreover most my myself need no \
     nor not of off on once only or other our ours out over own please re s same she should so \
     some such t than thank thanks that the their theirs them then there these they this those \
     through to too under until up ve very want was we were what when where which while who whom \
     why will with would you your yours \
     а бы в вы да для до же за и из или к как ли мне мы на не но о об от по пожалуйста при с со \
     то у что это я"
        .split_whitespace()
        .collect()
});

/// Common words of other languages in Latin script, folded. None is a common English word.
static FOREIGN_STOP_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    "al auf aus avec bana bir bitte che como con cua cual czy dalam dans das de dei del della dem \
     der des di die dla du een ein eine einem einen einer el en es est esta este et fur gibt gli \
     het ich icin ik il ini ist jak je jest kannst la las le les lo los mein meine meinem meinen \
     meiner meu mi mich mijn minha mio mir mis mit moi mon nach nao nel och para pour por puedes \
     qual que quel quelle saya se sie sobre su sur toi tu uma um un una und une untuk voce von \
     voor vous welche wie wird wo y yang zu zum zur"
        .split_whitespace()
        .collect()
});

/// Returns whether a folded word is a stop word of another language in Latin script.
pub fn is_foreign_stop_word(word: &str) -> bool {
    FOREIGN_STOP_WORDS.contains(word)
}

/// Returns whether a folded word says nothing about a subject.
pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.contains(word)
}

/// A word, folded but not stemmed, and where it stands in its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    pub text: String,
    pub range: Range<usize>,
    pub kind: WordKind,
}

/// How a word was cut from its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordKind {
    Plain,
    /// One piece of a camelCase word, or a word without its prefix. The word also appears whole.
    Piece,
    /// One or two characters of a script written without spaces.
    Gram,
}

impl Word {
    /// Returns the term that the word is indexed under: its stem.
    pub fn term(&self) -> String {
        stem(&self.text)
    }
}

/// Returns the words that a card is indexed under.
pub fn card_words(text: &str) -> Vec<Word> {
    words(text, true)
}

/// Returns the words that a query looks for. Single characters of a longer unspaced run would match
/// nearly everything, so only its pairs count.
pub fn query_words(text: &str) -> Vec<Word> {
    words(text, false)
}

fn words(text: &str, with_single_characters: bool) -> Vec<Word> {
    let mut words = Vec::new();
    for (run, is_unspaced) in runs(text) {
        if is_unspaced {
            push_grams(text, run, with_single_characters, &mut words);
            continue;
        }
        let pieces = camel_case_pieces(&text[run.clone()]);
        let pieces = pieces.iter().map(|piece| run.start + piece.start..run.start + piece.end);
        let pieces = pieces.map(|piece| (piece, WordKind::Piece));
        for (range, kind) in pieces.chain([(run.clone(), WordKind::Plain)]) {
            let written = &text[range.clone()];
            let folded = fold_word(written);
            // "IT", "US" and "WHO" are subjects.
            let is_acronym = written.len() > 1 && written.bytes().all(|b| b.is_ascii_uppercase());
            if !folded.is_empty() && (is_acronym || !is_stop_word(&folded)) {
                let bare = without_prefixes(&folded).map(str::to_owned);
                let piece = |text| Word { text, range: range.clone(), kind: WordKind::Piece };
                words.extend(bare.map(piece));
                words.push(Word { text: folded, range, kind });
            }
        }
    }
    words
}

/// Stretches of letters and digits, each with whether its script is written without spaces.
fn runs(text: &str) -> Vec<(Range<usize>, bool)> {
    let mut runs: Vec<(Range<usize>, bool)> = Vec::new();
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        let is_letter = c.is_alphanumeric();
        match runs.last_mut() {
            Some((run, unspaced))
                if run.end == at && (attaches(c) || is_letter && *unspaced == is_unspaced(c)) =>
            {
                run.end = end;
            }
            _ if is_letter => runs.push((at..end, is_unspaced(c))),
            _ => {}
        }
    }
    runs
}

/// Whether a character belongs to the one before it: a mark, a later Hangul jamo or a soft hyphen.
fn attaches(c: char) -> bool {
    !c.is_ascii()
        && (is_combining_mark(c)
            || matches!(c, '\u{AD}' | '\u{1160}'..='\u{11FF}' | '\u{FF9E}' | '\u{FF9F}'))
}

/// Thai, Lao, Myanmar, Khmer, Hangul, kana and Han.
fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c),
        0xE00..=0xEFF | 0x1000..=0x109F | 0x1100..=0x11FF | 0x1780..=0x17FF | 0x3005..=0x9FFF
        | 0xAC00..=0xD7FF | 0xF900..=0xFAFF | 0xFF66..=0xFFDC | 0x20000..=0x3FFFF)
}

fn push_grams(text: &str, run: Range<usize>, with_singles: bool, words: &mut Vec<Word>) {
    let starts = text[run.clone()].char_indices().filter(|&(at, c)| at == 0 || !attaches(c));
    let bounds: Vec<usize> = starts.map(|(at, _)| run.start + at).chain([run.end]).collect();
    let shortest = if with_singles || bounds.len() == 2 { 1 } else { 2 };
    for length in shortest..=2 {
        for window in bounds.windows(length + 1) {
            let range = window[0]..window[length];
            let text = Some(fold_word(&text[range.clone()])).filter(|folded| !folded.is_empty());
            words.extend(text.map(|text| Word { text, range, kind: WordKind::Gram }));
        }
    }
}

/// Splits a camelCase word: `getHTTPStatus` gives `get`, `HTTP` and `Status`. A word of one piece,
/// or `PDFs`, gives none.
pub fn camel_case_pieces(word: &str) -> Vec<Range<usize>> {
    if !word.chars().skip(1).any(char::is_uppercase) {
        return Vec::new();
    }
    let chars: Vec<(usize, char)> = word.char_indices().collect();
    let is_lower = |at: usize| chars.get(at).is_some_and(|(_, c)| c.is_lowercase());
    let starts_piece = |&at: &usize| {
        chars[at].1.is_uppercase() && (is_lower(at - 1) || is_lower(at + 1) && is_lower(at + 2))
    };
    let cuts = (1..chars.len()).filter(starts_piece).map(|at| chars[at].0);
    let bounds: Vec<usize> = [0].into_iter().chain(cuts).chain([word.len()]).collect();
    bounds.windows(2).filter(|_| bounds.len() > 2).map(|pair| pair[0]..pair[1]).collect()
}

/// Returns whether a character is ASCII or of the Latin script.
pub fn is_latin(c: char) -> bool {
    matches!(c, '\0'..='\u{24F}' | '\u{1E00}'..='\u{1EFF}')
}

/// Returns the text in lower case, without accents or compatibility forms.
pub fn fold(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    for c in text.nfkc().flat_map(char::to_lowercase) {
        match c {
            '\u{AD}' | '\u{300}'..='\u{36F}' | '\u{FE00}'..='\u{FE0F}' => {}
            'ё' => folded.push('е'),
            'ς' => folded.push('σ'),
            '\u{370}'..='\u{3FF}' => folded.extend(c.nfd().take(1)),
            '\u{590}'..='\u{6FF}' => folded.extend(fold_semitic(c)),
            _ if is_latin(c) && c.is_alphabetic() => {
                let plain = deunicode::deunicode_char(c).unwrap_or_default().chars();
                folded.extend(
                    plain.filter(char::is_ascii_alphabetic).map(|c| c.to_ascii_lowercase()),
                );
            }
            _ => folded.push(c),
        }
    }
    folded
}

/// Compatibility forms such as "⑴" unfold into spaces and punctuation, which no term may hold.
fn fold_word(written: &str) -> String {
    let mut folded = fold(written);
    if !written.is_ascii() {
        folded.retain(|c| c.is_alphanumeric() || attaches(c));
    }
    folded.truncate(folded.floor_char_boundary(MAX_WORD_BYTES));
    folded
}

/// Returns a name without its case, accents, spaces and punctuation. One with no letters stays as
/// it is.
pub fn name_key(name: &str) -> String {
    let folded = fold(name.trim());
    let letters: String = folded.chars().filter(|c| c.is_alphanumeric()).collect();
    if letters.is_empty() { folded } else { letters }
}

/// Returns the stem of a folded English or Russian word, and any other word unchanged.
pub fn stem(word: &str) -> String {
    let algorithm = match word.chars().next() {
        Some('a'..='z') => Algorithm::English,
        Some('а'..='я') => Algorithm::Russian,
        _ => return word.to_owned(),
    };
    Stemmer::new(algorithm).stem(word).into_owned()
}

/// Returns the words of a text that match any of a search's terms, each with that term's place.
fn matching_words(terms: &[String], text: &str) -> impl Iterator<Item = (Word, usize)> {
    // Stemming is too dear to run on every word of a page. A stem starts as its word does, but for
    // its last two letters, as with "dying" and "die".
    let start = |term: &str| term.len().saturating_sub(2).clamp(1, 3).min(term.len());
    let may_match = move |word: &Word| {
        terms.iter().any(|term| word.text.as_bytes().starts_with(&term.as_bytes()[..start(term)]))
    };
    let words = if terms.is_empty() { Vec::new() } else { card_words(text) };
    words.into_iter().filter(may_match).filter_map(|word| {
        let term = word.term();
        Some((word, terms.iter().position(|it| *it == term)?))
    })
}

/// Returns for each of a search's terms whether the text has it.
pub fn terms_in(terms: &[String], text: &str) -> Vec<bool> {
    let mut found = vec![false; terms.len()];
    matching_words(terms, text).for_each(|(_, at)| found[at] = true);
    found
}

/// Returns the byte ranges of `text` that match any of a search's terms, in order and never
/// overlapping.
pub fn highlights(terms: &[String], text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::from_iter(matching_words(terms, text).map(|(word, _)| word.range));
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn terms(text: &str) -> Vec<String> {
        query_words(text).iter().map(Word::term).collect()
    }

    #[test]
    fn spellings_of_one_word_give_one_term() {
        for (a, b) in [
            ("Booking the flights", "book flight"),
            ("Café Straße", "cafe strasse"),
            ("cafe\u{301}", "ＣＡＦＥ"),
            ("get_weather", "get-weather"),
            ("прогнозы погоды", "прогноз погода"),
            ("ёлка", "ЕЛКА"),
            ("ｶﾞｲﾄﾞ", "ガイド"),
            ("\u{1102}\u{1161}\u{11AF}\u{110A}\u{1175}", "날씨"),
        ] {
            assert_eq!(terms(a), terms(b));
        }
    }

    #[test]
    fn arabic_and_hebrew_words_match_with_or_without_prefixes_and_vowels() {
        for (a, b) in [
            ("للأطفال", "أطفال"),
            ("للأطفال", "الاطفال"),
            ("والقِصَص", "قصص"),
            ("ולילדים", "ילדים"),
            ("במלון", "המלון"),
            ("בַּמָּלוֹן", "מלון"),
        ] {
            assert!(terms(a).iter().any(|term| terms(b).contains(term)), "{a} {b}");
        }
        assert_eq!(terms("ولد"), ["ولد"]);
    }

    #[test]
    fn camel_case_is_found_by_its_pieces_and_whole() {
        assert_eq!(terms("getHTTPReport"), ["get", "http", "report", "gethttpreport"]);
        assert_eq!(terms("PDFs").len(), 1);
    }

    #[test]
    fn unspaced_scripts_are_cut_into_pairs() {
        assert_eq!(terms("查询天气api"), ["查询", "询天", "天气", "api"]);
        assert_eq!(terms("雨"), ["雨"]);
    }

    #[test]
    fn highlights_cover_the_words_as_written() {
        let text = "Books Flights, bookTrain 查询天气";
        let marked: Vec<&str> =
            highlights(&terms("booking 询天气"), text).into_iter().map(|at| &text[at]).collect();
        assert_eq!(marked, ["Books", "book", "询天气"]);
        let text = "dying skies, happily stability";
        assert_eq!(highlights(&terms(text), text).len(), 4);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_is_found_by_its_own_words(text in "(\\PC|[a-cA-C ]|\u{301}|天){0,30}") {
            let indexed: Vec<String> = card_words(&text).iter().map(Word::term).collect();
            prop_assert!(terms(&text).iter().all(|term| indexed.contains(term)));
            prop_assert!(indexed.iter().all(|term| !term.is_empty() && !term.contains([' ', '"', '\\'])));
            let ranges = highlights(&indexed, &text);
            prop_assert!(ranges.iter().all(|range| text.get(range.clone()).is_some()));
            prop_assert!(ranges.windows(2).all(|pair| pair[0].end < pair[1].start));
        }
    }
}
