//! Which listings, and which of their skills, the filters admit.

use super::{Catalog, Entry, Slot, Slots};
use crate::index::analysis::name_key;
use crate::index::profile::{interface_key, skill_key};
use crate::model::HealthStatus;
use crate::model::search::{Filter, Filters, Sort};

/// Filters resolved against the catalog.
pub struct Admitted {
    pub slots: Slots,
    /// Groups of values, of which a listing has one from each.
    pub groups: Vec<(Filter, Vec<u32>)>,
    skill_keys: Vec<u64>,
}

impl Catalog {
    pub fn admit(&self, filters: &Filters) -> Admitted {
        let mut admitted =
            Admitted { slots: self.live.clone(), groups: Vec::new(), skill_keys: Vec::new() };
        for (filter, values) in filters.iter() {
            let each = values.iter();
            let allowed: Slots = match filter {
                Filter::Health => each
                    .filter_map(|status| status.parse::<HealthStatus>().ok())
                    .fold(Slots::default(), |all, status| all.or(self.with_health(status))),
                Filter::Name => each.flat_map(|name| self.named(&name_key(name))).collect(),
                Filter::Skill => {
                    admitted.skill_keys = each.map(|skill| skill_key(skill)).collect();
                    admitted.skill_keys.iter().flat_map(|&key| self.by_skill.get(key)).collect()
                }
                Filter::CreatedAfter | Filter::UpdatedAfter => {
                    let sort =
                        if filter == Filter::UpdatedAfter { Sort::Updated } else { Sort::Newest };
                    let time = filters.time(filter).unwrap_or_default();
                    self.after(sort, time.timestamp_millis()).iter().copied().collect()
                }
                Filter::Capability => {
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
        if let Some(keys) = interface_keys(filters) {
            let allowed = keys.iter().filter_map(|key| self.by_interface.get(key));
            admitted.slots = admitted.slots.and(&allowed.fold(Slots::default(), Slots::or));
        }
        admitted
    }

    fn having_any(&self, numbers: &[u32]) -> Slots {
        let mut slots = Slots::default();
        for &number in numbers {
            match self.tally.common(number) {
                Some(members) => slots = slots.or(members),
                None => self.values.members(number).iter().for_each(|&slot| slots.insert(slot)),
            }
        }
        slots
    }

    /// The values that satisfy one given value. A media type may be a wildcard on either side.
    fn numbers(&self, filter: Filter, value: &str) -> Vec<u32> {
        let find = |value: &str| self.values.find(filter, value);
        match (filter, value.split_once('/')) {
            (Filter::Input | Filter::Output, Some((kind, subtype))) => {
                let mut numbers = match (kind, subtype) {
                    ("*", _) => self.values.starting_with(filter, ""),
                    (_, "*") => self.values.starting_with(filter, &format!("{kind}/")),
                    _ => find(value).into_iter().chain(find(&format!("{kind}/*"))).collect(),
                };
                numbers.extend(find("*/*"));
                numbers
            }
            _ => find(value).into_iter().collect(),
        }
    }

    /// Whether a skill of an admitted listing itself has the tags, media types and id asked for.
    pub fn admits_skill(&self, admitted: &Admitted, entry: &Entry, unit: usize) -> bool {
        let keys = &admitted.skill_keys;
        let has_group = |(filter, numbers): &(Filter, Vec<u32>)| {
            !is_of_skills(*filter)
                || self.skill_values(entry, unit).any(|it| numbers.binary_search(&it).is_ok())
        };
        (keys.is_empty() || entry.units[unit].keys.iter().any(|key| keys.contains(key)))
            && admitted.groups.iter().all(has_group)
    }

    pub fn admitted_skills(&self, admitted: &Admitted, slot: Slot) -> impl Iterator<Item = usize> {
        let entry = self.entry(slot);
        (1..entry.units.len()).filter(move |&unit| self.admits_skill(admitted, entry, unit))
    }

    pub fn count_admitted_skills(&self, admitted: &Admitted) -> usize {
        let slots = admitted.slots.iter();
        if admitted.skill_keys.is_empty() && !admitted.groups.iter().any(|it| is_of_skills(it.0)) {
            slots.map(|slot| usize::from(self.skill_counts[slot as usize])).sum()
        } else {
            slots.map(|slot| self.admitted_skills(admitted, slot).count()).sum()
        }
    }

    /// A skill's tags and media types, the card's where it names none.
    pub(super) fn skill_values(&self, entry: &Entry, unit: usize) -> impl Iterator<Item = u32> {
        let bit_of = |number| 1u32 << self.values.filter(number) as u32;
        let own = entry.values_of(unit);
        let named = own.clone().fold(0, |filters, number| filters | bit_of(number));
        own.chain(entry.values_of(0).filter(move |&default| named & bit_of(default) == 0))
    }
}

pub(super) fn is_of_skills(filter: Filter) -> bool {
    matches!(filter, Filter::Tag | Filter::Input | Filter::Output)
}

/// A binding and a version are of use only together, on one interface.
fn interface_keys(filters: &Filters) -> Option<Vec<u64>> {
    let (bindings, protocols) = (filters.values(Filter::Binding), filters.values(Filter::Protocol));
    let keys = bindings.iter().flat_map(|it| protocols.iter().map(|at| interface_key(it, at)));
    Some(keys.collect::<Vec<_>>()).filter(|keys| !keys.is_empty())
}
