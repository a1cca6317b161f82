//! Searching and listing with one result a skill.

use foldhash::HashMap;

use super::Result;
use super::cursor::{Item, Page, ranked_page, sorted_page};
use crate::index::Index;
use crate::index::catalog::{Catalog, Slot};
use crate::index::rank::{Intent, Ranking};
use crate::index::top::{Top, rank};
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
        total: catalog.count_admitted_skills(&admitted),
        facets: query.facets.then(|| catalog.skill_facets(&items().collect::<Vec<_>>())),
        ..show(catalog, page, |_, result| result)
    })
}

fn search(query: &SearchQuery, ranking: &Ranking) -> Result<Results<SkillResult>> {
    let catalog = ranking.catalog;
    let items = ranking.matching_skills();
    let of = |slot: Slot| {
        let from = &items[items.partition_point(|item| item.0 < slot)..];
        from.iter().take_while(move |item| item.0 == slot).map(|item| item.1)
    };
    let mut scores = HashMap::default();
    let mut score_skills = |slot: Slot| {
        let shares = ranking.skills(slot).into_iter();
        scores.extend(shares.map(|it| ((slot, it.unit), ranking.score(slot) * it.share)));
    };
    let page = match query.sort {
        Sort::Relevance => ranked_page(query, |count| best(ranking, of, count)),
        _ => sorted_page(query, catalog, &ranking.matches, of),
    }?;
    page.items.chunk_by(|a, b| a.0 == b.0).for_each(|skills| score_skills(skills[0].0));
    let with_score = |item: Item, result| SkillResult {
        score: Some(Ranking::shown(scores[&item])),
        weak: Some(ranking.is_weak_skill(item.0, item.1)),
        ..result
    };
    Ok(Results {
        total: items.len(),
        facets: query.facets.then(|| catalog.skill_facets(&items)),
        terms: ranking.plan.terms.clone(),
        ..show(catalog, page, with_score)
    })
}

/// The best of the skills that `matching` gives for each listing. No skill scores higher than its
/// listing, so listings that cannot reach the top are never scored skill by skill.
fn best<Units: Iterator<Item = usize>>(
    ranking: &Ranking,
    matching: impl Fn(Slot) -> Units,
    count: usize,
) -> Vec<Item> {
    let mut top = Top::new(count);
    let mut offer_skills = |slot: Slot| {
        let (score, tie) = (ranking.score(slot), ranking.catalog.tie(slot));
        if top.has_room_for(rank(score.to_bits(), tie)) {
            let units: Vec<usize> = matching(slot).collect();
            let skills = ranking.skills(slot).into_iter();
            for skill in skills.filter(|skill| units.binary_search(&skill.unit).is_ok()) {
                top.offer(rank((score * skill.share).to_bits(), tie), (slot, skill.unit));
            }
        }
    };
    // The likeliest go first, which shuts most of the others out.
    let likeliest = ranking.best(&ranking.matches, count.saturating_mul(2));
    let others = ranking.matches.clone().without(&likeliest.iter().copied().collect());
    likeliest.into_iter().chain(others.iter()).for_each(&mut offer_skills);
    top.in_order()
}

fn show(
    catalog: &Catalog,
    page: Page,
    finish: impl Fn(Item, SkillResult) -> SkillResult,
) -> Results<SkillResult> {
    let results = page.items.into_iter().map(|(slot, unit)| {
        let summary = catalog.entry(slot).summary();
        let result = SkillResult {
            skill: summary.skill(unit).summary(),
            agent_id: summary.id.to_owned(),
            agent: summary.agent(catalog.health(slot)),
            ..SkillResult::default()
        };
        finish((slot, unit), result)
    });
    Results { results: results.collect(), next_cursor: page.next_cursor, ..Results::default() }
}
