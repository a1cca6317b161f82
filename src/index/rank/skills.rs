//! Which skills of a matching listing match, and how well.

use super::ranking::Ranking;
use crate::index::corpus::SkillSet;
use crate::index::slots::Slot;

/// How well one skill matches.
pub struct SkillScore {
    pub unit: usize,
    /// Its score as a share of the listing's best skill's.
    pub share: f32,
}

impl Ranking<'_> {
    /// Returns an agent's admitted skills, the best first.
    pub fn skills(&self, slot: Slot) -> Vec<SkillScore> {
        let mut skills: Vec<_> = self.with_scores(slot, |scores| {
            let (best, units) =
                (scores.of_best_skill(), self.corpus.admitted_skills(self.admitted, slot));
            units.map(|unit| SkillScore { unit, share: scores.share(unit, best) }).collect()
        });
        skills.sort_by(|a, b| b.share.total_cmp(&a.share));
        skills
    }

    /// Returns the score of each of an agent's skills among all results, by its unit. Off the
    /// shortlist a skill has its agent's score, so that a deep page need not score every skill above it.
    pub fn skill_scores(&self, slot: Slot) -> impl Fn(usize) -> f32 {
        let (score, scored) = (self.score(slot), self.full_scores.get(&slot));
        let scored = scored.map(|scores| (scores, scores.of_best_skill()));
        move |unit| score * scored.map_or(1.0, |(scores, best)| scores.share(unit, best))
    }

    /// Returns the skills of an agent that have one of the terms or are near in meaning, the best first.
    pub fn matched_skills(&self, slot: Slot) -> Vec<SkillScore> {
        let (agent, mut skills) = (self.corpus.agent(slot), self.skills(slot));
        let postings =
            self.terms.iter().flatten().flat_map(|&term| self.corpus.postings(slot, term));
        let mut is_match = vec![false; agent.units.len()];
        for unit in postings.map(|it| it.unit.into()).chain(self.near.skills_of(slot)) {
            is_match[unit] = true;
        }
        skills.retain(|skill| is_match[skill.unit]);
        skills
    }

    /// Returns such skills of all matches. Of an agent that matches by its card alone, all skills do.
    pub fn matching_skills(&self) -> SkillSet<'_> {
        let mut matched = SkillSet::new(&self.corpus.skills);
        for &term in self.terms.iter().flatten() {
            matched.insert_uses(self.corpus.inverted.uses(term));
        }
        self.near.skills().for_each(|(slot, unit)| matched.insert(slot, unit));
        let mut skills = self.corpus.admitted_skill_set(self.admitted, &self.matches);
        skills.prefer(&matched, &self.matches);
        skills
    }
}
