//! Pages with one result a skill.

use super::cursor::{ResultKey, ranked_page, sorted_page};
use super::hit::Hit;
use crate::index::corpus::{Admitted, Corpus};
use crate::index::error::Result;
use crate::index::rank::Ranking;
use crate::index::slots::Slot;
use crate::index::top::{TopK, rank};
use crate::model::search::{Results, SearchQuery, Sort};

/// Picks a page of the admitted skills, for a query with no text.
pub fn list_skills(
    query: &SearchQuery,
    corpus: &Corpus,
    admitted: &Admitted,
) -> Result<Results<Hit>> {
    let units = |slot| corpus.admitted_skills(admitted, slot);
    let page = sorted_page(query, corpus, &admitted.slots, units)?;
    let all = || admitted.slots.iter().flat_map(|slot| units(slot).map(move |unit| (slot, unit)));
    let counted: Option<Vec<ResultKey>> = query.facets.then(|| all().collect());
    let hit = |(slot, unit)| Hit::new(corpus, slot, vec![unit]);
    Ok(Results {
        results: page.items.into_iter().map(hit).collect(),
        total: counted.as_ref().map_or_else(|| corpus.count_admitted_skills(admitted), Vec::len),
        next_cursor: page.next_cursor,
        facets: counted.map(|skills| corpus.skill_facets(&skills, admitted)),
        terms: Vec::new(),
    })
}

/// Picks a page of the matching skills.
pub fn ranked_skills(query: &SearchQuery, ranking: &Ranking) -> Result<Results<Hit>> {
    let (corpus, matching) = (ranking.corpus, ranking.matching_skills());
    let of = |slot: Slot| {
        let from = &matching[matching.partition_point(|item| item.0 < slot)..];
        from.iter().take_while(move |item| item.0 == slot).map(|item| item.1)
    };
    let page = match query.sort {
        Sort::Relevance => ranked_page(query, |count| best(ranking, of, count)),
        _ => sorted_page(query, corpus, &ranking.matches, of),
    }?;
    let hit = |(slot, unit): ResultKey| {
        let mut hit = Hit::new(corpus, slot, vec![unit]);
        hit.relevance = Some(ranking.skill_relevance(slot, unit));
        hit
    };
    Ok(Results {
        results: page.items.into_iter().map(hit).collect(),
        total: matching.len(),
        next_cursor: page.next_cursor,
        facets: query.facets.then(|| corpus.skill_facets(&matching, ranking.admitted)),
        terms: ranking.plan.terms.clone(),
    })
}

/// Returns the best of the skills that `matching` gives for each agent. No skill scores higher than
/// its agent, so agents that cannot reach the top are never scored skill by skill.
fn best<Units: Iterator<Item = usize>>(
    ranking: &Ranking,
    matching: impl Fn(Slot) -> Units,
    count: usize,
) -> Vec<ResultKey> {
    let mut top = TopK::new(count);
    let mut offer_skills = |slot: Slot| {
        let (score, tie) = (ranking.score(slot), ranking.corpus.tie(slot));
        if top.has_room_for(rank(score.to_bits(), tie)) {
            for skill in ranking.shares(slot, matching(slot)) {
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
