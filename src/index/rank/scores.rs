//! How well one listing, and each of its skills, fits a query.

use crate::index::corpus::Corpus;
use crate::index::embedding::QueryVector;
use crate::index::query::{QueryPart, QueryPlan};
use crate::index::slots::Slot;
use crate::index::weights::{WEIGHT_UNIT, with_card};

/// What a card that fits is worth when none of its skills does.
const CARD_ALONE: f32 = 0.7;
/// What shared words count for between foreign texts. In full, they would put any card in the
/// query's language above the right one in English.
const FOREIGN_WORDS: f32 = 0.3;
const LEAST_SCORE: f32 = 1e-6;
/// With no vector to compare, a cosine is guessed from the share of the words that match, so that a
/// new listing, or one in another script, stands where it belongs among the rest.
const GUESSED_COSINE: (f32, f32) = (0.12, 0.28);

/// The scores of one agent and of each of its skills, for each part of a query.
pub struct AgentScores {
    units: usize,
    /// For each part, for each unit. A skill's score includes the card's share.
    scores: Vec<f32>,
    /// Some cosine was measured, and not guessed.
    pub has_vectors: bool,
}

impl AgentScores {
    /// Scores an agent. `terms` numbers the plan's terms, and `direction` gives each part's vector.
    /// Units that `is_open` refuses score nothing.
    pub fn of<'a>(
        slot: Slot,
        plan: &'a QueryPlan,
        terms: &[Option<u32>],
        corpus: &Corpus,
        direction: impl Fn(&'a QueryPart) -> Option<&'a QueryVector>,
        is_open: impl Fn(usize) -> bool,
    ) -> Self {
        let agent = corpus.agent(slot);
        let units = agent.units.len();
        let postings = Vec::from_iter(terms.iter().map(|&term| Some(corpus.postings(slot, term?))));
        let mut scored =
            Self { units, scores: vec![0.0; units * plan.parts.len()], has_vectors: false };
        let vectors = corpus.vectors.get(slot);
        for (part, scores) in plan.parts.iter().zip(scored.scores.chunks_mut(units)) {
            for &(term, weight) in &part.weights {
                let weight = weight / WEIGHT_UNIT;
                for (at, posting) in postings[term].clone().into_iter().flatten().enumerate() {
                    scores[0] += if at == 0 { weight * f32::from(posting.in_card) } else { 0.0 };
                    scores[usize::from(posting.unit)] += weight * f32::from(posting.in_skill);
                }
            }
            let mut add_cosine = |unit: usize, cosine: Option<f32>| {
                let credited = cosine.map(|cosine| cosine.max(0.0) * agent.units[unit].credit);
                scored.has_vectors |= cosine.is_some();
                if plan.is_foreign
                    && cosine.is_some()
                    && vectors.is_some_and(|it| it.is_foreign(unit))
                {
                    scores[unit] *= FOREIGN_WORDS;
                }
                scores[unit] += credited.unwrap_or_else(|| guess_cosine(scores[unit], part));
            };
            match vectors.zip(direction(part)) {
                Some((vectors, query)) => vectors.cosines(query, units, add_cosine),
                None => (0..units).for_each(|unit| add_cosine(unit, None)),
            }
            for unit in 1..units {
                scores[unit] = with_card(scores[0], if is_open(unit) { scores[unit] } else { 0.0 });
            }
        }
        scored
    }

    /// Returns the agent's score for one part: its best skill's, or most of its card's.
    pub fn of_part(&self, part: usize) -> f32 {
        let scores = &self.scores[part * self.units..][..self.units];
        let best_skill = scores[1..].iter().copied().reduce(f32::max);
        best_skill.map_or(scores[0], |skill| skill.max(CARD_ALONE * scores[0]))
    }

    /// Returns a unit's score for the part that it fits best.
    pub fn of_unit(&self, unit: usize) -> f32 {
        self.scores.iter().skip(unit).step_by(self.units).copied().fold(0.0, f32::max)
    }

    /// Returns the score of its best skill, which is never quite zero.
    pub fn of_best_skill(&self) -> f32 {
        (1..self.units).map(|unit| self.of_unit(unit)).fold(LEAST_SCORE, f32::max)
    }

    /// Returns a skill's score as a share of `best`.
    pub fn share(&self, unit: usize, best: f32) -> f32 {
        self.of_unit(unit).max(LEAST_SCORE) / best
    }

    /// Returns the agent's score for the part that it fits best.
    pub fn strength(&self) -> f32 {
        (0..self.scores.len() / self.units).map(|part| self.of_part(part)).fold(0.0, f32::max)
    }
}

fn guess_cosine(words: f32, part: &QueryPart) -> f32 {
    let (least, slope) = GUESSED_COSINE;
    if words > 0.0 { least + slope * words / part.total_weight } else { 0.0 }
}
