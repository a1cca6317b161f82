//! What a score means to a caller: a figure to show, and doubt.

use super::ranking::Ranking;
use super::scores::AgentScores;
use crate::index::slots::Slot;

/// Below this strength a match is doubtful.
const WEAK_BELOW: f32 = 0.4;
/// Below this strength an agent is far from a task.
const FAR_BELOW: f32 = 0.3;
/// Words alone give a right agent less strength than words and meaning do.
const FAR_BY_WORDS_BELOW: f32 = 0.2;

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
            let score = self.skill_scores(slot)(unit);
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

    /// Returns whether an agent is near a task, as far as a search can tell.
    pub fn is_near(&self, slot: Slot) -> bool {
        self.reaches(slot, self.least_strength(slot))
    }
}
