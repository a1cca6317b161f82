//! A relevance set: cards, and queries labelled with the names of the right agents.

use std::path::Path;

use anyhow::Context;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::Deserialize;

pub struct Set {
    pub name: String,
    pub cards: Vec<String>,
    pub names: Vec<String>,
    pub queries: Vec<Labelled>,
}

#[derive(Deserialize)]
pub struct Labelled {
    pub q: String,
    pub relevant: Vec<String>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Set {
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        let cards = lines(&folder.join("agents.jsonl"))?;
        let names = cards.iter().map(|card| serde_json::from_str(card).map(|it: Named| it.name));
        let queries = lines(&folder.join("queries.jsonl"))?;
        let queries = queries.iter().map(|line| serde_json::from_str(line));
        Ok(Self {
            name: folder.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            names: names.collect::<Result<_, _>>().context("a card in agents.jsonl has no name")?,
            queries: queries.collect::<Result<_, _>>().context("queries.jsonl has a bad line")?,
            cards,
        })
    }
}

fn lines(path: &Path) -> anyhow::Result<Vec<String>> {
    let text = std::fs::read_to_string(path).with_context(|| path.display().to_string())?;
    let lines = text.trim_start_matches('\u{feff}').lines();
    Ok(lines.filter(|line| !line.trim().is_empty()).map(str::to_owned).collect())
}

/// Drops, adds, changes or swaps one letter of each name that it is given, the same on every run.
pub fn mistyper() -> impl FnMut(&str) -> String {
    let mut random = StdRng::seed_from_u64(1);
    move |name| {
        let mut chars: Vec<char> = name.chars().collect();
        let letters: Vec<usize> =
            (0..chars.len()).filter(|&at| chars[at].is_alphabetic()).collect();
        let at = letters.get(random.random_range(0..letters.len().max(1))).copied().unwrap_or(0);
        let letter = random.random_range('a'..='z');
        match random.random_range(0..4) {
            0 => _ = chars.remove(at),
            1 => chars.insert(at, letter),
            2 if at + 1 < chars.len() => chars.swap(at, at + 1),
            _ => chars[at] = letter,
        }
        chars.into_iter().collect()
    }
}
