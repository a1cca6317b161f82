//! Searching and listing agents, and finding those like one.

use super::Result;
use super::cursor::{Page, ranked_page, sorted_page};
use crate::index::Index;
use crate::index::catalog::{Admitted, Catalog, Slot, Slots};
use crate::index::rank::{Intent, Plan, Ranking};
use crate::model::search::{AgentResult, Filters, Results, SearchQuery, Sort};

const MATCHED_SKILLS: usize = 3;
/// A skill is named as matching if it scores this share of the listing's best.
const MATCHED_SHARE: f32 = 0.6;

impl Index {
    pub async fn agents(&self, query: &SearchQuery) -> Result<Results<AgentResult>> {
        if query.q.trim().is_empty() {
            let catalog = &self.state.read().catalog;
            let matches = catalog.admit(&query.filters).slots;
            let page = sorted_page(query, catalog, &matches, |_| [0])?;
            return Ok(results(query, catalog, &matches, page, |slot| AgentResult {
                agent: catalog.entry(slot).summary().agent(catalog.health(slot)),
                ..AgentResult::default()
            }));
        }
        let plan = self.plan(&query.q, Intent::Search, query.mode).await?;
        let answer = |ranking: &Ranking| {
            let (catalog, matches) = (ranking.catalog, &ranking.matches);
            let best = |count| ranking.best(matches, count).into_iter().map(|it| (it, 0)).collect();
            let page = match query.sort {
                Sort::Relevance => ranked_page(query, best),
                _ => sorted_page(query, catalog, matches, |_| [0]),
            };
            let results = results(query, catalog, matches, page?, |slot| ranked(ranking, slot));
            Ok(Results { terms: plan.terms.clone(), ..results })
        };
        self.rank(&plan, &query.filters, |_, _| {}, answer).await
    }

    /// A stretch of the listed ids, the oldest first.
    pub fn ids(&self, offset: usize, limit: usize) -> Vec<String> {
        let catalog = &self.state.read().catalog;
        let slots = catalog.sorted(Sort::Oldest, None).skip(offset).take(limit);
        slots.map(|slot| catalog.entry(slot).id.to_string()).collect()
    }

    /// Nothing if no listed agent has this id.
    pub async fn similar(&self, id: &str, limit: usize) -> Result<Option<Vec<AgentResult>>> {
        let plan = {
            let catalog = &self.state.read().catalog;
            catalog.find(id).map(|slot| Plan::like(slot, catalog))
        };
        let Some(plan) = plan else { return Ok(None) };
        let others = |catalog: &Catalog, admitted: &mut Admitted| {
            catalog.find(id).into_iter().for_each(|slot| admitted.slots.remove(slot));
        };
        let answer = |ranking: &Ranking| {
            let best = ranking.best(&ranking.matches, limit).into_iter();
            Ok(Some(best.map(|slot| ranked(ranking, slot)).collect()))
        };
        self.rank(&plan, &Filters::default(), others, answer).await
    }
}

fn results(
    query: &SearchQuery,
    catalog: &Catalog,
    matches: &Slots,
    page: Page,
    show: impl Fn(Slot) -> AgentResult,
) -> Results<AgentResult> {
    Results {
        results: page.items.into_iter().map(|(slot, _)| show(slot)).collect(),
        total: matches.count(),
        next_cursor: page.next_cursor,
        facets: query.facets.then(|| catalog.agent_facets(matches)),
        terms: Vec::new(),
    }
}

fn ranked(ranking: &Ranking, slot: Slot) -> AgentResult {
    let summary = ranking.catalog.entry(slot).summary();
    let skills = ranking.matched_skills(slot).into_iter();
    let skills = skills.enumerate().take_while(|(at, it)| *at == 0 || it.share >= MATCHED_SHARE);
    let skills = skills.map(|(_, skill)| summary.skill(skill.unit).summary());
    AgentResult {
        agent: summary.agent(ranking.catalog.health(slot)),
        score: Some(Ranking::shown(ranking.score(slot))),
        weak: Some(ranking.is_weak(slot)),
        matched_skills: Some(skills.take(MATCHED_SKILLS).collect()),
    }
}
