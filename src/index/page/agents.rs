//! Pages with one result an agent.

use super::cursor::{ResultPage, ranked_page, sorted_page};
use super::hit::Hit;
use crate::index::corpus::{Admitted, Corpus};
use crate::index::error::Result;
use crate::index::rank::Ranking;
use crate::index::slots::{Slot, Slots};
use crate::model::search::{Results, SearchQuery, Sort};

const MATCHED_SKILLS: usize = 3;
/// A skill is named as matching if it scores this share of the agent's best.
const MATCHED_SHARE: f32 = 0.6;
/// Close matches are looked for among so many of the best, since each takes a scoring in full.
const MOST_CLOSE: usize = 1000;

/// Picks a page of the admitted agents, for a query with no text.
pub fn list_agents(
    query: &SearchQuery,
    corpus: &Corpus,
    admitted: &Admitted,
) -> Result<Results<Hit>> {
    let page = sorted_page(query, corpus, &admitted.slots, |_| [0])?;
    Ok(results(query, corpus, (&admitted.slots, admitted), page, |slot| {
        Hit::new(corpus, slot, Vec::new())
    }))
}

/// Picks a page of the matching agents.
pub fn ranked_agents(query: &SearchQuery, ranking: &Ranking) -> Result<Results<Hit>> {
    let (corpus, matches) = (ranking.corpus, &ranking.matches);
    let best = |places| ranking.at_places(places).into_iter().map(|it| (it, 0)).collect();
    let page = match query.sort {
        Sort::Relevance => ranked_page(query, best),
        _ => sorted_page(query, corpus, matches, |_| [0]),
    };
    Ok(ranked_results(query, ranking, matches, page?))
}

/// Picks a page in a fixed order of the agents that match closely, or of all if none does. It also
/// counts all that match.
pub fn close_agents(query: &SearchQuery, ranking: &Ranking) -> Result<(Results<Hit>, usize)> {
    let best = ranking.at_places(0..MOST_CLOSE).into_iter();
    let close: Slots = best.filter(|&slot| !ranking.is_weak(slot)).collect();
    let shown = if close.count() > 0 { &close } else { &ranking.matches };
    let page = sorted_page(query, ranking.corpus, shown, |_| [0])?;
    Ok((ranked_results(query, ranking, shown, page), ranking.matches.count()))
}

fn ranked_results(
    query: &SearchQuery,
    ranking: &Ranking,
    matches: &Slots,
    page: ResultPage,
) -> Results<Hit> {
    let hit = |slot| ranked_hit(ranking, slot);
    let results = results(query, ranking.corpus, (matches, ranking.admitted), page, hit);
    Results { terms: ranking.plan.terms.clone(), ..results }
}

/// Picks the best few of the matching agents.
pub fn best_agents(ranking: &Ranking, limit: usize) -> Vec<Hit> {
    ranking.at_places(0..limit).into_iter().map(|it| ranked_hit(ranking, it)).collect()
}

fn results(
    query: &SearchQuery,
    corpus: &Corpus,
    (matches, admitted): (&Slots, &Admitted),
    page: ResultPage,
    hit: impl Fn(Slot) -> Hit,
) -> Results<Hit> {
    Results {
        results: page.items.into_iter().map(|(slot, _)| hit(slot)).collect(),
        total: matches.count(),
        next_cursor: page.next_cursor,
        facets: query.facets.then(|| corpus.agent_facets(matches, admitted)),
        terms: Vec::new(),
    }
}

fn ranked_hit(ranking: &Ranking, slot: Slot) -> Hit {
    let skills = ranking.matched_skills(slot).into_iter();
    let skills = skills.enumerate().take_while(|(at, it)| *at == 0 || it.share >= MATCHED_SHARE);
    let units = skills.map(|(_, skill)| skill.unit).take(MATCHED_SKILLS).collect();
    let mut hit = Hit::new(ranking.corpus, slot, units);
    hit.relevance = Some((Ranking::shown(ranking.score(slot)), ranking.is_weak(slot)));
    hit
}
