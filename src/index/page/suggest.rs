//! Suggestions while someone types: agents' names, tags and skills' names.

use foldhash::HashSet;

use crate::index::analysis::{highlights, name_key};
use crate::index::corpus::{Admitted, Corpus};
use crate::index::rank::Ranking;
use crate::index::slots::Slot;
use crate::index::top::{TopK, rank};
use crate::model::Visibility;
use crate::model::search::{Filter, Filters, Suggestion, SuggestionKind};

/// How many matching agents are looked through for names that fit.
const AGENTS_READ: usize = 40;
const SKILLS_OF_AN_AGENT: usize = 2;
/// The commonest tags are picked from so many, as large cards can bring millions.
const TAGS_READ: usize = 20_000;

/// An agent, or one of its skills, whose name another search engine found.
#[derive(Clone, Debug)]
pub struct NameMatch {
    pub agent_id: String,
    pub skill_id: Option<String>,
}

/// Picks suggestions from a ranking of what was typed.
pub fn suggestions(ranking: &Ranking, typed: &str, limit: usize) -> Vec<Suggestion> {
    let best = ranking.at_places(0..AGENTS_READ).into_iter();
    let found = best.flat_map(|slot| matching_names(ranking, slot));
    mix(ranking.corpus, ranking.admitted, found, typed, limit)
}

/// Picks suggestions from those of the found names that the caller may see, if there are any.
pub fn checked_suggestions(
    corpus: &Corpus,
    visibility: &Visibility,
    found: &[NameMatch],
    typed: &str,
    limit: usize,
) -> Option<Vec<Suggestion>> {
    let check = |found: &NameMatch| {
        let slot = corpus.find_visible(visibility, &found.agent_id)?;
        let unit = match &found.skill_id {
            Some(id) => corpus.agent(slot).unit_of(id)?,
            None => 0,
        };
        Some(name_of(corpus, slot, unit))
    };
    let mut found = found.iter().filter_map(check).peekable();
    found.peek()?;
    Some(mix(corpus, &corpus.admit(visibility, &Filters::default()), found, typed, limit))
}

/// Gives a share each to the names and the tags that start with what was typed, then takes what was
/// found, and then whatever is left of the first two.
fn mix(
    corpus: &Corpus,
    admitted: &Admitted,
    found: impl Iterator<Item = Suggestion>,
    typed: &str,
    limit: usize,
) -> Vec<Suggestion> {
    let key = name_key(typed);
    let names = corpus.names_starting_with(&key).filter(|&slot| admitted.slots.contains(slot));
    let mut names = names.map(|slot| name_of(corpus, slot, 0));
    let mut tags = tags(corpus, admitted, typed, limit).into_iter();
    let mut first: Vec<Suggestion> = names.by_ref().take(limit.div_ceil(3)).collect();
    first.extend(tags.by_ref().take(limit.div_ceil(4)));
    let all = first.into_iter().chain(found).chain(names.take(AGENTS_READ)).chain(tags);
    let mut seen = HashSet::default();
    all.filter(|it| seen.insert((it.kind, it.text.to_lowercase()))).take(limit).collect()
}

/// Returns the name of an agent, or with a unit above 0 that of its skill.
fn name_of(corpus: &Corpus, slot: Slot, unit: usize) -> Suggestion {
    let agent = corpus.agent(slot);
    let (kind, text) = match unit {
        0 => (SuggestionKind::Agent, agent.summary().card().name),
        _ => (SuggestionKind::Skill, agent.summary().skill(unit).name),
    };
    Suggestion { kind, text, agent_id: Some(agent.listing_id().to_owned()) }
}

/// Returns the commonest tags that start with what was typed.
fn tags(corpus: &Corpus, admitted: &Admitted, typed: &str, limit: usize) -> Vec<Suggestion> {
    let (values, mut top) = (&corpus.values, TopK::of_at_least(1, limit));
    let tags = values.starting_with(Filter::Tag, &Filter::Tag.canonical(typed));
    // A tag that the caller may not see must not take the place of another.
    let is_visible = |&it: &u32| values.members(it).iter().any(|&it| admitted.visible.contains(it));
    for (place, number) in (0u32..).zip(tags.filter(is_visible).take(TAGS_READ)) {
        let members = values.members(number);
        if top.has_room_for(rank(members.len() as u32, !place)) {
            let count = members.iter().filter(|&&slot| admitted.slots.contains(slot)).count();
            top.offer(rank(count as u32, !place), number);
        }
    }
    let texts = top.in_order().into_iter().map(|number| values.value(number).to_owned());
    texts.map(|text| Suggestion { kind: SuggestionKind::Tag, text, agent_id: None }).collect()
}

/// Returns the names of an agent and of its best skills, where they hold a word that was typed.
fn matching_names(ranking: &Ranking, slot: Slot) -> impl Iterator<Item = Suggestion> {
    let skills = ranking.skills(slot).into_iter().take(SKILLS_OF_AN_AGENT).map(|it| it.unit);
    let names = [0].into_iter().chain(skills).map(move |unit| name_of(ranking.corpus, slot, unit));
    names.filter(|name| !highlights(&ranking.plan.terms, &name.text).is_empty())
}
