//! Counting matches by filter value.

use std::cmp::Reverse;

use strum::VariantArray;

use super::tables::{Commonest, Corpus};
use crate::index::slots::{Slot, Slots};
use crate::index::top::{TopK, rank};
use crate::model::HealthStatus;
use crate::model::search::{FacetValue, Facets, Filter};

const VALUES_SHOWN: usize = 100;
/// Fewer matches are counted about as fast as they are looked up.
const FEWEST_TO_REMEMBER: usize = 2000;

impl Corpus {
    /// Counts agents by filter value.
    pub fn agent_facets(&self, matches: &Slots) -> Facets {
        let count = || self.commonest(&self.count_agents(matches));
        let commonest = if matches.count() < FEWEST_TO_REMEMBER {
            count()
        } else {
            let (remembered, key) = (&self.facet_cache.0, (self.revision, matches.clone()));
            remembered.get(&key).unwrap_or_else(|| {
                let commonest = count();
                remembered.insert(key, commonest.clone());
                commonest
            })
        };
        self.facets(&commonest, |status| matches.count_shared(self.with_health(status)))
    }

    fn count_agents(&self, matches: &Slots) -> Vec<u32> {
        let count = |slots: &Slots| self.facet_table.count(slots, self.values.uses().len());
        if matches.count() * 2 <= self.count() {
            return count(matches);
        }
        // Where most listings match, it is quicker to take away the others.
        let others = count(&self.live.clone().without(matches));
        self.values.uses().iter().zip(others).map(|(all, others)| all - others).collect()
    }

    /// Counts skills by filter value. Each is given as a slot and a unit.
    pub fn skill_facets(&self, matches: &[(Slot, usize)]) -> Facets {
        let mut counts = vec![0; self.values.uses().len()];
        let mut by_health = [0; HealthStatus::VARIANTS.len()];
        for skills in matches.chunk_by(|a, b| a.0 == b.0) {
            let agent = self.agent(skills[0].0);
            by_health[self.health(skills[0].0) as usize] += skills.len();
            let filter_of = |number: u32| self.values.filter(number);
            for &number in agent.values.iter().filter(|&&it| !filter_of(it).is_of_skills()) {
                counts[number as usize] += skills.len() as u32;
            }
            // A skill that names no value of a filter has the card's.
            let mut overriding = [0; Filter::ALL.len()];
            for &(_, unit) in skills {
                let mut is_named = [false; Filter::ALL.len()];
                for number in agent.values_of(unit) {
                    counts[number as usize] += 1;
                    let filter = filter_of(number) as usize;
                    overriding[filter] +=
                        u32::from(!std::mem::replace(&mut is_named[filter], true));
                }
            }
            for number in agent.values_of(0) {
                counts[number as usize] +=
                    skills.len() as u32 - overriding[filter_of(number) as usize];
            }
        }
        self.facets(&self.commonest(&counts), |status| by_health[status as usize])
    }

    fn commonest(&self, counts: &[u32]) -> Commonest {
        let values = &self.values;
        let mut tops = vec![TopK::of_at_least(1, VALUES_SHOWN); Filter::ALL.len()];
        // Fingerprints settle ties at the cut, because comparing thousands of hosts as text is slow.
        for (number, (&count, (filter, fingerprint))) in (0..).zip(counts.iter().zip(values.all()))
        {
            tops[filter as usize].offer(rank(count, !(fingerprint >> 32) as u32), number);
        }
        let in_order = |top: TopK<u32>| {
            let key =
                |number: u32| (Reverse(counts[number as usize]), values.value(number), number);
            let mut kept: Vec<_> = top.in_any_order().map(key).collect();
            kept.sort_unstable();
            kept.into_iter().map(|(Reverse(count), _, number)| (number, count))
        };
        tops.into_iter().flat_map(in_order).collect()
    }

    fn facets(&self, commonest: &Commonest, of_health: impl Fn(HealthStatus) -> usize) -> Facets {
        let counted = |value: &str, count| FacetValue { value: value.into(), count };
        let filters = Filter::ALL.iter().filter(|filter| filter.has_facet());
        let mut facets: Facets = filters.map(|&filter| (filter, Vec::new())).collect();
        for &(number, count) in commonest.iter() {
            if let Some(values) = facets.get_mut(&self.values.filter(number)) {
                values.push(counted(self.values.value(number), count as usize));
            }
        }
        let health = HealthStatus::VARIANTS.iter().map(|&it| counted(it.as_str(), of_health(it)));
        let mut health: Vec<_> = health.filter(|status| status.count > 0).collect();
        health.sort_by(|a, b| (b.count, &a.value).cmp(&(a.count, &b.value)));
        facets.insert(Filter::Health, health);
        facets
    }
}
