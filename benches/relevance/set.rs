//! A relevance set: cards, and queries labelled with the right agents.

use std::path::Path;

use anyhow::Context;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A card, and what the queries call it.
pub struct LabelledCard {
    pub label: String,
    pub text: String,
}

#[derive(Clone, Deserialize)]
pub struct Labelled {
    pub q: String,
    /// `task`, `keywords`, `steps` or `none`, in the sets that mix them.
    #[serde(default)]
    pub kind: String,
    #[serde(default = "english")]
    pub lang: String,
    /// The labels of the right agents; for `steps`, a list of them for each step.
    relevant: Vec<Value>,
}

fn english() -> String {
    "en".to_owned()
}

impl Labelled {
    pub fn is_english(&self) -> bool {
        self.lang == "en"
    }

    pub fn right(&self) -> Vec<&str> {
        self.relevant.iter().filter_map(Value::as_str).collect()
    }

    pub fn right_by_step(&self) -> impl Iterator<Item = &Vec<Value>> {
        self.relevant.iter().filter_map(Value::as_array)
    }
}

/// Reads a set's `agents.jsonl`, whose cards go by their names. A set with none is of the files in
/// `../../cards`, which go by their file names.
pub fn cards(set: &Path) -> anyhow::Result<Vec<LabelledCard>> {
    if set.join("agents.jsonl").exists() {
        let cards: Vec<Value> = read_lines(&set.join("agents.jsonl"))?;
        return cards.iter().map(by_name).collect();
    }
    let folder = set.join("../../cards");
    let table = read(&folder.join("expected.tsv"))?;
    let rows = table.lines().filter_map(|row| row.split_once('\t'));
    let card = |(file, _): (&str, _)| {
        Ok(LabelledCard { label: file.to_owned(), text: read(&folder.join("files").join(file))? })
    };
    rows.filter(|(_, listable)| listable.starts_with("yes")).map(card).collect()
}

fn by_name(card: &Value) -> anyhow::Result<LabelledCard> {
    let label = card["name"].as_str().context("a card has no name")?.to_owned();
    Ok(LabelledCard { label, text: card.to_string() })
}

/// Returns those of toole's cards that have a description in another language, with that in place.
pub fn translated(cards: &[LabelledCard]) -> anyhow::Result<Vec<LabelledCard>> {
    let translate = |translation: &Value| {
        let card = cards.iter().find(|card| translation["name"] == card.label);
        let mut card: Value = serde_json::from_str(&card.context("no such card")?.text)?;
        card["description"] = translation["description"].clone();
        card["skills"][0]["description"] = translation["description"].clone();
        by_name(&card)
    };
    parse_lines(include_str!("data/translations.jsonl"))?.iter().map(translate).collect()
}

/// Returns tasks in other languages that no agent of any set can do.
pub fn unanswerable() -> anyhow::Result<Vec<Labelled>> {
    parse_lines(include_str!("data/unanswerable.jsonl"))
}

pub fn read_lines<T: DeserializeOwned>(path: &Path) -> anyhow::Result<Vec<T>> {
    parse_lines(&read(path)?).with_context(|| format!("{} has a bad line", path.display()))
}

fn read(path: &Path) -> anyhow::Result<String> {
    std::fs::read_to_string(path).with_context(|| path.display().to_string())
}

fn parse_lines<T: DeserializeOwned>(text: &str) -> anyhow::Result<Vec<T>> {
    let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim().is_empty());
    Ok(lines.map(serde_json::from_str).collect::<Result<_, _>>()?)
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
