//! Searching and listing with one result a skill.

use foldhash::HashMap;

use super::Result;
use super::cursor::{Item, Page, ranked_page, sorted_page};
use crate::index::Index;
use crate::index::catalog::{Catalog, Slot};
use crate::index::rank::{Intent, Ranking};
use crate::model::search::{Results, SearchQuery, SkillResult, Sort};

impl Index {
    pub async fn skills(&self, query: &SearchQuery) -> Result<Results<SkillResult>> {
        if query.q.trim().is_empty() {
            return list(query, &self.state.read().catalog);
        }
        let plan = self.plan(&query.q, Intent::Search, query.mode).await?;
        self.rank(&plan, &query.filters, |_, _| {}, |ranking| search(query, ranking)).await
    }
}

fn list(query: &SearchQuery, catalog: &Catalog) -> Result<Results<SkillResult>> {
    let admitted = catalog.admit(&query.filters);
    let units = |slot| catalog.admitted_skills(&admitted, slot);
    let page = sorted_page(query, catalog, &admitted.slots, units)?;
    let items = || admitted.slots.iter().flat_map(|slot| units(slot).map(move |unit| (slot, unit)));
    Ok(Results {
        total: if query.filters.is_empty() { catalog.skill_count } else { items().count() },
        facets: query.facets.then(|| catalog.skill_facets(&items().collect::<Vec<_>>())),
        ..show(catalog, page, |_, result| result)
    })
}

fn search(query: &SearchQuery, ranking: &Ranking) -> Result<Results<SkillResult>> {
    let catalog = ranking.catalog;
    let scored: Vec<(Item, f32)> =
        ranking.matches.iter().flat_map(|it| matching(ranking, it)).collect();
    let page = if query.sort == Sort::Relevance {
        ranked_page(query, |count| {
            let mut best = scored.clone();
            let key =
                |&((slot, unit), score): &(Item, f32)| (!score.to_bits(), catalog.tie(slot), unit);
            if count < best.len() {
                best.select_nth_unstable_by_key(count, key);
                best.truncate(count);
            }
            best.sort_unstable_by_key(key);
            best.into_iter().map(|(item, _)| item).collect()
        })
    } else {
        sorted_page(query, catalog, &ranking.matches, |slot| {
            let mut units: Vec<usize> =
                matching(ranking, slot).map(|((_, unit), _)| unit).collect();
            units.sort_unstable();
            units
        })
    }?;
    let slots: foldhash::HashSet<Slot> = page.items.iter().map(|item| item.0).collect();
    let scores: HashMap<Item, f32> =
        slots.into_iter().flat_map(|it| matching(ranking, it)).collect();
    let with_score = |item: Item, result| SkillResult {
        score: Some(Ranking::shown(scores[&item])),
        weak: Some(ranking.is_weak_skill(item.0, item.1)),
        ..result
    };
    let items = || scored.iter().map(|&(item, _)| item).collect::<Vec<_>>();
    Ok(Results {
        total: scored.len(),
        facets: query.facets.then(|| catalog.skill_facets(&items())),
        terms: ranking.plan.terms.clone(),
        ..show(catalog, page, with_score)
    })
}

/// A listing's matching skills, or all of them if it matches only by its card.
fn matching(ranking: &Ranking, slot: Slot) -> impl Iterator<Item = (Item, f32)> {
    let mut skills = ranking.skills(slot);
    // The skill that has the words may be one that the filters shut out.
    let has_words = ranking.with_fit(slot, |fit| fit.has_words[1..].contains(&true));
    if has_words || skills.iter().any(|skill| skill.matches) {
        skills.retain(|skill| skill.matches);
    }
    let score = ranking.score(slot);
    skills.into_iter().map(move |skill| ((slot, skill.unit), score * skill.share))
}

fn show(
    catalog: &Catalog,
    page: Page,
    finish: impl Fn(Item, SkillResult) -> SkillResult,
) -> Results<SkillResult> {
    let results = page.items.into_iter().map(|(slot, unit)| {
        let summary = catalog.entry(slot).summary();
        let result = SkillResult {
            skill: summary.skills[unit - 1].summary(),
            agent_id: summary.id.to_owned(),
            agent: summary.agent(catalog.health(slot)),
            ..SkillResult::default()
        };
        finish((slot, unit), result)
    });
    Results { results: results.collect(), next_cursor: page.next_cursor, ..Results::default() }
}
