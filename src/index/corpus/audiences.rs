//! The agents that not everyone may see, by audience, and the part of the corpus that a caller sees.

use std::borrow::Cow;

use foldhash::HashMap;

use super::agent::IndexedAgent;
use super::dictionary::Dictionary;
use super::tables::Corpus;
use crate::index::slots::{Slot, Slots};
use crate::model::search::Filter;
use crate::model::{Audience, Visibility};

/// The agents of every audience but [`Audience::Everyone`].
#[derive(Default)]
pub struct Restricted {
    pub slots: Slots,
    count: usize,
    /// How many of them have each term.
    uses: Vec<u32>,
    by_audience: HashMap<Audience, Members>,
}

/// The agents of one audience.
#[derive(Default)]
struct Members {
    slots: Slots,
    count: usize,
    uses: HashMap<u32, u32>,
}

impl Restricted {
    pub(super) fn set(&mut self, agent: &IndexedAgent, slot: Slot, is_present: bool) {
        if agent.audience == Audience::Everyone {
            return;
        }
        let members = self.by_audience.entry(agent.audience.clone()).or_default();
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
        for term in agent.terms().map(|postings| postings[0].term) {
            self.uses.resize(self.uses.len().max(term as usize + 1), 0);
            for uses in [&mut self.uses[term as usize], members.uses.entry(term).or_default()] {
                *uses = if is_present { *uses + 1 } else { *uses - 1 };
            }
            if members.uses[&term] == 0 {
                members.uses.remove(&term);
            }
        }
        if members.count == 0 {
            self.by_audience.remove(&agent.audience);
        }
    }

    /// Returns the agents of each audience that a caller who is no operator belongs to.
    fn seen_with(&self, visibility: &Visibility) -> Vec<&Members> {
        let Some(rights) = visibility.rights().filter(|_| self.count > 0) else {
            return Vec::new();
        };
        let audiences =
            rights.teams.keys().cloned().map(Audience::Team).chain([Audience::SignedIn]);
        audiences.filter_map(|audience| self.by_audience.get(&audience)).collect()
    }
}

/// The terms of the agents whose audience a caller is in. A query is read with it, so that a hidden
/// agent's words change no correction, completion or weight. Labels do not narrow it.
pub struct Vocabulary<'a> {
    /// How many agents it is drawn from.
    pub agents: usize,
    terms: &'a Dictionary,
    restricted_uses: &'a [u32],
    seen: Vec<&'a Members>,
}

impl Vocabulary<'_> {
    /// Returns how many of its agents have a numbered term.
    pub fn uses(&self, term: u32) -> u32 {
        let all = self.terms.uses()[term as usize];
        match self.restricted_uses.get(term as usize) {
            None | Some(0) => all,
            Some(restricted) => {
                all - restricted + self.seen.iter().filter_map(|it| it.uses.get(&term)).sum::<u32>()
            }
        }
    }

    /// Returns how many of its agents have a term.
    pub fn uses_of(&self, term: &str) -> u32 {
        self.terms.find(term).map_or(0, |number| self.uses(number))
    }

    /// Returns its terms that start with a prefix, in alphabetical order, each with its uses.
    pub fn starting_with(&self, prefix: &str) -> impl Iterator<Item = (&str, u32)> {
        let counted =
            self.terms.starting_with(prefix).map(|(term, number)| (term, self.uses(number)));
        counted.filter(|&(_, uses)| uses > 0)
    }
}

impl Corpus {
    /// Returns the agents that a caller may see. Every read on a caller's behalf starts here. It is
    /// [`Visibility::sees`] for all agents at once.
    pub fn visible(&self, visibility: &Visibility) -> Cow<'_, Slots> {
        let mut visible = Cow::Borrowed(&self.live);
        if *visibility != Visibility::Everything && self.restricted.count > 0 {
            let open = self.live.clone().without(&self.restricted.slots);
            let seen = self.restricted.seen_with(visibility).into_iter();
            visible = Cow::Owned(seen.fold(open, |all, members| all.or(&members.slots)));
        }
        for label in visibility.rights().iter().flat_map(|rights| rights.labels.texts()) {
            let numbers = self.numbers(Filter::Label, &Filter::Label.canonical(&label));
            visible = Cow::Owned(self.having_any(&numbers).and(&visible));
        }
        visible
    }

    /// Returns the slot of the agent with this id, if the caller may see it.
    pub fn find_visible(&self, visibility: &Visibility, id: &str) -> Option<Slot> {
        self.find(id).filter(|&slot| visibility.sees(&self.agent(slot).summary().placement))
    }

    /// Returns the terms by which a caller's query is read.
    pub fn vocabulary(&self, visibility: &Visibility) -> Vocabulary<'_> {
        let (terms, restricted) = (&self.terms, &self.restricted);
        if *visibility == Visibility::Everything {
            return Vocabulary {
                agents: self.count(),
                terms,
                restricted_uses: &[],
                seen: Vec::new(),
            };
        }
        let seen = restricted.seen_with(visibility);
        let agents =
            self.count() - restricted.count + seen.iter().map(|it| it.count).sum::<usize>();
        Vocabulary { agents, terms, restricted_uses: &restricted.uses, seen }
    }
}
