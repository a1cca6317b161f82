//! The agents in each order that needs no query, so that any page of a list is a short walk.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use serde::{Deserialize, Serialize};

use super::agent::IndexedAgent;
use crate::index::slots::{Slot, Slots};
use crate::model::cut;
use crate::model::search::Sort;

/// The orders kept; `oldest` is `newest` backwards.
const KEPT: [Sort; 3] = [Sort::Newest, Sort::Updated, Sort::Name];

/// So much of a name decides its place, which keeps a cursor short.
const NAME_BYTES: usize = 200;

/// A position in an order. It stays valid when its agent changes or leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SortKey<'a> {
    age: i64,
    name: &'a str,
    /// Among namesakes, originals come first.
    is_copy: bool,
    pub id: &'a str,
}

impl<'a> SortKey<'a> {
    /// Returns the key that comes before every name that starts with `name`.
    pub fn before_name(name: &'a str) -> Self {
        Self { age: 0, name, is_copy: false, id: "" }
    }

    /// Returns an agent's key in one order.
    pub fn of(agent: &'a IndexedAgent, sort: Sort) -> Self {
        let (age, name) = match sort {
            Sort::Name => (0, cut(&agent.name_key, NAME_BYTES)),
            Sort::Updated => (-agent.updated_at, ""),
            _ => (-agent.created_at, ""),
        };
        Self { age, name, is_copy: agent.copy_of.or(agent.namesake_of).is_some(), id: &agent.id }
    }
}

/// The agent in each slot, unless the slot is vacant.
pub type AgentTable = [Option<Arc<IndexedAgent>>];

fn key_of(agents: &AgentTable, slot: Slot, sort: Sort) -> Option<SortKey<'_>> {
    agents[slot as usize].as_ref().map(|agent| SortKey::of(agent, sort))
}

/// The occupied slots in each of the kept orders.
#[derive(Default)]
pub struct Orders {
    orders: [Vec<Slot>; KEPT.len()],
    /// How many names have each hash. Looking for a mistyped name tries a thousand keys, and this
    /// spares nearly all of them a search.
    name_hashes: HashMap<u32, u32>,
}

fn hash_of_name(key: &str) -> u32 {
    FixedState::default().hash_one(key) as u32
}

impl Orders {
    /// Sorts the slots.
    pub fn of(agents: &AgentTable, slots: &Slots) -> Self {
        let orders = KEPT.map(|sort| {
            let mut slots: Vec<Slot> = slots.iter().collect();
            slots.sort_by_cached_key(|&slot| key_of(agents, slot, sort));
            slots
        });
        let mut orders = Self { orders, ..Self::default() };
        agents.iter().flatten().for_each(|agent| orders.count_name(agent, true));
        orders
    }

    fn count_name(&mut self, agent: &IndexedAgent, is_present: bool) {
        let hash = hash_of_name(&agent.name_key);
        match self.name_hashes.entry(hash).or_default() {
            count if is_present => *count += 1,
            count @ 2.. => *count -= 1,
            _ => _ = self.name_hashes.remove(&hash),
        }
    }

    /// Returns the slots of the agents with this name key.
    pub fn named(&self, agents: &AgentTable, key: &str) -> Vec<Slot> {
        if !self.name_hashes.contains_key(&hash_of_name(key)) {
            return Vec::new();
        }
        let (order, start) = (self.order(Sort::Name), Some(cut(key, NAME_BYTES)));
        let name = |&slot: &Slot| key_of(agents, slot, Sort::Name).map(|it| it.name);
        let from = &order[order.partition_point(|slot| name(slot) < start)..];
        let alike = from.iter().take_while(|slot| name(slot) == start).copied();
        alike
            .filter(|&it| agents[it as usize].as_ref().is_some_and(|it| &*it.name_key == key))
            .collect()
    }

    fn order(&self, sort: Sort) -> &[Slot] {
        &self.orders[KEPT.iter().position(|kept| *kept == sort).unwrap_or(0)]
    }

    /// Adds or removes a slot, which must hold its agent meanwhile.
    pub fn set(&mut self, agents: &AgentTable, slot: Slot, is_present: bool) {
        agents[slot as usize].iter().for_each(|agent| self.count_name(agent, is_present));
        for (order, sort) in self.orders.iter_mut().zip(KEPT) {
            let key = key_of(agents, slot, sort);
            let at = order.partition_point(|&other| key_of(agents, other, sort) < key);
            if is_present {
                order.insert(at, slot);
            } else {
                order.remove(at);
            }
        }
    }

    /// Returns the slots in order, starting with the one at `from` if it is still there.
    pub fn walk(
        &self,
        agents: &AgentTable,
        sort: Sort,
        from: Option<SortKey>,
    ) -> Box<dyn Iterator<Item = Slot> + '_> {
        let (order, key) = (self.order(sort), |&slot: &Slot| key_of(agents, slot, sort));
        if sort == Sort::Oldest {
            let end = order.partition_point(|slot| from.is_none() || key(slot) <= from);
            Box::new(order[..end].iter().rev().copied())
        } else {
            Box::new(order[order.partition_point(|slot| key(slot) < from)..].iter().copied())
        }
    }

    /// Returns the slots created, or with [`Sort::Updated`] changed, after a time in milliseconds.
    pub fn after(&self, agents: &AgentTable, sort: Sort, millis: i64) -> &[Slot] {
        let order = self.order(sort);
        let is_after = |&slot: &Slot| key_of(agents, slot, sort).is_some_and(|it| it.age < -millis);
        &order[..order.partition_point(is_after)]
    }
}
