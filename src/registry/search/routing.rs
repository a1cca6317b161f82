//! Answering a task: the index's shortlists, judged and then picked from.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashMap;
use futures_util::future::try_join_all;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use super::router::Router;
use crate::index::{Index, Judged, Shortlist, StoredVectors, VectorKind};
use crate::model::Visibility;
use crate::model::search::{Candidate, DecidedBy, RouteAnswer, RouteRequest, RouteStep};
use crate::registry::Result;
use crate::store::Store;

/// How much of the reranker's vectors is kept in memory, and about how much one agent has.
const CACHED_BYTES: u64 = 16 << 20;
const USUAL_BYTES: u64 = 8 << 10;
/// From this confidence on, the best agent for one step is a candidate for the whole task too.
const LEAST_STEP_CONFIDENCE: f32 = 0.5;

#[derive(Clone)]
struct VectorBytes;

impl Weighter<u64, Arc<StoredVectors>> for VectorBytes {
    fn weight(&self, _: &u64, vectors: &Arc<StoredVectors>) -> u64 {
        vectors.bytes() as u64
    }
}

/// What routing needs beyond a search.
pub(super) struct Routing {
    store: Store,
    index: Arc<Index>,
    /// The reranker's vectors by the digest of their passages, so an entry is never out of date.
    vectors: Cache<u64, Arc<StoredVectors>, VectorBytes>,
    router: Option<Router>,
    is_router_failing: AtomicBool,
}

impl Routing {
    /// Makes the service, with or without the operator's language model.
    pub fn new(store: Store, index: Arc<Index>, router: Option<Router>) -> Self {
        let agents = (CACHED_BYTES / USUAL_BYTES) as usize;
        let vectors = Cache::with_weighter(agents, CACHED_BYTES, VectorBytes);
        Self { store, index, vectors, router, is_router_failing: AtomicBool::new(false) }
    }

    /// Returns the candidates for a task and for each of its steps, without their cards.
    pub async fn answer(
        &self,
        visibility: &Visibility,
        request: &RouteRequest,
    ) -> Result<RouteAnswer> {
        let mut lists = Vec::new();
        for shortlist in self.index.shortlists(visibility, request).await? {
            let vectors = self.reranker_vectors(&shortlist).await?;
            lists.push((shortlist.text.clone(), self.index.judge(shortlist, &vectors).await?));
        }
        let (decided_by, router_error) = self.let_router_pick(&mut lists).await;

        let offered = |(text, judged): (String, Vec<Judged>)| {
            let offered = judged.into_iter().filter(|it| it.is_fitting || request.include_weak);
            let candidates = offered.take(request.limit).map(|it| it.candidate).collect();
            RouteStep { text, candidates: with_falling_confidence(candidates) }
        };
        let mut steps: Vec<RouteStep> = lists.into_iter().map(offered).collect();
        let mut candidates = steps[0].candidates.clone();
        if steps.len() > 1 {
            steps.remove(0);
            // A match for one step of a task that nobody can do is most often chance.
            let is_doable =
                !candidates.is_empty() || steps.iter().all(|it| !it.candidates.is_empty());
            if is_doable && decided_by == DecidedBy::BuiltIn {
                candidates = with_best_of_steps(candidates, &steps, request.limit);
            }
        }
        Ok(RouteAnswer { candidates, steps, decided_by, router_error })
    }

    /// Returns the vectors that exist for a shortlist, by their digest.
    async fn reranker_vectors(
        &self,
        shortlist: &Shortlist,
    ) -> Result<HashMap<u64, Arc<StoredVectors>>> {
        let (mut found, mut missing) = (HashMap::default(), Vec::new());
        for (id, digest) in shortlist.wanted_vectors() {
            match self.vectors.get(&digest) {
                Some(vectors) => _ = found.insert(digest, vectors),
                None => missing.push(id.to_owned()),
            }
        }
        for (_, bytes, _) in self.store.reranker_vectors(&missing).await? {
            let vectors = Arc::new(StoredVectors::decode(bytes, VectorKind::Reranker));
            let digest = vectors.digest();
            if shortlist.wanted_vectors().any(|(_, wanted)| wanted == digest) {
                self.vectors.insert(digest, vectors.clone());
                found.insert(digest, vectors);
            }
        }
        Ok(found)
    }

    /// Puts the router's pick first in each list, or offers nothing where it picks none. If any
    /// pick fails, all lists stay as they are.
    async fn let_router_pick(
        &self,
        lists: &mut [(String, Vec<Judged>)],
    ) -> (DecidedBy, Option<String>) {
        let has_choices = lists.iter().any(|(_, judged)| !judged.is_empty());
        let Some(router) = self.router.as_ref().filter(|_| has_choices) else {
            return (DecidedBy::BuiltIn, None);
        };
        let picks = try_join_all(lists.iter().map(|(text, it)| router.pick(text, it))).await;
        let was_failing = self.is_router_failing.swap(picks.is_err(), Ordering::Relaxed);
        let picks = match picks {
            Ok(picks) => picks,
            Err(error) => {
                if !was_failing {
                    tracing::warn!(?error, "routes get the built-in answer until the router works");
                }
                return (DecidedBy::BuiltIn, Some(error.to_string()));
            }
        };
        for ((_, judged), pick) in lists.iter_mut().zip(picks) {
            if let Some(at) = pick {
                judged[..=at].rotate_right(1);
                judged[0].is_fitting = true;
            } else {
                judged.iter_mut().for_each(|it| it.is_fitting = false);
            }
        }
        (DecidedBy::Router, None)
    }
}

/// A task of several steps is not much like any one agent, so each step's best joins its candidates.
fn with_best_of_steps(
    mut candidates: Vec<Candidate>,
    steps: &[RouteStep],
    limit: usize,
) -> Vec<Candidate> {
    let mut place = candidates.len().min(1);
    let best = steps.iter().filter_map(|step| step.candidates.first());
    for best in best.filter(|it| it.confidence >= LEAST_STEP_CONFIDENCE) {
        let is_same = |it: &Candidate| {
            it.agent_id == best.agent_id
                || it.alternatives.iter().any(|other| other.agent_id == best.agent_id)
        };
        if !candidates[..place].iter().any(is_same) {
            candidates.retain(|it| !is_same(it));
            candidates.insert(place, best.clone());
            place += 1;
        }
    }
    candidates.truncate(limit);
    with_falling_confidence(candidates)
}

/// No candidate may claim more than the one before it.
fn with_falling_confidence(mut candidates: Vec<Candidate>) -> Vec<Candidate> {
    for at in 1..candidates.len() {
        candidates[at].confidence = candidates[at].confidence.min(candidates[at - 1].confidence);
    }
    candidates
}
