//! How much each term of a card counts: BM25's saturation and length damping, fixed at index time.
//!
//! A card has units: the card as a whole is unit 0, and its skills follow from 1.

use foldhash::HashMap;

use super::analysis::{WordKind, card_words, name_key, stem};
use crate::model::search::{SearchDocument, SkillDocument};

const SATURATION: f32 = 1.2;
const LENGTH_DAMPING: f32 = 0.6;
/// Constants, not the corpus's means, so that no listing's weights depend on another's.
const USUAL_CARD_LENGTH: f32 = 70.0;
const USUAL_SKILL_LENGTH: f32 = 20.0;

const NAME: f32 = 2.0;
const PROSE: f32 = 1.0;
const ASIDE: f32 = 0.5;
/// A word counts at most this often in one field, while every repeat adds to the length.
const COUNTED_REPEATS: u32 = 2;
/// All skills together add at most this to a word's frequency in the card.
const MOST_FROM_SKILLS: f32 = 5.0;
/// Beyond this many, each skill counts for less: a long list has a near match for anything.
const PLENTY_OF_SKILLS: f32 = 20.0;

/// The card's share in a skill's score.
const CARD_SHARE: f32 = 0.4;

/// These two bound the memory that one card can take. The largest real card has about 2,200
/// distinct terms, and 8,000 pairs of a term and a skill.
const MAX_TERMS: usize = 6000;
const MAX_SKILL_TERMS: usize = 24_000;

/// The byte that stands for a weight of 1, which one use in a text of the usual length has.
pub const WEIGHT_UNIT: f32 = 100.0;

/// The weights of one term in a card and in its skills.
pub struct TermWeights {
    pub term: String,
    pub card: u8,
    /// The units of the skills that have the term, with its weight in each.
    pub skills: Vec<(u16, u8)>,
}

/// The weights of all terms of a card.
pub struct Weights {
    pub terms: Vec<TermWeights>,
    /// For each unit, from 0 to 1: less for one that repeats itself, or is one of very many.
    pub credits: Vec<f32>,
}

/// Analyses the texts of a document, and weighs each term.
pub fn weigh(card: &SearchDocument) -> Weights {
    let mut terms = Terms::default();
    let own = terms.count(&[
        (&card.name, NAME),
        (&card.display_name, NAME),
        (&card.description, PROSE),
        (&card.representative_queries.join(" "), ASIDE),
        (&card.provider, PROSE),
        (host_words(&card.host), ASIDE),
    ]);
    let skills: Vec<Counts> = card.skills.iter().map(|skill| terms.count_skill(skill)).collect();

    let crowding = (skills.len() as f32 / PLENTY_OF_SKILLS).max(1.0).powf(0.3);
    let mut credits = vec![own.credit];
    let mut weights = terms.found;
    let mut from_skills = vec![0.0; weights.len()];
    let mut skill_terms = 0;
    for (skill, unit) in skills.iter().zip(1..) {
        let credit = skill.credit / crowding;
        credits.push(credit);
        skill_terms += skill.frequencies.keys().filter(|&&term| term < MAX_TERMS).count();
        for (&term, &frequency) in &skill.frequencies {
            let weight = saturate(frequency, skill.length / USUAL_SKILL_LENGTH, credit);
            weights[term].skills.extend((skill_terms <= MAX_SKILL_TERMS).then_some((unit, weight)));
            from_skills[term] += frequency;
        }
    }
    let length = own.length + skills.iter().map(|skill| skill.length).sum::<f32>();
    for (term, weights) in weights.iter_mut().enumerate() {
        let in_card = own.frequencies.get(&term).unwrap_or(&0.0);
        let frequency = in_card + from_skills[term].min(MOST_FROM_SKILLS);
        weights.card = saturate(frequency, length / USUAL_CARD_LENGTH, own.credit);
    }
    weights.truncate(MAX_TERMS);
    Weights { terms: weights, credits }
}

/// Returns a skill's score with its card's share mixed in.
pub fn with_card(card: f32, skill: f32) -> f32 {
    CARD_SHARE * card + (1.0 - CARD_SHARE) * skill
}

/// Returns a host without its top-level domain; nothing for an IP address.
fn host_words(host: &str) -> &str {
    let is_address = host.starts_with('[') || host.parse::<std::net::Ipv4Addr>().is_ok();
    if is_address { "" } else { host.rsplit_once('.').map_or(host, |(name, _)| name) }
}

fn saturate(frequency: f32, relative_length: f32, credit: f32) -> u8 {
    let damping = SATURATION * (1.0 - LENGTH_DAMPING + LENGTH_DAMPING * relative_length);
    let weight = frequency * (SATURATION + 1.0) / (frequency + damping);
    (weight * credit * WEIGHT_UNIT).ceil() as u8
}

struct Counts {
    frequencies: HashMap<usize, f32>,
    length: f32,
    credit: f32,
}

/// The terms of one card, numbered as they are met. Each distinct word is stemmed once.
#[derive(Default)]
struct Terms {
    by_word: HashMap<String, usize>,
    by_term: HashMap<String, usize>,
    found: Vec<TermWeights>,
}

impl Terms {
    fn number(&mut self, word: String) -> usize {
        *self.by_word.entry(word).or_insert_with_key(|word| {
            *self.by_term.entry(stem(word)).or_insert_with_key(|term| {
                self.found.push(TermWeights { term: term.clone(), card: 0, skills: Vec::new() });
                self.found.len() - 1
            })
        })
    }

    fn count_skill(&mut self, skill: &SkillDocument) -> Counts {
        let is_id_new = name_key(&skill.id) != name_key(&skill.name);
        self.count(&[
            (&skill.name, NAME),
            (&skill.description, PROSE),
            (&skill.tags.join(" "), PROSE),
            (&skill.examples.join(" "), ASIDE),
            (if is_id_new { &skill.id } else { "" }, ASIDE),
        ])
    }

    fn count(&mut self, fields: &[(&str, f32)]) -> Counts {
        let mut counts = Counts { frequencies: HashMap::default(), length: 0.0, credit: 1.0 };
        for &(text, weight) in fields {
            let (mut uses, mut length) = (Vec::new(), 0.0);
            for word in card_words(text) {
                // Each unspaced character comes alone and in a pair, and a word has about two.
                length += if word.kind == WordKind::Gram { 0.25 } else { 1.0 };
                uses.push(self.number(word.text));
            }
            uses.sort_unstable();
            let mut excess = 0;
            for same in uses.chunk_by(|a, b| a == b) {
                let counted = (same.len() as u32).min(COUNTED_REPEATS) as f32;
                *counts.frequencies.entry(same[0]).or_default() += weight * counted.sqrt();
                excess += same.len().saturating_sub(3 + uses.len().isqrt() / 4);
            }
            counts.length += weight * length;
            // Honest prose repeats its subject too, so a small share of repeats is free.
            let repeated_share = excess as f32 / uses.len().max(1) as f32;
            counts.credit = counts.credit.min(1.15 - repeated_share);
        }
        counts
    }
}
