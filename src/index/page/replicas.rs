//! Replicas: listings of one agent that share one place among the candidates.

use foldhash::HashSet;
use rand::seq::SliceRandom;

use crate::index::rank::Ranking;
use crate::index::slots::Slot;

/// Returns the best matches, the best first, of which no two are replicas of each other. There are
/// at least `count` if so many exist, however many replicas one agent has.
pub fn best_distinct(ranking: &Ranking, count: usize) -> Vec<Slot> {
    let mut wanted = count;
    loop {
        let (mut best, mut seen) = (ranking.at_places(0..wanted), HashSet::default());
        let is_all = best.len() < wanted;
        best.retain(|&slot| seen.insert(ranking.corpus.agent(slot).replica_key));
        if is_all || best.len() >= count {
            return best;
        }
        wanted *= 4;
    }
}

/// Returns an admitted agent and its admitted replicas, those known to work first. The order is
/// otherwise random, which spreads callers among them.
pub fn in_calling_order(ranking: &Ranking, slot: Slot) -> Vec<Slot> {
    let (corpus, agent) = (ranking.corpus, ranking.corpus.agent(slot));
    let replicas = corpus.by_replica.get(agent.replica_key);
    let mut replicas = Vec::from_iter(replicas.filter(|&it| ranking.admitted.slots.contains(it)));
    replicas.shuffle(&mut rand::rng());
    replicas.sort_by_key(|&replica| !corpus.health(replica).is_answering());
    replicas
}
