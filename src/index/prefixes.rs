//! Arabic and Hebrew, which attach articles, conjunctions and prepositions to the next word.
//!
//! A word may also simply begin with such letters, so it is indexed both with and without them.

use unicode_normalization::char::is_combining_mark;

const FEWEST_LETTERS_LEFT: usize = 3;

/// "And", then a preposition, then the article.
const PREFIXES: [&str; 36] = [
    "و", "ب", "ل", "ال", "لل", "وب", "ول", "وال", "بال", "كال", "فال", "ولل", "وبال", "وكال", "ו",
    "ה", "ב", "ל", "מ", "כ", "ש", "וה", "וב", "ול", "ומ", "וכ", "וש", "מה", "שה", "שב", "של", "שמ",
    "כש", "ומה", "ושה", "כשה",
];

/// Returns what is left of a folded word without each prefix that it may have.
pub fn without_prefixes(word: &str) -> impl Iterator<Item = &str> {
    let prefixes = if word.is_ascii() { &[][..] } else { &PREFIXES };
    let rests = prefixes.iter().filter_map(|prefix| word.strip_prefix(prefix));
    rests.filter(|rest| rest.chars().count() >= FEWEST_LETTERS_LEFT)
}

/// Returns the plain form of an Arabic or Hebrew letter, and nothing for a vowel mark. Writers
/// leave out vowels and the hamza at will.
pub fn fold_semitic(c: char) -> Option<char> {
    match c {
        'أ' | 'إ' | 'آ' | 'ٱ' => Some('ا'),
        'ى' | 'ی' => Some('ي'),
        'ة' => Some('ه'),
        'ـ' => None,
        _ => Some(c).filter(|&c| !is_combining_mark(c)),
    }
}
