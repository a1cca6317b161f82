//! Leasing due listings and running their visits, so that no slow host holds up the rest.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::sync::Semaphore;

use super::Supervisor;
use super::hosts::{Hosts, Wait};
use crate::model::CrawlState;
use crate::registry::{Registry, Result};

/// Renewed every three seconds. A crashed node's listings come due again after this long.
const LEASE: Duration = Duration::from_secs(12);
const BATCH: usize = 256;
/// Leased listings, most of them waiting for their host's turn.
const MOST_HELD: usize = 8192;
/// Visits on the network. Each has a socket, and at worst a card of 1 MiB.
const MOST_RUNNING: usize = 512;

pub(super) struct Crawler {
    registry: Arc<Registry>,
    /// The name on this node's leases.
    node: AtomicU64,
    held: Arc<Semaphore>,
    running: Semaphore,
    hosts: Arc<Hosts>,
    stop: Supervisor,
}

impl Crawler {
    pub fn new(registry: Arc<Registry>, hosts: Arc<Hosts>, stop: Supervisor) -> Self {
        Self {
            hosts,
            registry,
            node: AtomicU64::new(rand::random()),
            held: Arc::new(Semaphore::new(MOST_HELD)),
            running: Semaphore::new(MOST_RUNNING),
            stop,
        }
    }

    /// Leases one batch and starts its visits. True if more may be due.
    pub async fn dispatch(self: Arc<Self>) -> Result<bool> {
        // Leasing only what can start soon leaves the rest to other nodes.
        drop(self.running.acquire_many(BATCH as u32 / 4).await);
        let mut room =
            self.held.clone().acquire_many_owned(BATCH as u32).await.expect("never closed");
        let leased = self
            .registry
            .lease_due(self.node(), LEASE, BATCH)
            .await
            .inspect_err(|_| self.disown_leases())?;
        let is_full = leased.len() == BATCH;
        for watch in leased {
            let (crawler, place) = (self.clone(), room.split(1));
            self.stop.spawn_brief(async move {
                let id = watch.listing_id.clone();
                if let Err(error) = crawler.visit(watch).await {
                    tracing::warn!(id, ?error, "a visit was not stored, and will be made again");
                    crawler.disown_leases();
                }
                drop(place);
            });
        }
        Ok(is_full)
    }

    async fn visit(&self, watch: CrawlState) -> Result<()> {
        // The probe that settles whether an agent is down must not wait.
        let turn =
            match self.hosts.turn_for(&watch.memory.card_url, watch.memory.probe_pending).await {
                Ok(turn) => turn,
                Err(Wait(delay, why)) => {
                    return self
                        .registry
                        .postpone(watch, self.registry.clock().now() + delay, why)
                        .await;
                }
            };
        let running = self.running.acquire().await;
        let turn = turn.begin();
        let (signal, result) = Box::pin(self.registry.visit(watch)).await?;
        turn.end(signal);
        drop(running);
        self.registry.finish_visit(result).await
    }

    pub async fn renew_leases(self: Arc<Self>) -> Result<bool> {
        self.hosts.forget_idle();
        if self.held.available_permits() < MOST_HELD {
            self.registry.extend_leases(self.node(), LEASE).await?;
        }
        Ok(false)
    }

    pub async fn give_up_leases(&self) -> Result<()> {
        self.registry.extend_leases(self.node(), Duration::ZERO).await
    }

    /// After a failed write some lease has no visit behind it. Under a new name it is not renewed.
    fn disown_leases(&self) {
        self.node.store(rand::random(), Ordering::Relaxed);
    }

    fn node(&self) -> u64 {
        self.node.load(Ordering::Relaxed)
    }
}
