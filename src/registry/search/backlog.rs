//! The listings that wait to be indexed, in an order that is fair between sites.
//!
//! This is self-clocked fair queueing. The clock counts bytes, and a listing is due when its site
//! has had time for it and for all of the site's earlier ones. So one site's thousand large cards
//! delay another site's small one by no more than the batch under way.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use crate::store::DOCUMENTS_PER_QUERY;

/// A batch of cards ends before it would pass this size, unless it has only one.
const BYTES_PER_BATCH: usize = 1 << 20;

/// Takes one batch from the front of some cards, each given with its bytes.
pub fn first_batch<T>(cards: impl Iterator<Item = (T, usize)>) -> Vec<T> {
    let (mut batch, mut total) = (Vec::new(), 0);
    for (card, bytes) in cards.take(DOCUMENTS_PER_QUERY) {
        total += bytes;
        if total > BYTES_PER_BATCH && !batch.is_empty() {
            break;
        }
        batch.push(card);
    }
    batch
}

/// When a listing is due, and the sequence number of its oldest change that is not applied.
type Turn = (u64, i64);

struct Waiting {
    site: String,
    bytes: usize,
    /// The sequence number of its newest change.
    sequence: i64,
    turn: Turn,
}

/// A queue of the ids of changed listings. It holds no card.
#[derive(Default)]
pub struct Backlog {
    waiting: HashMap<String, Waiting>,
    turns: BTreeMap<Turn, String>,
    sequences: BTreeSet<i64>,
    /// For each site, how many of its listings wait, and when the last is due.
    sites: HashMap<String, (usize, u64)>,
    clock: u64,
}

impl Backlog {
    /// Queues a change. A listing that is waiting already keeps its turn.
    pub fn push(&mut self, id: String, sequence: i64, site: String, bytes: usize) {
        if let Some(waiting) = self.waiting.get_mut(&id) {
            (waiting.sequence, waiting.bytes) = (sequence, bytes);
            return;
        }
        let (count, due) = self.sites.entry(site.clone()).or_default();
        (*count, *due) = (*count + 1, self.clock.max(*due) + bytes as u64);
        let turn = (*due, sequence);
        self.turns.insert(turn, id.clone());
        self.sequences.insert(sequence);
        self.waiting.insert(id, Waiting { site, bytes, sequence, turn });
    }

    /// Forgets a listing that is no longer listed.
    pub fn cancel(&mut self, id: &str) {
        self.take(id);
    }

    /// Returns the listings to index next, each with its newest change. They stay in the queue
    /// until [`Self::finish`], so a failed batch loses nothing.
    pub fn next_batch(&self) -> Vec<(String, i64)> {
        first_batch(self.turns.values().map(|id| {
            let waiting = &self.waiting[id];
            ((id.clone(), waiting.sequence), waiting.bytes)
        }))
    }

    /// Ends a listing's turn, and returns whether it was still waiting. One that has changed again
    /// since `sequence` gets a new turn.
    pub fn finish(&mut self, id: &str, sequence: i64) -> bool {
        let Some(waiting) = self.take(id) else { return false };
        self.clock = self.clock.max(waiting.turn.0);
        if waiting.sequence != sequence {
            self.push(id.to_owned(), waiting.sequence, waiting.site, waiting.bytes);
        }
        true
    }

    /// Returns the sequence number of the oldest change that waits.
    pub fn oldest(&self) -> Option<i64> {
        self.sequences.first().copied()
    }

    /// Returns how many listings wait.
    pub fn count(&self) -> usize {
        self.waiting.len()
    }

    fn take(&mut self, id: &str) -> Option<Waiting> {
        let waiting = self.waiting.remove(id)?;
        self.turns.remove(&waiting.turn);
        self.sequences.remove(&waiting.turn.1);
        match self.sites.get_mut(&waiting.site) {
            Some((count @ 2.., _)) => *count -= 1,
            _ => _ = self.sites.remove(&waiting.site),
        }
        Some(waiting)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flooded() -> Backlog {
        let mut backlog = Backlog::default();
        (1..=200).for_each(|at| backlog.push(format!("big-{at}"), at, "flood".into(), 1_000_000));
        backlog
    }

    #[test]
    fn batches_are_bounded_by_bytes_and_a_newcomer_is_next() {
        let mut backlog = flooded();
        assert_eq!(backlog.next_batch(), [("big-1".to_owned(), 1)]);
        assert!(backlog.finish("big-1", 1));
        backlog.push("small".into(), 201, "newcomer".into(), 2000);
        assert_eq!(backlog.next_batch(), [("small".to_owned(), 201), ("big-2".to_owned(), 2)]);
        assert!(backlog.finish("small", 201));
        assert_eq!((backlog.oldest(), backlog.count()), (Some(2), 199));
    }

    #[test]
    fn a_change_during_a_batch_is_not_lost() {
        let mut backlog = flooded();
        backlog.cancel("big-1");
        assert!(!backlog.finish("big-1", 1), "what was read before a removal must not be indexed");
        backlog.push("big-2".into(), 201, "flood".into(), 10);
        assert!(backlog.finish("big-2", 2));
        (3..=200).for_each(|at| assert!(backlog.finish(&format!("big-{at}"), at)));
        assert_eq!(backlog.next_batch(), [("big-2".to_owned(), 201)]);
    }
}
