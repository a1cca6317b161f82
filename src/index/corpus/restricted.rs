//! The agents that not everyone may see, by audience.

use foldhash::HashMap;

use super::postings::Postings;
use crate::index::slots::{Slot, Slots};
use crate::model::{Audience, Visibility};

/// The agents of every audience but [`Audience::Everyone`].
#[derive(Default)]
pub struct Restricted {
    pub slots: Slots,
    pub(super) count: usize,
    /// How many of them have each term.
    pub(super) uses: Vec<u32>,
    by_audience: HashMap<Audience, Members>,
}

/// The agents of one audience.
#[derive(Default)]
pub(super) struct Members {
    pub slots: Slots,
    pub(super) count: usize,
    pub(super) uses: HashMap<u32, u32>,
}

impl Restricted {
    pub(super) fn set(
        &mut self,
        audience: &Audience,
        postings: &Postings,
        slot: Slot,
        is_present: bool,
    ) {
        if *audience == Audience::Everyone {
            return;
        }
        let members = self.by_audience.entry(audience.clone()).or_default();
        for (slots, count) in
            [(&mut self.slots, &mut self.count), (&mut members.slots, &mut members.count)]
        {
            if is_present {
                slots.insert(slot)
            } else {
                slots.remove(slot)
            }
            *count = if is_present { *count + 1 } else { *count - 1 };
        }
        for term in postings.terms() {
            self.uses.resize(self.uses.len().max(term as usize + 1), 0);
            for uses in [&mut self.uses[term as usize], members.uses.entry(term).or_default()] {
                *uses = if is_present { *uses + 1 } else { *uses - 1 };
            }
            if members.uses[&term] == 0 {
                members.uses.remove(&term);
            }
        }
        if members.count == 0 {
            self.by_audience.remove(audience);
        }
    }

    /// Returns the agents of each audience that a caller who is no operator belongs to.
    pub(super) fn seen_with(&self, visibility: &Visibility) -> Vec<&Members> {
        let Some(rights) = visibility.rights().filter(|_| self.count > 0) else {
            return Vec::new();
        };
        let audiences =
            rights.teams.keys().cloned().map(Audience::Team).chain([Audience::SignedIn]);
        audiences.filter_map(|audience| self.by_audience.get(&audience)).collect()
    }
}
