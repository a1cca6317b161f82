//! The jobs that nodes share through the database, and their schedule.

use std::sync::Arc;
use std::time::Duration;

use super::Trigger::{Change, Seconds};
use super::dispatcher::{Dispatcher, Queue};
use super::hosts::Hosts;
use super::queues::{DueListings, LEASE};
use super::{Scheduler, kubernetes};
use crate::registry::search::Comparer;
use crate::registry::{Registry, Result};

const COMPARISON_DELAY: Duration = Duration::from_millis(50);
/// Retries, and deliveries that another node made due, are noticed only by asking.
const DELIVERY_POLL: Duration = Duration::from_millis(250);
const SHUTDOWN_TIME: Duration = Duration::from_secs(3);

/// The running crawl of one node.
pub struct Workers {
    listings: Arc<Dispatcher<DueListings>>,
}

impl Workers {
    /// Adds the jobs to a scheduler, which starts them.
    pub async fn start(jobs: &Scheduler, registry: &Registry) -> anyhow::Result<Self> {
        let (maintenance, hosts) =
            (&registry.maintenance, Arc::new(Hosts::new(registry.settings.clone())));
        maintenance.adopt_refresh_interval().await?;
        if let Some(source) = &registry.kubernetes {
            kubernetes::schedule(jobs, source, &hosts).await?;
        }

        let listings =
            dispatch(jobs, "crawl", DueListings::new(registry.crawler.clone()), &hosts).await?;
        dispatch(jobs, "discovery", registry.discovery.clone(), &hosts).await?;
        dispatch(jobs, "sources", registry.sources.clone(), &hosts).await?;
        dispatch(jobs, "proofs", registry.claims.clone(), &hosts).await?;
        let deliveries = Dispatcher::new(registry.deliveries.clone(), &hosts, &jobs.supervisor);
        let on_due = Change(registry.deliveries.on_due(), DELIVERY_POLL);
        jobs.add("deliveries", on_due, &deliveries, Dispatcher::dispatch).await?;

        jobs.add("leases", Seconds(3), &listings, renew_leases).await?;
        jobs.add("hosts", Seconds(5), &hosts, async |it| {
            it.forget_idle();
            Ok(false)
        })
        .await?;
        jobs.add("clock", Seconds(3), maintenance, async |it| {
            it.undo_clock_jumps().await.map(|()| false)
        })
        .await?;
        jobs.add("pin requests", Seconds(3), &registry.pinning, async |it| {
            it.apply_due_requests().await.map(|()| false)
        })
        .await?;
        jobs.add("compare", Seconds(1), &registry.comparer, compare).await?;
        jobs.add("tidy", Seconds(60), maintenance, async |it| it.tidy().await.map(|()| false))
            .await?;
        jobs.add("rejudge", Seconds(60), maintenance, async |it| {
            it.rejudge_after_upgrade().await.map(|()| false)
        })
        .await?;
        Ok(Self { listings })
    }

    /// Gives this node's leases up, so that another node takes them at once.
    pub async fn give_up_leases(self) {
        let given_up = self.listings.queue.extend_leases(Duration::ZERO);
        if !matches!(tokio::time::timeout(SHUTDOWN_TIME, given_up).await, Ok(Ok(()))) {
            tracing::warn!("leases were not given up; they run out by themselves");
        }
    }
}

async fn dispatch<Q: Queue>(
    jobs: &Scheduler,
    name: &'static str,
    queue: Q,
    hosts: &Arc<Hosts>,
) -> anyhow::Result<Arc<Dispatcher<Q>>> {
    let dispatcher = Dispatcher::new(queue, hosts, &jobs.supervisor);
    jobs.add(name, Seconds(1), &dispatcher, Dispatcher::dispatch).await?;
    Ok(dispatcher)
}

async fn renew_leases(listings: Arc<Dispatcher<DueListings>>) -> Result<bool> {
    if listings.is_busy() {
        listings.queue.extend_leases(LEASE).await?;
    }
    Ok(false)
}

/// Waits for the index to move, and a moment more, so that a burst of changes makes one write.
async fn compare(comparer: Arc<Comparer>) -> Result<bool> {
    if !comparer.compare_batch().await? {
        comparer.wait_for_changes().await;
        tokio::time::sleep(COMPARISON_DELAY).await;
    }
    Ok(true)
}
