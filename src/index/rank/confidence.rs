//! What a score means to a caller: a figure to show, doubt, and the chance of being right.

use super::{Fit, Ranking};
use crate::index::catalog::Slot;

/// Below this strength a match is doubtful.
const WEAK_BELOW: f32 = 0.4;
/// Below this strength an agent is not offered for a task.
const FAR_BELOW: f32 = 0.3;
/// Words alone give a right agent less strength than words and meaning do.
const FAR_BY_WORDS_BELOW: f32 = 0.2;

/// A logistic model, fitted on the relevance sets: its intercept, then the weights of strength, of
/// the lead over the closest rival, and of the share of the best score.
const BY_MEANING: [f32; 4] = [-5.7, 3.1, 5.8, 2.8];
const BY_WORDS: [f32; 4] = [-3.7, 3.0, 6.3, 0.9];

impl Ranking<'_> {
    /// A score from 0 to 1.
    pub fn shown(score: f32) -> f32 {
        (score.tanh() * 1e4).floor().max(1.0) / 1e4
    }

    fn reaches(&self, slot: Slot, strength: f32) -> bool {
        self.named.contains(slot) || self.with_fit(slot, Fit::strength) >= strength
    }

    pub fn is_weak(&self, slot: Slot) -> bool {
        !self.reaches(slot, WEAK_BELOW)
    }

    pub fn is_weak_skill(&self, slot: Slot, unit: usize) -> bool {
        !self.named.contains(slot) && self.with_fit(slot, |fit| fit.of_unit(unit)) < WEAK_BELOW
    }

    fn least_strength(&self, slot: Slot) -> f32 {
        if self.with_fit(slot, |fit| fit.has_meaning) { FAR_BELOW } else { FAR_BY_WORDS_BELOW }
    }

    pub fn is_near(&self, slot: Slot) -> bool {
        self.reaches(slot, self.least_strength(slot))
    }

    /// The chance that a listing is a right one for the task. `best` is the highest score of all.
    pub fn confidence(&self, slot: Slot, best: f32) -> f32 {
        let lead = self.with_fit(slot, |fit| {
            let lead_in = |part| {
                let rivals = self.fits.iter().filter(|(rival, _)| **rival != slot);
                let closest = rivals
                    .map(|(_, it)| it.of_part(part))
                    .fold(self.least_strength(slot), f32::max);
                (fit.of_part(part) - closest) / closest
            };
            (0..self.plan.parts.len()).map(lead_in).fold(-1.0, f32::max)
        });
        let strength = self.with_fit(slot, Fit::strength).max(self.score(slot));
        let features = [1.0, strength.min(1.5), lead.min(0.5), self.score(slot) / best];
        let weights =
            if self.with_fit(slot, |fit| fit.has_meaning) { BY_MEANING } else { BY_WORDS };
        let odds: f32 =
            features.iter().zip(weights).map(|(feature, weight)| feature * weight).sum();
        (1e3 / (1.0 + (-odds).exp())).round() / 1e3
    }
}
