//! Counting matches by filter value.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use strum::VariantArray;

use super::filter::is_of_skills;
use super::{Catalog, Slot, Slots};
use crate::model::HealthStatus;
use crate::model::search::{FacetValue, Facets, Filter};

const VALUES_SHOWN: usize = 100;

impl Catalog {
    pub fn agent_facets(&self, matches: &Slots) -> Facets {
        let count = |slots: &Slots| self.tally.count(slots, self.values.uses().len());
        // Where most listings match, it is quicker to take away the others.
        let counts = if matches.count() * 2 > self.count() {
            let others = count(&self.live.clone().without(matches));
            self.values.uses().iter().zip(others).map(|(all, others)| all - others).collect()
        } else {
            count(matches)
        };
        self.facets(&counts, |status| matches.count_shared(self.with_health(status)))
    }

    /// Counts skills, each given as a slot and a unit.
    pub fn skill_facets(&self, matches: &[(Slot, usize)]) -> Facets {
        let mut counts = vec![0; self.values.uses().len()];
        for skills in matches.chunk_by(|a, b| a.0 == b.0) {
            let entry = self.entry(skills[0].0);
            for &number in entry.values.iter().filter(|&&it| !is_of_skills(self.values.filter(it)))
            {
                counts[number as usize] += skills.len() as u32;
            }
            let own = skills.iter().flat_map(|&(_, unit)| self.skill_values(entry, unit));
            own.for_each(|number| counts[number as usize] += 1);
        }
        self.facets(&counts, |status| {
            matches.iter().filter(|(slot, _)| self.with_health(status).contains(*slot)).count()
        })
    }

    fn facets(&self, counts: &[u32], count_health: impl Fn(HealthStatus) -> usize) -> Facets {
        // Fingerprints settle ties at the cut, because comparing thousands of hosts as text is slow.
        let mut commonest = vec![BinaryHeap::new(); Filter::ALL.len()];
        for (number, &count) in (0..).zip(counts).filter(|(_, count)| **count > 0) {
            let kept = &mut commonest[self.values.filter(number) as usize];
            let candidate = (Reverse(count), self.values.fingerprint(number), number);
            if kept.len() < VALUES_SHOWN {
                kept.push(candidate);
            } else if let Some(mut least) = kept.peek_mut().filter(|least| candidate < **least) {
                *least = candidate;
            }
        }
        let counted = |filter: Filter| -> Vec<(&str, usize)> {
            if filter == Filter::Health {
                let statuses = HealthStatus::VARIANTS.iter();
                return statuses.map(|&status| (status.as_str(), count_health(status))).collect();
            }
            let kept = commonest[filter as usize].iter();
            kept.map(|&(count, _, number)| (self.values.value(number), count.0 as usize)).collect()
        };
        let filters = Filter::ALL.iter().copied().filter(|filter| filter.has_facet());
        filters.map(|filter| (filter, by_count(counted(filter)))).collect()
    }
}

fn by_count(mut counted: Vec<(&str, usize)>) -> Vec<FacetValue> {
    counted.retain(|&(_, count)| count > 0);
    counted.sort_unstable_by_key(|&(value, count)| (Reverse(count), value));
    counted.into_iter().map(|(value, count)| FacetValue { value: value.into(), count }).collect()
}
