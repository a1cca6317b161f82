//! The part of the corpus that a caller sees.

use std::borrow::Cow;

use super::dictionary::Dictionary;
use super::restricted::Members;
use super::tables::Corpus;
use crate::index::hash::fingerprint;
use crate::index::slots::{Slot, Slots};
use crate::model::Visibility;
use crate::model::search::{Filter, listing_id_of};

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
        for slot in self.superseded_for(visibility) {
            visible.to_mut().remove(slot);
        }
        for label in visibility.rights().iter().flat_map(|rights| rights.labels.texts()) {
            let numbers = self.numbers(Filter::Label, &Filter::Label.canonical(&label));
            visible = Cow::Owned(self.having_any(&numbers).and(&visible));
        }
        visible
    }

    /// Returns the agents whose extended documents the caller sees in their place.
    fn superseded_for(&self, visibility: &Visibility) -> impl Iterator<Item = Slot> {
        let teams = visibility.rights().into_iter().flat_map(|rights| rights.teams.keys());
        let teams = Vec::from_iter(teams.map(|team| Some(fingerprint(team.as_str()))));
        let is_operator = *visibility == Visibility::Everything;
        let slots = (is_operator || !teams.is_empty()).then(|| self.superseded.iter());
        let is_seen = move |slot: &Slot| is_operator || teams.contains(&self.agent(*slot).team);
        slots.into_iter().flatten().filter(is_seen)
    }

    /// Returns the slot of the agent with this id, if the caller may see it.
    pub fn find_visible(&self, visibility: &Visibility, id: &str) -> Option<Slot> {
        self.find(id).filter(|&slot| {
            listing_id_of(id) == id && visibility.sees(&self.agent(slot).summary().card().placement)
        })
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
