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
    let results = results(query, corpus, (matches, ranking.admitted), page?, |slot| {
        ranked_hit(ranking, slot)
    });
    Ok(Results { terms: ranking.plan.terms.clone(), ..results })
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
