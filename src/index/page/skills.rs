//! Pages with one result a skill.

use std::ops::Range;

use super::cursor::{ResultKey, ranked_page, sorted_page};
use super::hit::Hit;
use crate::index::corpus::{Admitted, Corpus, SkillSet};
use crate::index::error::Result;
use crate::index::rank::Ranking;
use crate::index::top::{TopK, rank};
use crate::model::search::{Results, SearchQuery, Sort};

/// Picks a page of the admitted skills, for a query with no text.
pub fn list_skills(
    query: &SearchQuery,
    corpus: &Corpus,
    admitted: &Admitted,
) -> Result<Results<Hit>> {
    let skills = corpus.admitted_skill_set(admitted, &admitted.slots);
    let page = sorted_page(query, corpus, &admitted.slots, |slot| skills.units(slot))?;
    let hit = |(slot, unit)| Hit::new(corpus, slot, vec![unit]);
    Ok(Results {
        results: page.items.into_iter().map(hit).collect(),
        total: skills.count(),
        next_cursor: page.next_cursor,
        facets: query.facets.then(|| corpus.skill_facets(&skills, admitted)),
        terms: Vec::new(),
    })
}

/// Picks a page of the matching skills.
pub fn ranked_skills(query: &SearchQuery, ranking: &Ranking) -> Result<Results<Hit>> {
    let (corpus, matching) = (ranking.corpus, ranking.matching_skills());
    let page = match query.sort {
        Sort::Relevance => ranked_page(query, |places| at_places(ranking, &matching, places)),
        _ => sorted_page(query, corpus, &ranking.matches, |slot| matching.units(slot)),
    }?;
    let hit = |(slot, unit): ResultKey| {
        let mut hit = Hit::new(corpus, slot, vec![unit]);
        hit.relevance = Some(ranking.skill_relevance(slot, unit));
        hit
    };
    Ok(Results {
        results: page.items.into_iter().map(hit).collect(),
        total: matching.count(),
        next_cursor: page.next_cursor,
        facets: query.facets.then(|| corpus.skill_facets(&matching, ranking.admitted)),
        terms: ranking.plan.terms.clone(),
    })
}

/// Returns the matching skills that take some places. No skill scores higher than its agent.
fn at_places(ranking: &Ranking, matching: &SkillSet, places: Range<usize>) -> Vec<ResultKey> {
    let mut top = TopK::new(places.end);
    for slot in ranking.matches.iter() {
        if top.wants(ranking.score(slot).to_bits()) {
            let (score, tie) = (ranking.skill_scores(slot), ranking.corpus.tie(slot));
            for unit in matching.units(slot) {
                top.offer(rank(score(unit).to_bits(), tie), (slot, unit as u16));
            }
        }
    }
    top.in_order_from(places.start).into_iter().map(|(slot, unit)| (slot, unit.into())).collect()
}
