//! What a score means to a caller: a figure to show, doubt, and the chance of being right.

use super::ranking::Ranking;
use super::scores::AgentScores;
use crate::index::slots::Slot;

/// Below this strength a match is doubtful.
const WEAK_BELOW: f32 = 0.4;
/// Below this strength an agent is not offered for a task.
const FAR_BELOW: f32 = 0.3;
/// Words alone give a right agent less strength than words and meaning do.
const FAR_BY_WORDS_BELOW: f32 = 0.2;

/// A logistic model, fitted on the relevance sets: its intercept, then the weights of strength, of
/// the lead over the closest rival, and of the share of the best score.
const WITH_VECTORS: [f32; 4] = [-5.7, 3.1, 5.8, 2.8];
const WITHOUT_VECTORS: [f32; 4] = [-3.7, 3.0, 6.3, 0.9];

impl Ranking<'_> {
    /// Brings a score into the range from 0 to 1 that results show.
    pub fn shown(score: f32) -> f32 {
        (score.tanh() * 1e4).floor().max(1.0) / 1e4
    }

    fn reaches(&self, slot: Slot, strength: f32) -> bool {
        self.named.contains(slot) || self.with_scores(slot, AgentScores::strength) >= strength
    }

    /// Returns whether an agent's match is doubtful.
    pub fn is_weak(&self, slot: Slot) -> bool {
        !self.reaches(slot, WEAK_BELOW)
    }

    /// Returns a skill's score to show, and whether its match is doubtful.
    pub fn skill_relevance(&self, slot: Slot, unit: usize) -> (f32, bool) {
        self.with_scores(slot, |scores| {
            let score = self.score(slot) * scores.share(unit, scores.of_best_skill());
            (Self::shown(score), !self.named.contains(slot) && scores.of_unit(unit) < WEAK_BELOW)
        })
    }

    fn least_strength(&self, slot: Slot) -> f32 {
        if self.with_scores(slot, |scored| scored.has_vectors) {
            FAR_BELOW
        } else {
            FAR_BY_WORDS_BELOW
        }
    }

    /// Returns whether an agent fits well enough to be offered for a task.
    pub fn is_near(&self, slot: Slot) -> bool {
        self.reaches(slot, self.least_strength(slot))
    }

    /// Returns the chance that an agent is a right one for the task. `best` is the highest score of
    /// all.
    pub fn confidence(&self, slot: Slot, best: f32) -> f32 {
        let is_replica =
            |other| self.corpus.agent(other).replica_key == self.corpus.agent(slot).replica_key;
        let lead = self.with_scores(slot, |scored| {
            let lead_in = |part| {
                let rivals = self.full_scores.iter().filter(|(rival, _)| {
                    !is_replica(**rival) && self.corpus.original_of(**rival).is_none()
                });
                let closest = rivals
                    .map(|(_, it)| it.of_part(part))
                    .fold(self.least_strength(slot), f32::max);
                (scored.of_part(part) - closest) / closest
            };
            (0..self.plan.parts.len()).map(lead_in).fold(-1.0, f32::max)
        });
        let strength = self.with_scores(slot, AgentScores::strength).max(self.score(slot));
        let features = [1.0, strength.min(1.5), lead.min(0.5), self.score(slot) / best];
        let weights = if self.with_scores(slot, |scored| scored.has_vectors) {
            WITH_VECTORS
        } else {
            WITHOUT_VECTORS
        };
        let odds: f32 =
            features.iter().zip(weights).map(|(feature, weight)| feature * weight).sum();
        (1e3 / (1.0 + (-odds).exp())).round() / 1e3
    }
}
