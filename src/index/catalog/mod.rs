//! The listed agents in memory: all that filtering, counting, ranking and showing them needs.

mod copies;
mod dictionary;
mod entry;
mod facets;
mod filter;
mod order;
mod slots;
mod snapshot;
mod tally;
#[cfg(test)]
mod tests;
mod values;

use std::sync::Arc;

use copies::Copies;
pub use dictionary::Dictionary;
pub use entry::{Entry, IMPACT_STEP, Posting, Unit, impact, prefetch_postings};
use facets::CountedSets;
pub use filter::Admitted;
use foldhash::HashMap;
use order::Orders;
pub use order::Place;
use slots::KeyedSlots;
pub use slots::{Slot, Slots};
pub use snapshot::Snapshot;
use strum::VariantArray;
use tally::Tally;
use values::Values;

use super::meaning::Meanings;
use super::profile::{Profile, fingerprint};
use crate::model::HealthStatus;

#[derive(Default)]
pub struct Catalog {
    /// The last change applied.
    pub sequence: i64,
    entries: Vec<Option<Arc<Entry>>>,
    vacant: Vec<Slot>,
    pub live: Slots,
    /// Entries that the text index does not hold yet. Searches read their terms from here.
    pub unwritten: Slots,
    /// Counts the entries added and removed, so that what is derived can tell when it is behind.
    pub revision: u64,
    pub skill_count: usize,
    pub terms: Dictionary,
    pub values: Values,
    pub copies: Copies,
    pub meanings: Meanings,
    orders: Orders,
    /// By the fingerprint of the id.
    by_id: HashMap<u64, Slot>,
    pub by_stamp: HashMap<u64, Slot>,
    /// Hashed, since looking for a mistyped name tries a thousand keys.
    by_name: HashMap<Box<str>, Vec<Slot>>,
    by_skill: KeyedSlots,
    by_interface: HashMap<u64, Slots>,
    by_health: [Slots; HealthStatus::VARIANTS.len()],
    tally: Tally,
    counted_sets: CountedSets,
    /// These two go by slot, for walks over many listings that need nothing else of them.
    ties: Vec<u32>,
    skill_counts: Vec<u16>,
}

impl Catalog {
    pub fn count(&self) -> usize {
        self.by_id.len()
    }

    /// One more than the highest slot.
    pub fn capacity(&self) -> usize {
        self.entries.len()
    }

    pub fn find(&self, id: &str) -> Option<Slot> {
        self.by_id.get(&fingerprint(id)).copied()
    }

    pub fn entry(&self, slot: Slot) -> &Arc<Entry> {
        self.entries[slot as usize].as_ref().expect("only live slots are passed around")
    }

    /// Orders equal scores alike on every node, which slots would not.
    pub fn tie(&self, slot: Slot) -> u32 {
        self.ties[slot as usize]
    }

    pub fn named(&self, key: &str) -> impl Iterator<Item = Slot> + use<'_> {
        self.by_name.get(key).into_iter().flatten().copied()
    }

    pub fn with_health(&self, status: HealthStatus) -> &Slots {
        &self.by_health[status as usize]
    }

    pub fn health(&self, slot: Slot) -> HealthStatus {
        let mut statuses = HealthStatus::VARIANTS.iter().copied();
        statuses.find(|&status| self.with_health(status).contains(slot)).unwrap_or_default()
    }

    pub fn set_health(&mut self, slot: Slot, status: HealthStatus) {
        self.by_health.iter_mut().for_each(|slots| slots.remove(slot));
        self.by_health[status as usize].insert(slot);
    }

    /// Adds a listing, in place of any with its id.
    pub fn insert(&mut self, profile: Profile, health: HealthStatus) {
        let is_meaning_kept = |&slot: &Slot| self.entry(slot).passages == profile.entry.passages;
        let kept = self.find(&profile.entry.id).filter(is_meaning_kept);
        let meaning = kept.and_then(|slot| self.meanings.remove(slot));
        self.remove(&profile.entry.id);
        let entry = Arc::new(self.number(profile));
        let slot = self.place(entry.clone(), health);
        self.set_in_orders(slot, true);
        if let Some(meaning) = meaning {
            self.meanings.insert(slot, meaning);
        }
        self.tally.insert(slot, &entry.values);
        if self.tally.is_worn() {
            self.lay_out_tally();
        }
    }

    fn lay_out_tally(&mut self) {
        let rows = self.live.iter().map(|slot| (slot, &*self.entry(slot).values));
        self.tally = Tally::of(rows, self.values.uses(), self.count());
    }

    pub fn remove(&mut self, id: &str) {
        let Some(slot) = self.by_id.remove(&fingerprint(id)) else { return };
        let entry = self.entry(slot).clone();
        self.set_in_orders(slot, false);
        self.set_in_lookups(&entry, slot, false);
        self.by_stamp.remove(&entry.stamp);
        self.meanings.remove(slot);
        let sets = [&mut self.live, &mut self.unwritten].into_iter().chain(&mut self.by_health);
        sets.for_each(|slots| slots.remove(slot));
        self.skill_count -= entry.skill_count();
        self.tally.remove(slot);
        self.entries[slot as usize] = None;
        self.vacant.push(slot);
    }

    /// Gives the profile's terms and values their numbers.
    fn number(&mut self, Profile { entry, terms, values }: Profile) -> Entry {
        let mut postings = Vec::with_capacity(terms.iter().map(|it| it.skills.len().max(1)).sum());
        for weights in terms {
            let (term, in_card) = (self.terms.number(&weights.term), weights.card);
            let skills = if weights.skills.is_empty() { &[(0, 0)] } else { &weights.skills[..] };
            postings.extend(skills.iter().map(|&(unit, in_skill)| Posting {
                term,
                unit,
                in_skill,
                in_card,
            }));
        }
        postings.sort_unstable_by_key(|posting| (posting.term, posting.unit));

        let (mut numbers, mut unit_values) = (Vec::new(), Vec::new());
        for (unit, filter, value) in values {
            let number = self.values.number(filter, &value);
            numbers.push(number);
            unit_values.extend(filter::is_of_skills(filter).then_some((unit, number)));
        }
        numbers.sort_unstable();
        numbers.dedup();
        unit_values.sort_unstable();
        unit_values.dedup();
        let (postings, unit_values) = (postings.into(), unit_values.as_slice().into());
        Entry { postings, values: numbers.as_slice().into(), unit_values, ..entry }
    }

    /// Puts an entry everywhere but in the orders and the tally.
    fn place(&mut self, entry: Arc<Entry>, health: HealthStatus) -> Slot {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            self.ties.push(0);
            self.skill_counts.push(0);
            self.entries.len() as Slot - 1
        });
        self.set_in_lookups(&entry, slot, true);
        self.set_health(slot, health);
        let id = fingerprint(&*entry.id);
        self.by_id.insert(id, slot);
        self.by_stamp.insert(entry.stamp, slot);
        self.live.insert(slot);
        self.unwritten.insert(slot);
        self.skill_count += entry.skill_count();
        self.skill_counts[slot as usize] = entry.skill_count() as u16;
        self.ties[slot as usize] = id as u32;
        self.entries[slot as usize] = Some(entry);
        slot
    }

    fn set_in_lookups(&mut self, entry: &Entry, slot: Slot, is_present: bool) {
        self.revision += 1;
        entry.terms().for_each(|postings| self.terms.count(postings[0].term, is_present));
        entry.values.iter().for_each(|&number| self.values.set(number, slot, is_present));
        self.copies.set(entry, slot, is_present);
        let namesakes = self.by_name.entry(entry.name_key.clone()).or_default();
        if is_present {
            namesakes.push(slot);
        } else {
            namesakes.retain(|&other| other != slot);
            if namesakes.is_empty() {
                self.by_name.remove(&entry.name_key);
            }
        }
        for &key in entry.units[1..].iter().flat_map(|skill| &skill.keys) {
            self.by_skill.set(key, slot, is_present);
        }
        for &key in &entry.interfaces {
            let slots = self.by_interface.entry(key).or_default();
            if is_present {
                slots.insert(slot);
            } else {
                slots.remove(slot);
                if slots.iter().next().is_none() {
                    self.by_interface.remove(&key);
                }
            }
        }
    }
}
