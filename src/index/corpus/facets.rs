//! Counting matches by filter value. Each count is the number of results that choosing it gives.

use strum::VariantArray;

use super::filter::Admitted;
use super::skill_set::SkillSet;
use super::tables::{Commonest, Corpus};
use crate::index::slots::Slots;
use crate::index::top::{TopK, rank};
use crate::model::HealthStatus;
use crate::model::search::{Category, FacetValue, Facets, Filter};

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
        let mut facets = self.facets(&commonest, |having| matches.count_shared(having));
        self.recount_interfaces(&mut facets, admitted, |having| matches.count_shared(having));
        self.recount_media_types(&mut facets, |groups| {
            groups.iter().map(|numbers| matches.count_shared(&self.having_any(numbers))).collect()
        });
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

    /// Counts skills by filter value.
    pub fn skill_facets(&self, matches: &SkillSet, admitted: &Admitted) -> Facets {
        let values = self.values.uses().len();
        let commonest = self.commonest(&matches.count_by_value(values));
        let mut facets = self.facets(&commonest, |having| matches.count_of(having));
        self.recount_interfaces(&mut facets, admitted, |having| matches.count_of(having));
        self.recount_media_types(&mut facets, |groups| matches.count_by_group(groups, values));
        facets
    }

    /// Choosing a media type also gives what a wildcard covers. For each group of values, `count`
    /// counts the matches that have any of them.
    fn recount_media_types(&self, facets: &mut Facets, count: impl Fn(&[Vec<u32>]) -> Vec<usize>) {
        for filter in [Filter::Input, Filter::Output] {
            let groups = facets[&filter]
                .iter()
                .map(|it| (it.value.clone(), self.numbers(filter, &it.value)));
            let (values, groups): (Vec<_>, Vec<_>) = groups.filter(|it| it.1.len() > 1).unzip();
            if !groups.is_empty() {
                let counts = count(&groups);
                recount(facets, filter, |value| {
                    Some(counts[values.iter().position(|it| **it == *value)?])
                });
            }
        }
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
        let least = |filter: &Filter| if filter.has_facet() { 1 } else { u32::MAX };
        let mut tops =
            Vec::from_iter(Filter::ALL.iter().map(|it| TopK::of_at_least(least(it), VALUES_SHOWN)));
        // Fingerprints settle ties at the cut, because comparing thousands of hosts as text is slow.
        for (number, (&count, (filter, fingerprint))) in (0..).zip(counts.iter().zip(values.all()))
        {
            tops[filter as usize].offer(rank(count, !(fingerprint >> 32) as u32), number);
        }
        let in_order = |top: TopK<u32>| {
            let key = |number: u32| {
                let value = values.value(number);
                (order_key(counts[number as usize], value), value, number)
            };
            let mut kept: Vec<_> = top.in_any_order().map(key).collect();
            kept.sort_unstable();
            kept.into_iter().map(|(.., number)| (number, counts[number as usize]))
        };
        tops.into_iter().flat_map(in_order).collect()
    }

    /// `count` counts the matches among some agents, for the filters that are kept as sets.
    fn facets(&self, commonest: &Commonest, count: impl Fn(&Slots) -> usize) -> Facets {
        let counted = |value: &str, count| FacetValue { value: value.into(), count };
        let filters = Filter::ALL.iter().filter(|filter| filter.has_facet());
        let mut facets: Facets = filters.map(|&filter| (filter, Vec::new())).collect();
        for &(number, count) in commonest.iter() {
            if let Some(values) = facets.get_mut(&self.values.filter(number)) {
                values.push(counted(self.values.value(number), count as usize));
            }
        }
        let health = HealthStatus::VARIANTS.iter();
        let health = health.map(|&it| counted(it.as_str(), count(self.with_health(it))));
        let categories = Category::VARIANTS.iter();
        let categories =
            categories.map(|&it| counted(it.as_str(), count(self.categories.members(it))));
        for (filter, values) in
            [(Filter::Health, health.collect()), (Filter::Category, categories.collect())]
        {
            facets.insert(filter, values);
            recount(&mut facets, filter, |_| None);
        }
        facets
    }
}

/// Returns a number that puts higher counts first, and then sorts as the start of the value does.
/// Most values differ there, and numbers are quicker to compare than texts.
fn order_key(count: u32, value: &str) -> u128 {
    let (mut key, start) = ([0; 16], &value.as_bytes()[..value.len().min(12)]);
    key[..4].copy_from_slice(&(!count).to_be_bytes());
    key[4..][..start.len()].copy_from_slice(start);
    u128::from_be_bytes(key)
}

/// Replaces the counts for which `count` gives another, and keeps the commonest first.
fn recount(facets: &mut Facets, filter: Filter, count: impl Fn(&str) -> Option<usize>) {
    let Some(values) = facets.get_mut(&filter) else { return };
    values.iter_mut().for_each(|it| it.count = count(&it.value).unwrap_or(it.count));
    values.retain(|it| it.count > 0);
    values.sort_by(|a, b| (b.count, &a.value).cmp(&(a.count, &b.value)));
}
