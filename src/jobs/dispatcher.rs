//! Takes due work from the database and runs it, so that no slow host or site holds up the rest.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Semaphore;
use url::Url;

use super::Supervisor;
use super::hosts::{Hosts, Turn, Urgency, Wait};
use crate::model::KeyedSemaphore;
use crate::registry::Result;

/// A kind of work that comes due in the database, and makes requests to a host.
pub(super) trait Queue: Send + Sync + 'static {
    type Item: Clone + Send + Sync + 'static;
    /// How many items are taken at a time.
    const BATCH: usize;
    /// How many may be on the network. Each has a socket, and at worst a large document.
    const MOST_RUNNING: usize;
    /// Whether an item queues with all other work for its host and its site.
    const WAITS_FOR_HOST: bool = true;

    /// Takes up to `limit` due items, which no other node then gets.
    fn take_due(&self, limit: usize) -> impl Future<Output = Result<Vec<Self::Item>>> + Send;

    /// Returns the URL whose host the item waits for.
    fn url(item: &Self::Item) -> &Url;

    /// Returns whose work the item is, if one party could otherwise take every place that runs.
    fn party(_item: &Self::Item) -> Option<&str> {
        None
    }

    /// Returns how far the item heeds a pause of that host.
    fn urgency(&self, item: &Self::Item) -> Urgency;

    /// Does the work, and ends the turn as soon as the host is free.
    fn run(&self, item: Self::Item, turn: Turn) -> impl Future<Output = Result<()>> + Send;

    /// Gives the item back, to come due again after the wait.
    fn postpone(&self, item: Self::Item, wait: Wait) -> impl Future<Output = Result<()>> + Send;

    /// Is told that an item could be neither finished nor given back.
    fn lost_item(&self) {}
}

/// For each that runs, so many items may be taken and waiting for their host's turn.
const HELD_PER_RUNNING: usize = 16;
/// One party's items take at most one in so many of the places that run.
const PARTY_SHARE: usize = 4;
/// How long an item that failed for a reason of its own rests, so that it cannot spin.
const REST_AFTER_FAULT: Duration = Duration::from_secs(60);

/// Runs the items of one queue.
pub(super) struct Dispatcher<Q> {
    pub queue: Q,
    hosts: Arc<Hosts>,
    supervisor: Supervisor,
    held: Arc<Semaphore>,
    running: Arc<Semaphore>,
    running_by_party: KeyedSemaphore<String>,
}

impl<Q: Queue> Dispatcher<Q> {
    const MOST_HELD: usize = Q::MOST_RUNNING * HELD_PER_RUNNING;

    /// Makes a dispatcher that shares each host's turns with the others.
    pub fn new(queue: Q, hosts: &Arc<Hosts>, supervisor: &Supervisor) -> Arc<Self> {
        let [held, running] =
            [Self::MOST_HELD, Q::MOST_RUNNING].map(|most| Arc::new(Semaphore::new(most)));
        Arc::new(Self {
            queue,
            hosts: hosts.clone(),
            supervisor: supervisor.clone(),
            held,
            running,
            running_by_party: KeyedSemaphore::new(Q::MOST_RUNNING / PARTY_SHARE),
        })
    }

    /// Takes one batch and starts it. Returns true if more may be due.
    pub async fn dispatch(self: Arc<Self>) -> Result<bool> {
        // Taking only what can start soon leaves the rest to other nodes.
        drop(self.running.acquire_many(Q::BATCH as u32 / 4).await);
        let mut room =
            self.held.clone().acquire_many_owned(Q::BATCH as u32).await.expect("never closed");
        let items = self.queue.take_due(Q::BATCH).await.inspect_err(|_| self.queue.lost_item())?;
        let is_full = items.len() == Q::BATCH;
        for item in items {
            let (dispatcher, place) = (self.clone(), room.split(1));
            self.supervisor.spawn_brief(async move {
                dispatcher.see_through(item).await;
                drop(place);
            });
        }
        Ok(is_full)
    }

    /// Returns whether any item is waiting or running.
    pub fn is_busy(&self) -> bool {
        self.held.available_permits() < Self::MOST_HELD
    }

    /// Runs one item. A panic here may be one card's doing, so it costs only that item its turn.
    async fn see_through(&self, item: Q::Item) {
        let url = Q::url(&item).as_str();
        let is_own_fault = match AssertUnwindSafe(self.run(item.clone())).catch_unwind().await {
            Ok(Ok(())) => return,
            Ok(Err(error)) => {
                tracing::warn!(url, ?error, "background work failed, and will be done again");
                matches!(error, crate::registry::Error::Internal(_))
            }
            Err(_) => {
                tracing::error!(url, "background work panicked, and will be done again");
                true
            }
        };
        if !is_own_fault || self.queue.postpone(item, Wait::busy(REST_AFTER_FAULT)).await.is_err() {
            self.queue.lost_item();
        }
    }

    async fn run(&self, item: Q::Item) -> Result<()> {
        let _share = match Q::party(&item) {
            Some(party) => Some(self.running_by_party.acquire(party.to_owned()).await),
            None => None,
        };
        let turn = match Q::WAITS_FOR_HOST {
            true => {
                self.hosts.turn_for(Q::url(&item), self.queue.urgency(&item), &self.running).await
            }
            false => Ok(self.hosts.turn_apart(&self.running).await),
        };
        match turn {
            Ok(turn) => Box::pin(self.queue.run(item, turn)).await,
            Err(wait) => self.queue.postpone(item, wait).await,
        }
    }
}
