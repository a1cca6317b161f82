//! Routing a task: the agent, skill and interface to call.

use super::replicas::{best_distinct, in_calling_order};
use super::successors::with_successors_first;
use crate::index::corpus::{Admitted, Corpus};
use crate::index::rank::Ranking;
use crate::index::slots::{Slot, Slots};
use crate::model::search::{Alternative, Candidate, Filter, Filters, HealthSummary};
use crate::model::{HealthStatus, Interface, SignatureStatus};

/// Some of the best turn out to be copies, or to have no one skill that meets every filter.
const SPARE_CANDIDATES: usize = 50;
const MAX_ALTERNATIVES: usize = 10;
/// What an unchecked agent's score counts for, so that an equally good one that works comes first.
const UNCHECKED_SHARE: f32 = 0.95;

/// Picks the candidates for a task. It also returns whether some may be missing, because agents with
/// no fitting skill took their places.
pub fn route(ranking: &Ranking, limit: usize, filters: &Filters) -> (Vec<Candidate>, bool) {
    let corpus = ranking.corpus;
    let mut best = best_distinct(ranking, limit + SPARE_CANDIDATES);
    let ranked = best.len();
    best.retain(|&slot| is_able(corpus, ranking.admitted, slot));
    let had_unable = best.len() < ranked;
    let is_offered = |slot: Slot| ranking.matches.contains(slot) && ranking.is_near(slot);
    best.retain(|&slot| is_offered(slot) && !corpus.original_of(slot).is_some_and(is_offered));
    let top = best.first().map_or(0.0, |&slot| ranking.score(slot));
    let mut places: Vec<(Slot, Vec<Slot>)> =
        best.into_iter().map(|slot| (slot, in_calling_order(ranking, slot))).collect();
    let merit = |(slot, replicas): &(Slot, Vec<Slot>)| {
        let works = replicas.first().is_some_and(|&first| corpus.health(first).is_answering());
        ranking.score(*slot) * if works { 1.0 } else { UNCHECKED_SHARE }
    };
    places.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    let can_do_task = |slot| is_offered(slot) && is_able(corpus, ranking.admitted, slot);
    let places = with_successors_first(ranking, places, can_do_task);
    let found =
        places.iter().filter_map(|(slot, all)| candidate(ranking, *slot, all, top, filters));
    let mut candidates: Vec<Candidate> = found.take(limit).collect();
    // The order is the ranking's, so no candidate may claim more than the one before it.
    for at in 1..candidates.len() {
        candidates[at].confidence = candidates[at].confidence.min(candidates[at - 1].confidence);
    }
    let is_crowded_out = had_unable && candidates.len() < limit;
    (candidates, is_crowded_out)
}

/// Whether one skill meets every filter by itself, unless the listing names no skill.
fn is_able(corpus: &Corpus, admitted: &Admitted, slot: Slot) -> bool {
    corpus.agent(slot).skill_count() == 0 || corpus.admitted_skills(admitted, slot).next().is_some()
}

/// Keeps the admitted agents of which one skill meets every filter by itself.
pub fn with_fitting_skill(corpus: &Corpus, mut admitted: Admitted) -> Admitted {
    admitted.slots = admitted.slots.iter().filter(|&it| is_able(corpus, &admitted, it)).collect();
    admitted
}

/// Keeps the admitted agents that are not excluded, down, broken or invalidly signed.
pub fn callable(corpus: &Corpus, mut admitted: Admitted, exclude: &[String]) -> Admitted {
    exclude.iter().filter_map(|id| corpus.find(id)).for_each(|slot| admitted.slots.remove(slot));
    let forged = corpus.values.members_of(Filter::Signature, SignatureStatus::Invalid.as_str());
    admitted.slots = std::mem::take(&mut admitted.slots)
        .without(corpus.with_health(HealthStatus::Down))
        .without(corpus.with_health(HealthStatus::Broken))
        .without(&forged.iter().copied().collect::<Slots>());
    admitted
}

/// Makes the candidate for the match in `slot`. The first of `replicas` is the one to call.
fn candidate(
    ranking: &Ranking,
    slot: Slot,
    replicas: &[Slot],
    top: f32,
    filters: &Filters,
) -> Option<Candidate> {
    let mut callable = replicas.iter().filter_map(|&replica| {
        let summary = ranking.corpus.agent(replica).summary();
        let interface = summary.interfaces().find(|interface| suits(interface, filters))?;
        Some((replica, summary, interface))
    });
    let (first, summary, interface) = callable.next()?;
    let alternatives = callable
        .map(|(_, summary, interface)| Alternative { agent_id: summary.id.to_owned(), interface });
    let skill = ranking.skills(slot).first().map(|skill| summary.skill(skill.unit));
    Some(Candidate {
        agent_id: summary.id.to_owned(),
        name: summary.name.to_owned(),
        version: summary.version.to_owned(),
        card_url: summary.card_url.to_owned(),
        digest: summary.digest.to_owned(),
        skill_id: skill.as_ref().map(|skill| skill.id.to_owned()),
        skill_name: skill.map(|skill| skill.name.to_owned()),
        interface,
        alternatives: alternatives.take(MAX_ALTERNATIVES).collect(),
        auth: summary.auth.clone(),
        deprecation: summary.deprecation.clone(),
        required_extensions: summary.required_extensions.iter().map(|&uri| uri.into()).collect(),
        verified: summary.is_verified_to_call(),
        standing: summary.standing.clone(),
        health: HealthSummary { status: ranking.corpus.health(first) },
        confidence: ranking.confidence(slot, top),
        card: None,
    })
}

fn suits(interface: &Interface, filters: &Filters) -> bool {
    let holds = |filter: Filter, value: &str| {
        let wanted = filters.values(filter);
        wanted.is_empty() || wanted.contains(&filter.canonical(value))
    };
    holds(Filter::Binding, &interface.protocol_binding)
        && holds(Filter::Protocol, &interface.protocol_version)
}
