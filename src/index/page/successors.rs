//! Successors: an agent that replaces a deprecated one comes before it among the candidates.

use foldhash::HashSet;

use super::replicas::in_calling_order;
use crate::index::rank::Ranking;
use crate::index::slots::Slot;

/// How far a chain of successors is followed.
const LONGEST_CHAIN: usize = 8;

/// Puts before each deprecated agent those of its successors that can do the task, the latest first.
/// Each place is a match with its replicas. A successor counts even if it is taken for a copy.
pub fn with_successors_first(
    ranking: &Ranking,
    places: Vec<(Slot, Vec<Slot>)>,
    can_do_task: impl Fn(Slot) -> bool,
) -> Vec<(Slot, Vec<Slot>)> {
    let (corpus, mut placed, mut ordered) = (ranking.corpus, HashSet::default(), Vec::new());
    let successor = |slot: &Slot| corpus.find(corpus.agent(*slot).successor.as_deref()?);
    for (slot, replicas) in places {
        let chain = std::iter::successors(successor(&slot), successor).take(LONGEST_CHAIN);
        let able: Vec<Slot> = chain.filter(|&later| can_do_task(later)).collect();
        let later = able.into_iter().rev().map(|later| (later, in_calling_order(ranking, later)));
        let all = later.chain([(slot, replicas)]);
        ordered.extend(all.filter(|(slot, _)| placed.insert(corpus.agent(*slot).replica_key)));
    }
    ordered
}
