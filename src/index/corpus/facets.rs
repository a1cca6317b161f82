//! Counting matches by filter value. Each count is the number of results that choosing it gives.

use std::cell::LazyCell;
use std::cmp::Reverse;

use foldhash::HashMap;
use strum::VariantArray;

use super::filter::Admitted;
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
    pub fn agent_facets(&self, matches: &Slots, admitted: &Admitted) -> Facets {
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
        let mut facets = self.facets(&commonest, |it| matches.count_shared(self.with_health(it)));
        self.recount_interfaces(&mut facets, admitted, |having| matches.count_shared(having));
        for filter in [Filter::Input, Filter::Output] {
            let count = |numbers: &[u32]| matches.count_shared(&self.having_any(numbers));
            self.recount_media_types(&mut facets, filter, count);
        }
        facets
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
    pub fn skill_facets(&self, matches: &[(Slot, usize)], admitted: &Admitted) -> Facets {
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
        let mut facets = self.facets(&self.commonest(&counts), |it| by_health[it as usize]);
        let count = |having: &Slots| matches.iter().filter(|it| having.contains(it.0)).count();
        self.recount_interfaces(&mut facets, admitted, count);
        for filter in [Filter::Input, Filter::Output] {
            let lists = LazyCell::new(|| self.media_type_lists(matches, filter));
            self.recount_media_types(&mut facets, filter, |numbers| {
                let has_any =
                    |list: &[u32]| list.iter().any(|it| numbers.binary_search(it).is_ok());
                lists.iter().filter(|(list, _)| has_any(list)).map(|(_, skills)| skills).sum()
            });
        }
        facets
    }

    /// Counts skills by their whole list of media types. Few lists are distinct.
    fn media_type_lists(
        &self,
        skills: &[(Slot, usize)],
        filter: Filter,
    ) -> HashMap<Vec<u32>, usize> {
        let mut lists = HashMap::default();
        for skills in skills.chunk_by(|a, b| a.0 == b.0) {
            let agent = self.agent(skills[0].0);
            let list_of = |unit| -> Vec<u32> {
                agent.values_of(unit).filter(|&it| self.values.filter(it) == filter).collect()
            };
            let mut with_defaults = skills.len();
            for list in skills.iter().map(|it| list_of(it.1)).filter(|list| !list.is_empty()) {
                *lists.entry(list).or_default() += 1;
                with_defaults -= 1;
            }
            *lists.entry(list_of(0)).or_default() += with_defaults;
        }
        lists
    }

    /// Choosing a media type also gives what a wildcard covers. `count` counts the matches that have
    /// any of some values, which are in rising order.
    fn recount_media_types(
        &self,
        facets: &mut Facets,
        filter: Filter,
        count: impl Fn(&[u32]) -> usize,
    ) {
        recount(facets, filter, |value| {
            let mut numbers = self.numbers(filter, value);
            numbers.sort_unstable();
            (numbers.len() > 1).then(|| count(&numbers))
        });
    }

    /// With a version in force a binding counts only on an interface of that version, and the other
    /// way round. `count` counts the matches among some agents.
    fn recount_interfaces(
        &self,
        facets: &mut Facets,
        admitted: &Admitted,
        count: impl Fn(&Slots) -> usize,
    ) {
        let (bindings, protocols) = &admitted.interfaces;
        recount(facets, Filter::Binding, |it| {
            (!protocols.is_empty()).then(|| count(&self.having_interface(&[it.into()], protocols)))
        });
        recount(facets, Filter::Protocol, |it| {
            (!bindings.is_empty()).then(|| count(&self.having_interface(bindings, &[it.into()])))
        });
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

/// Replaces the counts for which `count` gives another, and keeps the commonest first.
fn recount(facets: &mut Facets, filter: Filter, count: impl Fn(&str) -> Option<usize>) {
    let Some(values) = facets.get_mut(&filter) else { return };
    values.iter_mut().for_each(|it| it.count = count(&it.value).unwrap_or(it.count));
    values.retain(|it| it.count > 0);
    values.sort_by(|a, b| (b.count, &a.value).cmp(&(a.count, &b.value)));
}
