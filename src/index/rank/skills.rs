//! Which skills of a matching listing match, and how well.

use super::ranking::Ranking;
use crate::index::corpus::prefetch_postings;
use crate::index::slots::{Slot, Slots};

/// More listings than the processor can have reads under way for.
const PREFETCHED: usize = 32;

/// How well one skill matches.
pub struct SkillScore {
    pub unit: usize,
    /// Its score as a share of the listing's best skill's.
    pub share: f32,
}

impl Ranking<'_> {
    /// Scores some of an agent's skills.
    pub fn shares(&self, slot: Slot, units: impl Iterator<Item = usize>) -> Vec<SkillScore> {
        self.with_scores(slot, |scores| {
            let best = scores.of_best_skill();
            units.map(|unit| SkillScore { unit, share: scores.share(unit, best) }).collect()
        })
    }

    /// Returns an agent's admitted skills, the best first.
    pub fn skills(&self, slot: Slot) -> Vec<SkillScore> {
        let mut skills = self.shares(slot, self.corpus.admitted_skills(self.admitted, slot));
        skills.sort_by(|a, b| b.share.total_cmp(&a.share));
        skills
    }

    /// Leaves in `units` the listing's admitted skills that have one of the terms or are near in
    /// meaning, in rising order. Says whether there is any such skill, admitted or not.
    fn find_matching(
        &self,
        slot: Slot,
        terms: impl Iterator<Item = u32>,
        units: &mut Vec<usize>,
    ) -> bool {
        let agent = self.corpus.agent(slot);
        units.clear();
        for term in terms {
            let having = agent.postings_of(term).iter().map(|posting| usize::from(posting.unit));
            units.extend(having.filter(|&unit| unit > 0));
        }
        units.extend(self.near.skills_of(slot));
        let has_any = !units.is_empty();
        units.sort_unstable();
        units.dedup();
        let admits = self.corpus.skill_filter(self.admitted, agent);
        units.retain(|&unit| admits(unit));
        has_any
    }

    /// Returns the skills of an agent that themselves match, the best first.
    pub fn matched_skills(&self, slot: Slot) -> Vec<SkillScore> {
        let (mut skills, mut units) = (self.skills(slot), Vec::new());
        self.find_matching(slot, self.terms.iter().flatten().copied(), &mut units);
        skills.retain(|skill| units.binary_search(&skill.unit).is_ok());
        skills
    }

    /// Returns every matching skill as its slot and unit, in rising order. Of an agent that matches
    /// by its card alone, all skills do.
    pub fn matching_skills(&self) -> Vec<(Slot, usize)> {
        let (mut skills, mut units) = (Vec::new(), Vec::new());
        // Most listings have few of a long query's terms, and are searched for those alone.
        let having = self.postings.iter().map(|postings| postings.iter().map(|it| it.0).collect());
        let terms: Vec<(u32, Slots)> = self
            .terms
            .iter()
            .zip(having)
            .filter_map(|(term, having)| Some(((*term)?, having)))
            .collect();
        for slots in Vec::from_iter(self.matches.iter()).chunks(PREFETCHED) {
            for (term, having) in &terms {
                let slots = slots.iter().filter(|&&slot| having.contains(slot));
                prefetch_postings(slots.map(|&slot| &**self.corpus.agent(slot)), *term);
            }
            for &slot in slots {
                let own = terms.iter().filter(|(_, having)| having.contains(slot)).map(|it| it.0);
                if !self.find_matching(slot, own, &mut units) {
                    units.extend(self.corpus.admitted_skills(self.admitted, slot));
                }
                skills.extend(units.iter().map(|&unit| (slot, unit)));
            }
        }
        skills
    }
}
