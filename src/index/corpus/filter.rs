//! Which listings, and which of their skills, the filters admit.

use super::agent::IndexedAgent;
use super::skill_set::SkillSet;
use super::tables::Corpus;
use crate::index::analysis::name_key;
use crate::index::hash::{interface_key, skill_key};
use crate::index::slots::{Slot, Slots};
use crate::model::search::{Filter, Filters, Sort};
use crate::model::{HealthStatus, Visibility};

/// The agents that a caller may see and that pass the filters.
pub struct Admitted {
    pub slots: Slots,
    /// The agents among which the nearest in meaning are looked for: all that the caller may see.
    pub searched: Slots,
    /// The agents that the caller may see, whatever the filters.
    pub visible: Slots,
    /// The bindings and the versions asked for.
    pub(super) interfaces: (Vec<String>, Vec<String>),
    /// Groups of values, of which a listing has one from each.
    groups: Vec<(Filter, Vec<u32>)>,
    skill_keys: Vec<u64>,
}

impl Admitted {
    /// Looks for the nearest among the admitted agents alone. That finds the best of those that are
    /// left, but makes the matches depend on the filters.
    pub fn searched_alone(self) -> Self {
        Self { searched: self.slots.clone(), ..self }
    }

    fn has_skill_key(&self, agent: &IndexedAgent, unit: usize) -> bool {
        let keys = &self.skill_keys;
        keys.is_empty() || agent.skill_keys(unit).any(|key| keys.binary_search(&key).is_ok())
    }
}

impl Corpus {
    /// Returns the agents that are visible and pass every filter.
    pub fn admit(&self, visibility: &Visibility, filters: &Filters) -> Admitted {
        let visible = self.visible(visibility).into_owned();
        let mut admitted = Admitted {
            slots: visible.clone(),
            searched: visible.clone(),
            visible,
            interfaces: (
                filters.values(Filter::Binding).to_vec(),
                filters.values(Filter::Protocol).to_vec(),
            ),
            groups: Vec::new(),
            skill_keys: Vec::new(),
        };
        for (filter, values) in filters.iter() {
            let each = values.iter();
            let allowed: Slots = match filter {
                Filter::Health => each
                    .filter_map(|status| status.parse::<HealthStatus>().ok())
                    .fold(Slots::default(), |all, status| all.or(self.with_health(status))),
                Filter::Category => each
                    .filter_map(|category| category.parse().ok())
                    .fold(Slots::default(), |all, category| {
                        all.or(self.categories.members(category))
                    }),
                Filter::Name => each.flat_map(|name| self.named(&name_key(name))).collect(),
                Filter::Skill => {
                    admitted.skill_keys = each.map(|skill| skill_key(skill)).collect();
                    admitted.skill_keys.sort_unstable();
                    admitted.skill_keys.iter().flat_map(|&key| self.by_skill.get(key)).collect()
                }
                Filter::CreatedAfter | Filter::UpdatedAfter => {
                    let sort =
                        if filter == Filter::UpdatedAfter { Sort::Updated } else { Sort::Newest };
                    let time = filters.time(filter).unwrap_or_default();
                    self.after(sort, time.timestamp_millis()).iter().copied().collect()
                }
                Filter::Capability | Filter::AllTags => {
                    let filter = if filter == Filter::AllTags { Filter::Tag } else { filter };
                    admitted.groups.extend(each.map(|it| (filter, self.numbers(filter, it))));
                    continue;
                }
                _ => {
                    let mut numbers: Vec<_> =
                        each.flat_map(|it| self.numbers(filter, it)).collect();
                    numbers.sort_unstable();
                    numbers.dedup();
                    admitted.groups.push((filter, numbers));
                    continue;
                }
            };
            admitted.slots = admitted.slots.and(&allowed);
        }
        for (_, numbers) in &admitted.groups {
            admitted.slots = admitted.slots.and(&self.having_any(numbers));
        }
        let (bindings, protocols) = &admitted.interfaces;
        if !bindings.is_empty() && !protocols.is_empty() {
            admitted.slots = admitted.slots.and(&self.having_interface(bindings, protocols));
        }
        admitted
    }

    /// A binding and a version are of use only together, on one interface.
    pub(super) fn having_interface(&self, bindings: &[String], protocols: &[String]) -> Slots {
        let keys = bindings.iter().flat_map(|it| protocols.iter().map(|at| interface_key(it, at)));
        keys.filter_map(|key| self.by_interface.get(&key)).fold(Slots::default(), Slots::or)
    }

    pub(super) fn having_any(&self, numbers: &[u32]) -> Slots {
        let mut slots = Slots::default();
        for &number in numbers {
            match self.facet_table.common(number) {
                Some(members) => slots = slots.or(members),
                None => self.values.members(number).iter().for_each(|&slot| slots.insert(slot)),
            }
        }
        slots
    }

    /// The values that satisfy one given value. A media type may be a wildcard on either side.
    pub(super) fn numbers(&self, filter: Filter, value: &str) -> Vec<u32> {
        let find = |value: &str| self.values.find(filter, value);
        match (filter, value.split_once('/')) {
            (Filter::Input | Filter::Output, Some((kind, subtype))) => {
                let mut numbers: Vec<u32> = match (kind, subtype) {
                    ("*", _) => self.values.starting_with(filter, "").collect(),
                    (_, "*") => self.values.starting_with(filter, &format!("{kind}/")).collect(),
                    _ => find(value).into_iter().chain(find(&format!("{kind}/*"))).collect(),
                };
                numbers.extend(find("*/*"));
                numbers
            }
            _ => find(value).into_iter().collect(),
        }
    }

    /// Returns a test of whether a skill of an admitted agent itself has the tags, media types and
    /// id asked for. The card's default media types are compared once, and not for each skill.
    pub fn skill_filter<'a>(
        &'a self,
        admitted: &'a Admitted,
        agent: &'a IndexedAgent,
    ) -> impl Fn(usize) -> bool + use<'a> {
        let is_in = |numbers: &[u32], number: u32| numbers.binary_search(&number).is_ok();
        let groups = admitted.groups.iter().filter(|(filter, _)| filter.is_of_skills());
        let groups = groups.map(|(filter, numbers)| {
            (*filter, numbers, agent.values_of(0).any(|default| is_in(numbers, default)))
        });
        let groups: Vec<_> = groups.collect();
        move |unit| {
            let has_group = |&(filter, numbers, by_default): &(Filter, &Vec<u32>, bool)| {
                let own = agent.values_of(unit).filter(|&it| self.values.filter(it) == filter);
                let mut own = own.peekable();
                if own.peek().is_none() { by_default } else { own.any(|it| is_in(numbers, it)) }
            };
            admitted.has_skill_key(agent, unit) && groups.iter().all(has_group)
        }
    }

    /// Returns the units of an admitted agent's skills that pass the filters by themselves.
    pub fn admitted_skills<'a>(
        &'a self,
        admitted: &'a Admitted,
        slot: Slot,
    ) -> impl Iterator<Item = usize> + use<'a> {
        let agent = self.agent(slot);
        let admits = self.skill_filter(admitted, agent);
        (1..agent.units.len()).filter(move |&unit| admits(unit))
    }

    /// Returns [`Self::admitted_skills`] for many admitted agents at once.
    pub fn admitted_skill_set(&self, admitted: &Admitted, agents: &Slots) -> SkillSet<'_> {
        let mut skills = SkillSet::of_agents(&self.skills, agents);
        for (_, numbers) in admitted.groups.iter().filter(|(filter, _)| filter.is_of_skills()) {
            skills.keep_having(numbers);
        }
        if !admitted.skill_keys.is_empty() {
            for slot in agents.iter() {
                skills.keep_of(slot, |unit| admitted.has_skill_key(self.agent(slot), unit));
            }
        }
        skills
    }
}
