//! Suggestions while someone types: agents' names, tags and skills' names.

use std::cmp::Reverse;

use super::Result;
use crate::index::Index;
use crate::index::analysis::{highlights, name_key};
use crate::index::catalog::{Catalog, Slot};
use crate::index::rank::{Intent, Ranking};
use crate::model::search::{Filter, Filters, Mode, Suggestion, SuggestionKind};

/// How many matching listings are looked through for names that fit.
const LISTINGS_READ: usize = 40;

impl Index {
    pub async fn suggest(&self, typed: &str, limit: usize) -> Result<Vec<Suggestion>> {
        let key = name_key(typed);
        if key.is_empty() {
            return Ok(Vec::new());
        }
        let plan = self.plan(typed, Intent::Complete, Mode::Keyword).await?;
        let answer = |ranking: &Ranking| {
            let catalog = ranking.catalog;
            let mut names = catalog.names_starting_with(&key).map(|slot| agent(catalog, slot));
            let mut tags = tags(catalog, typed, limit).into_iter();
            // A share for each kind first, then whatever is left of any.
            let mut found: Vec<Suggestion> = names.by_ref().take(limit.div_ceil(3)).collect();
            found.extend(tags.by_ref().take(limit.div_ceil(4)));
            let best = ranking.best(&ranking.matches, LISTINGS_READ).into_iter();
            let rest = best.flat_map(|slot| matching_names(ranking, slot));
            for next in rest.chain(names.take(LISTINGS_READ)).chain(tags) {
                if found.len() >= limit {
                    break;
                }
                found.push(next);
                drop_repeats(&mut found);
            }
            drop_repeats(&mut found);
            found.truncate(limit);
            Ok(found)
        };
        self.rank(&plan, &Filters::default(), |_, _| {}, answer).await
    }
}

fn drop_repeats(suggestions: &mut Vec<Suggestion>) {
    let mut seen = foldhash::HashSet::default();
    suggestions.retain(|it| seen.insert((it.kind, it.text.to_lowercase())));
}

fn agent(catalog: &Catalog, slot: Slot) -> Suggestion {
    let summary = catalog.entry(slot).summary();
    let agent_id = Some(summary.id.to_owned());
    Suggestion { kind: SuggestionKind::Agent, text: summary.name.to_owned(), agent_id }
}

/// The commonest first.
fn tags(catalog: &Catalog, typed: &str, limit: usize) -> Vec<Suggestion> {
    let values = &catalog.values;
    let mut tags = values.starting_with(Filter::Tag, &Filter::Tag.canonical(typed));
    tags.sort_by_key(|&number| Reverse(values.members(number).len()));
    let texts = tags.into_iter().take(limit).map(|number| values.value(number).to_owned());
    texts.map(|text| Suggestion { kind: SuggestionKind::Tag, text, agent_id: None }).collect()
}

/// The names of a listing and of its best skills, where they hold a word that was typed.
fn matching_names(ranking: &Ranking, slot: Slot) -> Vec<Suggestion> {
    let (agent, summary) = (agent(ranking.catalog, slot), ranking.catalog.entry(slot).summary());
    let skills = ranking.skills(slot).into_iter().take(2).map(|skill| Suggestion {
        kind: SuggestionKind::Skill,
        text: summary.skill(skill.unit).name.to_owned(),
        agent_id: agent.agent_id.clone(),
    });
    let mut names: Vec<Suggestion> = [agent.clone()].into_iter().chain(skills).collect();
    names.retain(|name| !highlights(&ranking.plan.terms, &name.text).is_empty());
    names
}
