//! From a query's matches to their scores.

use std::ops::Range;

use foldhash::HashMap;

use super::scores::AgentScores;
use crate::index::corpus::{Admitted, Corpus};
use crate::index::embedding::QueryVector;
use crate::index::matching::Matches;
use crate::index::near::NearMatches;
use crate::index::query::{QueryPart, QueryPlan};
use crate::index::simd::vectorized;
use crate::index::slots::{Slot, Slots};

/// The share of a score that comes from the listing's best sentence; the rest is the whole query's.
const SENTENCE_SHARE: f32 = 0.55;
/// How far each sentence's best score is levelled with the others', so that every task in a
/// request gets its agent near the top.
const LEVELLING: f32 = 0.4;

/// Just above the weight that the highest impact stands for.
const HIGHEST_WEIGHT: f32 = 2.6;

/// The matches of one query, with their scores.
pub struct Ranking<'a> {
    pub corpus: &'a Corpus,
    pub plan: &'a QueryPlan,
    pub admitted: &'a Admitted,
    /// The numbers of the plan's terms.
    pub terms: Vec<Option<u32>>,
    /// Stands in for the vector of a query whose words the model does not know.
    feedback: Option<QueryVector>,
    /// Every keyword hit, every listing named, and those that are near in meaning.
    pub matches: Slots,
    /// Each slot's score.
    pub(super) scores: Vec<f32>,
    pub(super) named: Slots,
    pub(super) full_scores: HashMap<Slot, AgentScores>,
    pub(super) near: NearMatches,
}

impl<'a> Ranking<'a> {
    /// Scores the shortlist in full, and places the other matches below it.
    pub fn of(
        corpus: &'a Corpus,
        plan: &'a QueryPlan,
        admitted: &'a Admitted,
        found: Matches,
    ) -> Self {
        let mut ranking = Self {
            corpus,
            plan,
            admitted,
            terms: found.terms,
            feedback: found.feedback,
            matches: found.near.agents.clone().and(&admitted.slots).or(&found.keyword_hits),
            scores: found.rough_scores,
            named: found.named.iter().map(|&(slot, _)| slot).collect(),
            full_scores: HashMap::default(),
            near: found.near,
        };
        ranking.score_in_full(&found.shortlist);
        for (slot, bonus) in found.named {
            ranking.matches.insert(slot);
            ranking.scores[slot as usize] += bonus;
        }
        ranking.share_places();
        ranking.demote_namesakes();
        corpus.demote_copies(
            &admitted.slots,
            &ranking.matches,
            &ranking.named,
            &mut ranking.scores,
        );
        ranking
    }

    fn score_in_full(&mut self, shortlist: &[Slot]) {
        let is_match = |&&slot: &&Slot| self.matches.contains(slot) || self.named.contains(slot);
        let scored = shortlist.iter().filter(is_match).map(|&it| (it, self.score_agent(it, true)));
        self.full_scores = scored.collect();

        let tops = self.tops();
        let scored: Vec<(Slot, f32)> =
            self.full_scores.iter().map(|(&slot, scored)| (slot, combine(scored, &tops))).collect();
        // The rest keep the order of their rough scores, below every shortlisted listing.
        let lowest = scored.iter().map(|it| it.1).filter(|&it| it > 0.0).fold(1.0, f32::min);
        let highest_rough =
            self.plan.parts[0].weights.iter().map(|it| it.1).sum::<f32>() * HIGHEST_WEIGHT;
        let scale = lowest / highest_rough.max(1e-6);
        vectorized(
            #[inline(always)]
            || self.scores.iter_mut().for_each(|score| *score *= scale),
        );
        for &(slot, nearness) in &self.near.nearness {
            let score = &mut self.scores[slot as usize];
            *score = score.max(lowest * nearness.min(0.99));
        }
        for (slot, score) in scored {
            self.scores[slot as usize] = score;
        }
    }

    /// Returns the best score for each part.
    fn tops(&self) -> Vec<f32> {
        let top =
            |part| self.full_scores.values().map(|scored| scored.of_part(part)).fold(0.0, f32::max);
        (0..self.plan.parts.len()).map(top).collect()
    }

    fn vector_of<'s>(&'s self, part: &'s QueryPart) -> Option<&'s QueryVector> {
        part.vector.as_ref().or(self.feedback.as_ref())
    }

    fn score_agent(&self, slot: Slot, use_vectors: bool) -> AgentScores {
        let is_open = self.corpus.skill_filter(self.admitted, self.corpus.agent(slot));
        let direction = |part| self.vector_of(part).filter(|_| use_vectors);
        AgentScores::of(slot, self.plan, &self.terms, self.corpus, direction, is_open)
    }

    /// Reads an agent's scores skill by skill. One that is not on the shortlist is scored now, by
    /// words alone unless it is near in meaning.
    pub fn with_scores<T>(&self, slot: Slot, read: impl FnOnce(&AgentScores) -> T) -> T {
        match self.full_scores.get(&slot) {
            Some(scored) => read(scored),
            None => read(&self.score_agent(slot, self.near.agents.contains(slot))),
        }
    }

    /// Returns an agent's score.
    pub fn score(&self, slot: Slot) -> f32 {
        self.scores[slot as usize]
    }

    /// Returns the matches that take some places, the best first.
    pub fn at_places(&self, places: Range<usize>) -> Vec<Slot> {
        self.corpus.at_places(&self.matches, &self.scores, places)
    }
}

fn combine(scored: &AgentScores, tops: &[f32]) -> f32 {
    let highest = tops[1..].iter().copied().fold(0.0, f32::max);
    let levelled =
        |part: usize| scored.of_part(part) * (highest / tops[part].max(0.2)).powf(LEVELLING);
    match (1..tops.len()).map(levelled).reduce(f32::max) {
        Some(sentence) => SENTENCE_SHARE * sentence + (1.0 - SENTENCE_SHARE) * scored.of_part(0),
        None => scored.of_part(0),
    }
}
