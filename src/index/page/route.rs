//! The shortlist for a task: the agents that could be called, each with its interface.

use std::sync::Arc;

use super::replicas::{best_distinct, in_calling_order};
use super::successors::{successors_of, with_successors};
use crate::index::corpus::{Admitted, Corpus, IndexedAgent};
use crate::index::rank::Ranking;
use crate::index::slots::{Slot, Slots};
use crate::model::search::{Alternative, Candidate, Filter, Filters, HealthSummary};
use crate::model::{HealthStatus, Interface, SignatureStatus};

/// Some of the best turn out to be copies, or to have no one skill that meets every filter.
const SPARE_CANDIDATES: usize = 50;
const MAX_ALTERNATIVES: usize = 10;
/// How many of an agent's skills are judged.
const SKILLS_JUDGED: usize = 16;

/// An agent that may fit a task, with what the search found of it.
pub struct Shortlisted {
    pub agent: Arc<IndexedAgent>,
    /// Whom to call. It has no skill, score or confidence yet.
    pub candidate: Candidate,
    /// The units of its likeliest admitted skills with their strength, the best first; or the card's
    /// if it has no skill.
    pub units: Vec<(usize, f32)>,
    pub strength: f32,
    /// Whether the strength rests on meaning as well as words.
    pub has_vectors: bool,
    /// The replica keys of the agents that replace it, the next one first.
    pub successors: Vec<u64>,
    /// The corpus's number for each of the query's terms.
    pub terms: Vec<Option<u32>>,
}

/// Picks the `limit` likeliest agents for a task. It also returns whether some may be missing,
/// because agents with no fitting skill took their places.
pub fn shortlist(ranking: &Ranking, limit: usize, filters: &Filters) -> (Vec<Shortlisted>, bool) {
    let corpus = ranking.corpus;
    let mut best = best_distinct(ranking, limit + SPARE_CANDIDATES);
    let ranked = best.len();
    best.retain(|&slot| is_able(corpus, ranking.admitted, slot));
    let had_unable = best.len() < ranked;
    let is_offered = |slot: Slot| ranking.matches.contains(slot) && ranking.is_near(slot);
    best.retain(|&slot| !corpus.original_of(slot).any(is_offered));
    let can_do_task =
        |slot| ranking.matches.contains(slot) && is_able(corpus, ranking.admitted, slot);
    let best = with_successors(corpus, best, can_do_task);
    let found = best.into_iter().filter_map(|slot| shortlisted(ranking, slot, filters));
    let entries: Vec<Shortlisted> = found.take(limit).collect();
    let is_crowded_out = had_unable && entries.len() < limit;
    (entries, is_crowded_out)
}

/// Whether one skill meets every filter by itself, unless the listing names no skill.
fn is_able(corpus: &Corpus, admitted: &Admitted, slot: Slot) -> bool {
    corpus.agent(slot).skill_count() == 0 || corpus.admitted_skills(admitted, slot).next().is_some()
}

/// Keeps the admitted agents of which one skill meets every filter by itself.
pub fn with_fitting_skill(corpus: &Corpus, mut admitted: Admitted) -> Admitted {
    let skills = corpus.admitted_skill_set(&admitted, &admitted.slots);
    let is_able = |&slot: &Slot| corpus.skill_count(slot) == 0 || skills.has_any_of(slot);
    admitted.slots = admitted.slots.iter().filter(is_able).collect();
    admitted
}

/// Keeps the admitted agents that are not excluded, down, broken or invalidly signed.
pub fn callable(corpus: &Corpus, mut admitted: Admitted, exclude: &[String]) -> Admitted {
    exclude
        .iter()
        .flat_map(|id| corpus.documents_of(id))
        .for_each(|slot| admitted.slots.remove(slot));
    let forged = corpus.values.members_of(Filter::Signature, SignatureStatus::Invalid.as_str());
    admitted.slots = std::mem::take(&mut admitted.slots)
        .without(corpus.with_health(HealthStatus::Down))
        .without(corpus.with_health(HealthStatus::Broken))
        .without(&forged.iter().copied().collect::<Slots>());
    admitted
}

fn shortlisted(ranking: &Ranking, slot: Slot, filters: &Filters) -> Option<Shortlisted> {
    let candidate = candidate(ranking, &in_calling_order(ranking, slot), filters)?;
    let skills = ranking.skills(slot).into_iter().take(SKILLS_JUDGED);
    let mut units: Vec<usize> = skills.map(|skill| skill.unit).collect();
    units.extend(units.is_empty().then_some(0));
    let successors = successors_of(ranking.corpus, slot);
    Some(ranking.with_scores(slot, |scores| Shortlisted {
        agent: ranking.corpus.agent(slot).clone(),
        candidate,
        units: units.into_iter().map(|unit| (unit, scores.of_unit(unit))).collect(),
        strength: scores.strength(),
        has_vectors: scores.has_vectors,
        successors: successors.map(|it| ranking.corpus.agent(it).replica_key).collect(),
        terms: ranking.terms.clone(),
    }))
}

/// Makes the candidate for an agent and its replicas, of which the first is the one to call.
fn candidate(ranking: &Ranking, replicas: &[Slot], filters: &Filters) -> Option<Candidate> {
    let mut callable = replicas.iter().filter_map(|&replica| {
        let summary = ranking.corpus.agent(replica).summary();
        let interface = summary.interfaces().find(|interface| suits(interface, filters))?;
        Some((replica, summary, interface))
    });
    let (first, summary, interface) = callable.next()?;
    let alternatives = callable
        .map(|(_, summary, interface)| Alternative { agent_id: summary.id.to_owned(), interface });
    Some(Candidate {
        agent_id: summary.id.to_owned(),
        name: summary.name.to_owned(),
        version: summary.version.to_owned(),
        card_url: summary.card_url.to_owned(),
        digest: summary.digest.to_owned(),
        interface,
        alternatives: alternatives.take(MAX_ALTERNATIVES).collect(),
        auth: summary.auth.clone(),
        deprecation: summary.deprecation.clone(),
        required_extensions: summary.required_extensions.iter().map(|&uri| uri.into()).collect(),
        verified: summary.is_verified_to_call(),
        standing: summary.standing.clone(),
        placement: summary.placement.clone(),
        health: HealthSummary { status: ranking.corpus.health(first) },
        ..Candidate::default()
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
