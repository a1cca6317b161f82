//! Which skills of a matching listing match, and how well.

use super::Ranking;
use crate::index::catalog::{Slot, Slots, prefetch_postings};

/// More listings than the processor can have reads under way for.
const PREFETCHED: usize = 32;

pub struct SkillFit {
    pub unit: usize,
    /// Its score as a share of the listing's best skill's.
    pub share: f32,
}

impl Ranking<'_> {
    /// A listing's admitted skills, the best first.
    pub fn skills(&self, slot: Slot) -> Vec<SkillFit> {
        let mut skills: Vec<_> = self.with_fit(slot, |fit| {
            let best = (1..fit.cosines.len()).map(|unit| fit.of_unit(unit)).fold(1e-6, f32::max);
            let skills = self
                .catalog
                .admitted_skills(self.admitted, slot)
                .map(|unit| SkillFit { unit, share: fit.of_unit(unit).max(1e-6) / best });
            skills.collect()
        });
        skills.sort_by(|a, b| b.share.total_cmp(&a.share));
        skills
    }

    /// Leaves in `units` the listing's admitted skills that have one of the terms or are near in
    /// meaning, in rising order. Says whether any skill has a term, admitted or not.
    fn find_matching(
        &self,
        slot: Slot,
        terms: impl Iterator<Item = u32>,
        units: &mut Vec<usize>,
    ) -> bool {
        let entry = self.catalog.entry(slot);
        units.clear();
        for term in terms {
            let having = entry.postings_of(term).iter().map(|posting| usize::from(posting.unit));
            units.extend(having.filter(|&unit| unit > 0));
        }
        let has_words = !units.is_empty();
        if let Some(fit) = self.fits.get(&slot) {
            units.extend((1..entry.units.len()).filter(|&it| fit.cosines[it] >= self.least_cosine));
        }
        units.sort_unstable();
        units.dedup();
        units.retain(|&unit| self.catalog.admits_skill(self.admitted, entry, unit));
        has_words
    }

    /// The skills of a listing that themselves match, the best first.
    pub fn matched_skills(&self, slot: Slot) -> Vec<SkillFit> {
        let (mut skills, mut units) = (self.skills(slot), Vec::new());
        self.find_matching(slot, self.terms.iter().flatten().copied(), &mut units);
        skills.retain(|skill| units.binary_search(&skill.unit).is_ok());
        skills
    }

    /// Every matching skill as its slot and unit, in rising order. Of a listing that matches by its
    /// card alone, all skills do.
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
                prefetch_postings(slots.map(|&slot| &**self.catalog.entry(slot)), *term);
            }
            for &slot in slots {
                let own = terms.iter().filter(|(_, having)| having.contains(slot)).map(|it| it.0);
                if !self.find_matching(slot, own, &mut units) && units.is_empty() {
                    units.extend(self.catalog.admitted_skills(self.admitted, slot));
                }
                skills.extend(units.iter().map(|&unit| (slot, unit)));
            }
        }
        skills
    }
}
