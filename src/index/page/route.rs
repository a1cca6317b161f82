//! The shortlist for a task: the agents that could be called, each with its interface.

use std::sync::Arc;

use super::replicas::{best_distinct, in_calling_order};
use super::successors::{successors_of, with_successors};
use crate::index::corpus::{Admitted, Corpus, IndexedAgent};
use crate::index::rank::Ranking;
use crate::index::slots::{Slot, Slots};
use crate::model::search::{
    AgentSummary, Alternative, Candidate, Filter, Filters, HealthSummary, SkillSummary,
};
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
    /// For each of the query's terms, whether its likeliest unit has it, or its card and no skill.
    pub has_terms: Vec<bool>,
    /// What its card says of it.
    pub name: String,
    pub description: String,
}

impl Shortlisted {
    /// Returns the skill that is this unit, unless the unit is the card.
    pub fn skill(&self, unit: usize) -> Option<SkillSummary> {
        (unit > 0).then(|| self.agent.summary().skill(unit))
    }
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
    let (corpus, card) = (ranking.corpus, ranking.corpus.agent(slot).summary().card());
    let (name, description) = (card.name.clone(), card.description.clone());
    let candidate = candidate(ranking, (slot, card), filters)?;
    let skills = ranking.skills(slot).into_iter().take(SKILLS_JUDGED);
    let mut units: Vec<usize> = skills.map(|skill| skill.unit).collect();
    units.extend(units.is_empty().then_some(0));
    let has_term =
        |term: u32| corpus.postings(slot, term).any(|it| [0, units[0]].contains(&it.unit.into()));
    let has_terms = ranking.terms.iter().map(|term| term.is_some_and(has_term)).collect();
    let successors = successors_of(corpus, slot);
    Some(ranking.with_scores(slot, |scores| Shortlisted {
        agent: corpus.agent(slot).clone(),
        candidate,
        units: units.into_iter().map(|unit| (unit, scores.of_unit(unit))).collect(),
        strength: scores.strength(),
        has_vectors: scores.has_vectors,
        successors: successors.map(|it| corpus.agent(it).replica_key).collect(),
        has_terms,
        name,
        description,
    }))
}

/// Makes the candidate for an agent, given with its card. The one to call may be a replica.
fn candidate(
    ranking: &Ranking,
    (slot, card): (Slot, AgentSummary),
    filters: &Filters,
) -> Option<Candidate> {
    let corpus = ranking.corpus;
    let mut callable = in_calling_order(ranking, slot).into_iter().filter_map(|replica| {
        let details = corpus.agent(replica).summary().details();
        let interface = details.interfaces.iter().find(|it| suits(it, filters))?.clone();
        Some((replica, details, interface))
    });
    let (first, details, interface) = callable.next()?;
    let card = if first == slot { card } else { corpus.agent(first).summary().card() };
    let alternatives = callable.map(|(replica, _, interface)| Alternative {
        agent_id: corpus.agent(replica).listing_id().to_owned(),
        interface,
    });
    Some(Candidate {
        agent_id: card.id,
        name: card.name,
        version: card.version,
        card_url: card.card_url,
        digest: details.digest,
        interface,
        alternatives: alternatives.take(MAX_ALTERNATIVES).collect(),
        auth: card.auth,
        deprecation: card.deprecation,
        required_extensions: details.required_extensions,
        verified: details.is_verified_to_call,
        standing: card.standing,
        placement: card.placement,
        health: HealthSummary { status: corpus.health(first) },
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
