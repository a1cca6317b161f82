//! Refusals of a query, with a hint at what was meant.

use crate::model::cut;

/// What other search APIs call our parameters: no spelling distance finds these.
const SYNONYMS: [(&str, &[&str]); 3] = [
    ("q", &["query", "search", "text", "keyword", "keywords", "term"]),
    ("limit", &["size", "count", "pageSize", "perPage"]),
    ("cursor", &["page", "offset", "pageToken", "after"]),
];

/// Why a query cannot be understood, in a sentence for its sender.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct QueryError(pub String);

impl QueryError {
    /// Refuses an unknown name. `kind` is what it was meant to be, such as "parameter".
    pub fn unknown_name(kind: &str, name: &str, known: &[&'static str]) -> Self {
        let synonym = SYNONYMS
            .iter()
            .find(|(ours, theirs)| known.contains(ours) && spelled_as(theirs, name).is_some());
        let name = excerpt(name);
        let meant = synonym.map_or_else(|| nearest(name, known), |(ours, _)| ours);
        Self(format!("Unknown {kind} `{name}`. Did you mean `{meant}`?"))
    }

    /// Refuses a value that is none of the known ones, and names the nearest.
    pub fn unknown_value(name: &str, value: &str, known: &[&'static str]) -> Self {
        let value = excerpt(value);
        Self(format!(
            "Unknown value `{value}` for `{name}`. Did you mean `{}`? The values are {}.",
            nearest(value, known),
            known.join(", ")
        ))
    }

    /// Refuses a value, and says what was expected.
    pub fn expected(name: &str, value: &str, expected: &str) -> Self {
        Self(format!("`{name}` must be {expected}, not `{}`.", excerpt(value)))
    }
}

fn excerpt(text: &str) -> &str {
    cut(text, 60)
}

/// Returns the known word most like `typed`.
pub fn nearest<'k>(typed: &str, known: &[&'k str]) -> &'k str {
    let typed = excerpt(typed).to_lowercase();
    let likeness = |word: &str| {
        let word = word.to_lowercase();
        strsim::jaro_winkler(&typed, &word) + strsim::normalized_damerau_levenshtein(&typed, &word)
    };
    known.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).unwrap_or_default()
}

/// Returns the known word that `value` is, whatever its letter case and punctuation.
pub(super) fn spelled_as(known: &[&'static str], value: &str) -> Option<&'static str> {
    fn letters(word: &str) -> impl Iterator<Item = char> {
        word.chars().filter(|c| c.is_alphanumeric()).map(|c| c.to_ascii_lowercase())
    }
    known.iter().copied().find(|word| letters(word).eq(letters(value)))
}
