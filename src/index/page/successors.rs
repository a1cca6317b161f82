//! Successors: an agent that replaces a deprecated one is shortlisted with it.

use foldhash::HashSet;

use crate::index::corpus::Corpus;
use crate::index::slots::Slot;

/// How far a chain of successors is followed.
const LONGEST_CHAIN: usize = 8;

/// Returns the agents that replace one, the next one first. A chain ends where it comes back.
pub fn successors_of(corpus: &Corpus, slot: Slot) -> impl Iterator<Item = Slot> {
    let successor = |slot: &Slot| corpus.find(corpus.agent(*slot).successor.as_deref()?);
    let chain = std::iter::successors(successor(&slot), successor).take(LONGEST_CHAIN);
    let own = corpus.agent(slot).listing_id();
    let ids = chain.map(|later| corpus.agent(later).listing_id());
    ids.take_while(move |&later| later != own).flat_map(|id| corpus.documents_of(id))
}

/// Puts before each deprecated agent those of its successors that can do the task, the latest first.
/// A successor counts even if it is taken for a copy.
pub fn with_successors(
    corpus: &Corpus,
    best: Vec<Slot>,
    can_do_task: impl Fn(Slot) -> bool,
) -> Vec<Slot> {
    let (mut placed, mut ordered) = (HashSet::default(), Vec::new());
    for slot in best {
        let able = Vec::from_iter(successors_of(corpus, slot).filter(|&later| can_do_task(later)));
        let all = able.into_iter().rev().chain([slot]);
        ordered.extend(all.filter(|&slot| placed.insert(corpus.agent(slot).replica_key)));
    }
    ordered
}
