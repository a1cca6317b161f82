//! Searching a list for the words that an operator has typed.

use super::database::Statement;
use crate::model::cut;

/// Further words are ignored, as each costs a comparison for every row.
const MAX_WORDS: usize = 6;

/// A condition that holds where a lower-case text has all of some words.
pub(super) struct WordSearch {
    patterns: Vec<String>,
}

impl WordSearch {
    /// Reads typed words. With none, the condition always holds.
    pub fn new(typed: &str) -> Self {
        let pattern = |word: &str| {
            let plain = cut(word, 200).to_lowercase().replace('\0', "");
            format!("%{}%", plain.replace('!', "!!").replace('%', "!%").replace('_', "!_"))
        };
        Self { patterns: typed.split_whitespace().take(MAX_WORDS).map(pattern).collect() }
    }

    /// Returns the SQL to add to a `WHERE`. Its parameters are the statement's last, from `$first`.
    pub fn condition(&self, text: &str, first: usize) -> String {
        let term = |at| format!(" AND {text} LIKE ${} ESCAPE '!'", first + at);
        (0..self.patterns.len()).map(term).collect()
    }

    /// Binds those parameters.
    pub fn bind<'a>(&self, statement: Statement<'a>) -> Statement<'a> {
        self.patterns.iter().fold(statement, |statement, pattern| statement.bind(pattern.as_str()))
    }
}
