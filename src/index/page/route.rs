//! Routing a task: the agent, skill and interface to call.

use crate::index::corpus::{Admitted, Corpus};
use crate::index::rank::Ranking;
use crate::index::slots::{Slot, Slots};
use crate::model::search::{Candidate, Filter, Filters};
use crate::model::{HealthStatus, Interface, SignatureStatus};

/// Some of the best turn out to be copies, or to have no one skill that meets every filter.
const SPARE_CANDIDATES: usize = 50;

/// Picks the candidates for a task. It also returns whether some may be missing, because agents with
/// no fitting skill took their places.
pub fn route(ranking: &Ranking, limit: usize, filters: &Filters) -> (Vec<Candidate>, bool) {
    let corpus = ranking.corpus;
    let mut best = ranking.best(&ranking.matches, limit + SPARE_CANDIDATES);
    let ranked = best.len();
    best.retain(|&slot| is_able(corpus, ranking.admitted, slot));
    let had_unable = best.len() < ranked;
    let is_offered = |slot: Slot| ranking.matches.contains(slot) && ranking.is_near(slot);
    best.retain(|&slot| {
        is_offered(slot) && !corpus.copies.originals_of(corpus.agent(slot)).any(is_offered)
    });
    let top = best.first().map_or(0.0, |&slot| ranking.score(slot));
    let found = best.into_iter().filter_map(|slot| candidate(ranking, slot, top, filters));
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

/// Keeps the admitted agents that are not down, broken or invalidly signed.
pub fn callable(corpus: &Corpus, mut admitted: Admitted) -> Admitted {
    let forged = corpus.values.members_of(Filter::Signature, SignatureStatus::Invalid.as_str());
    admitted.slots = std::mem::take(&mut admitted.slots)
        .without(corpus.with_health(HealthStatus::Down))
        .without(corpus.with_health(HealthStatus::Broken))
        .without(&forged.iter().copied().collect::<Slots>());
    admitted
}

fn candidate(ranking: &Ranking, slot: Slot, top: f32, filters: &Filters) -> Option<Candidate> {
    let summary = ranking.corpus.agent(slot).summary();
    let skill = ranking.skills(slot).first().map(|skill| summary.skill(skill.unit));
    Some(Candidate {
        agent_id: summary.id.to_owned(),
        name: summary.name.to_owned(),
        card_url: summary.card_url.to_owned(),
        skill_id: skill.as_ref().map(|skill| skill.id.to_owned()),
        skill_name: skill.map(|skill| skill.name.to_owned()),
        interface: summary.interfaces().find(|interface| suits(interface, filters))?,
        auth: summary.auth.clone(),
        confidence: ranking.confidence(slot, top),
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
