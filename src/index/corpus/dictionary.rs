//! Numbers for the texts that listings share. A text is forgotten with its last listing.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

/// A two-way map between texts and numbers, with how many agents have each text.
#[derive(Default)]
pub struct Dictionary {
    numbers: BTreeMap<Arc<str>, u32>,
    /// The text of each number, which is empty where the number is free.
    texts: Vec<Arc<str>>,
    uses: Vec<u32>,
    free: Vec<u32>,
}

impl Dictionary {
    /// Rebuilds the dictionary that [`Self::texts`] came from, with nothing in use yet.
    pub fn from_texts(texts: Vec<Arc<str>>) -> Self {
        let numbered = || texts.iter().cloned().zip(0..);
        let numbers = numbered().filter(|(text, _)| !text.is_empty()).collect();
        let free = numbered().filter(|(text, _)| text.is_empty()).map(|(_, at)| at).collect();
        Self { numbers, uses: vec![0; texts.len()], texts, free }
    }

    /// Returns the text of each number.
    pub fn texts(&self) -> &[Arc<str>] {
        &self.texts
    }

    /// Returns the number of a text.
    pub fn find(&self, text: &str) -> Option<u32> {
        self.numbers.get(text).copied()
    }

    /// Returns the text of a number.
    pub fn text(&self, number: u32) -> &Arc<str> {
        &self.texts[number as usize]
    }

    /// Returns how many agents have each number.
    pub fn uses(&self) -> &[u32] {
        &self.uses
    }

    /// Returns the texts that start with a prefix and their numbers, in alphabetical order.
    pub fn starting_with(&self, prefix: impl AsRef<str>) -> impl Iterator<Item = (&str, u32)> {
        let start = Bound::Included(prefix.as_ref());
        let from = self.numbers.range::<str, _>((start, Bound::Unbounded));
        from.map(|(text, &number)| (&**text, number))
            .take_while(move |(text, _)| text.starts_with(prefix.as_ref()))
    }

    /// Returns the number of a text, and gives it one if it has none.
    pub fn number(&mut self, text: &str) -> u32 {
        self.find(text).unwrap_or_else(|| {
            let number = self.free.pop().unwrap_or_else(|| {
                self.texts.push(Arc::default());
                self.uses.push(0);
                self.texts.len() as u32 - 1
            });
            self.texts[number as usize] = text.into();
            self.numbers.insert(self.text(number).clone(), number);
            number
        })
    }

    /// Counts one listing more, or one less, as having the text.
    pub fn count(&mut self, number: u32, is_present: bool) {
        let uses = &mut self.uses[number as usize];
        *uses = if is_present { *uses + 1 } else { *uses - 1 };
        if *uses == 0 {
            self.numbers.remove(&std::mem::take(&mut self.texts[number as usize]));
            self.free.push(number);
        }
    }
}
