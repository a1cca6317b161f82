//! How well one listing, and each of its skills, fits a query.

use super::plan::{Part, Plan};
use crate::index::catalog::{Catalog, Slot};
use crate::index::meaning::Vector;
use crate::index::weights::WEIGHT_UNIT;

/// The card's share in a skill's score.
const CARD_SHARE: f32 = 0.4;
/// What a card that fits is worth when none of its skills does.
const CARD_ALONE: f32 = 0.7;
/// With no vector to compare, a cosine is guessed from the share of the words that match, so that a
/// new listing, or one in another script, stands where it belongs among the rest.
const GUESSED_COSINE: (f32, f32) = (0.12, 0.28);

pub struct Fit {
    units: usize,
    /// For each part, for each unit. A skill's score includes the card's share.
    scores: Vec<f32>,
    /// For each unit, its highest cosine with any part.
    pub cosines: Vec<f32>,
    /// Some cosine was measured, and not guessed.
    pub has_meaning: bool,
}

impl Fit {
    /// `terms` numbers the plan's terms, and `direction` gives each part's meaning. Units that
    /// `is_open` refuses score nothing.
    pub fn of<'a>(
        slot: Slot,
        plan: &'a Plan,
        terms: &[Option<u32>],
        catalog: &Catalog,
        direction: impl Fn(&'a Part) -> Option<&'a Vector>,
        is_open: impl Fn(usize) -> bool,
    ) -> Self {
        let entry = catalog.entry(slot);
        let units = entry.units.len();
        let postings: Vec<_> =
            terms.iter().map(|term| term.map_or(&[][..], |it| entry.postings_of(it))).collect();
        let mut fit = Self {
            units,
            scores: vec![0.0; units * plan.parts.len()],
            cosines: vec![0.0; units],
            has_meaning: false,
        };
        let vectors = catalog.meanings.get(slot);
        for (part, scores) in plan.parts.iter().zip(fit.scores.chunks_mut(units)) {
            for &(term, weight) in &part.weights {
                let (postings, weight) = (postings[term], weight / WEIGHT_UNIT);
                scores[0] += postings.first().map_or(0.0, |it| weight * f32::from(it.in_card));
                for posting in postings {
                    scores[usize::from(posting.unit)] += weight * f32::from(posting.in_skill);
                }
            }
            let mut add_meaning = |unit: usize, cosine: Option<f32>| {
                let credited = cosine.map(|cosine| cosine.max(0.0) * entry.units[unit].credit);
                fit.has_meaning |= cosine.is_some();
                fit.cosines[unit] = fit.cosines[unit].max(credited.unwrap_or(0.0));
                scores[unit] += credited.unwrap_or_else(|| guess_cosine(scores[unit], part));
            };
            match vectors.zip(direction(part)) {
                Some((vectors, query)) => vectors.cosines(query, add_meaning),
                None => (0..units).for_each(|unit| add_meaning(unit, None)),
            }
            for unit in 1..units {
                scores[unit] = with_card(scores[0], if is_open(unit) { scores[unit] } else { 0.0 });
            }
        }
        fit
    }

    /// The listing's score for one part: its best skill's, or most of its card's.
    pub fn of_part(&self, part: usize) -> f32 {
        let scores = &self.scores[part * self.units..][..self.units];
        let best_skill = scores[1..].iter().copied().reduce(f32::max);
        best_skill.map_or(scores[0], |skill| skill.max(CARD_ALONE * scores[0]))
    }

    /// A unit's score for the part that it fits best.
    pub fn of_unit(&self, unit: usize) -> f32 {
        self.scores.iter().skip(unit).step_by(self.units).copied().fold(0.0, f32::max)
    }

    /// The listing's score for the part that it fits best.
    pub fn strength(&self) -> f32 {
        (0..self.scores.len() / self.units).map(|part| self.of_part(part)).fold(0.0, f32::max)
    }
}

pub fn with_card(card: f32, skill: f32) -> f32 {
    CARD_SHARE * card + (1.0 - CARD_SHARE) * skill
}

fn guess_cosine(words: f32, part: &Part) -> f32 {
    let (least, slope) = GUESSED_COSINE;
    if words > 0.0 { least + slope * words / part.total_weight } else { 0.0 }
}
