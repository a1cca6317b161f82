//! Routing a task: the agent, skill and interface to call.

use super::Result;
use crate::index::Index;
use crate::index::catalog::{Admitted, Catalog, Slot, Slots};
use crate::index::rank::{Intent, Ranking};
use crate::model::search::{Candidate, Filter, Filters, Mode, RouteAnswer, RouteRequest};
use crate::model::{AuthKind, HealthStatus, Interface, SignatureStatus};

/// Some of the best turn out to be copies, or to have no one skill that meets every filter.
const SPARE_CANDIDATES: usize = 50;

impl Index {
    pub async fn route(&self, request: &RouteRequest) -> Result<RouteAnswer> {
        let mut filters = request.filters.clone();
        if !filters.values(Filter::Auth).is_empty() {
            filters.add(Filter::Auth, AuthKind::None.as_str()).map_err(anyhow::Error::from)?;
        }
        let plan = self.plan(&request.task, Intent::Search, Mode::Hybrid).await?;
        let answer = |ranking: &Ranking| Ok(candidates(ranking, request.limit, &filters));
        let (mut candidates, is_crowded_out) =
            self.rank(&plan, &filters, keep_callable, answer).await?;
        // Looking at every listing's skills is too slow to do first.
        if is_crowded_out {
            let narrow = |catalog: &Catalog, admitted: &mut Admitted| {
                keep_callable(catalog, admitted);
                let able = admitted.slots.iter().filter(|&it| is_able(catalog, admitted, it));
                admitted.slots = able.collect();
            };
            (candidates, _) = self.rank(&plan, &filters, narrow, answer).await?;
        }
        Ok(RouteAnswer { candidates })
    }
}

/// Also whether some may be missing, because listings with no fitting skill took their places.
fn candidates(ranking: &Ranking, limit: usize, filters: &Filters) -> (Vec<Candidate>, bool) {
    let catalog = ranking.catalog;
    let mut best = ranking.best(&ranking.matches, limit + SPARE_CANDIDATES);
    let ranked = best.len();
    best.retain(|&slot| is_able(catalog, ranking.admitted, slot));
    let had_unable = best.len() < ranked;
    let is_offered = |slot: Slot| ranking.matches.contains(slot) && ranking.is_near(slot);
    best.retain(|&slot| {
        is_offered(slot) && !catalog.copies.originals_of(catalog.entry(slot)).any(is_offered)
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
fn is_able(catalog: &Catalog, admitted: &Admitted, slot: Slot) -> bool {
    catalog.entry(slot).skill_count() == 0
        || catalog.admitted_skills(admitted, slot).next().is_some()
}

fn keep_callable(catalog: &Catalog, admitted: &mut Admitted) {
    let forged = catalog.values.members_of(Filter::Signature, SignatureStatus::Invalid.as_str());
    admitted.slots = std::mem::take(&mut admitted.slots)
        .without(catalog.with_health(HealthStatus::Down))
        .without(catalog.with_health(HealthStatus::Broken))
        .without(&forged.iter().copied().collect::<Slots>());
}

fn candidate(ranking: &Ranking, slot: Slot, top: f32, filters: &Filters) -> Option<Candidate> {
    let summary = ranking.catalog.entry(slot).summary();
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
