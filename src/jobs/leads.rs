//! Trying discovered URLs, in the same queues for each host as refreshes.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::Supervisor;
use super::hosts::{Hosts, Wait};
use crate::model::DiscoveredUrl;
use crate::registry::{Registry, Result};

const BATCH: usize = 64;
const MOST_HELD: usize = 1024;
const MOST_RUNNING: usize = 128;

pub(super) struct LeadFollower {
    registry: Arc<Registry>,
    hosts: Arc<Hosts>,
    held: Arc<Semaphore>,
    running: Semaphore,
    stop: Supervisor,
}

impl LeadFollower {
    pub fn new(registry: Arc<Registry>, hosts: Arc<Hosts>, stop: Supervisor) -> Self {
        Self {
            registry,
            hosts,
            held: Arc::new(Semaphore::new(MOST_HELD)),
            running: Semaphore::new(MOST_RUNNING),
            stop,
        }
    }

    /// Starts one batch. True if more may be due.
    pub async fn dispatch(self: Arc<Self>) -> Result<bool> {
        let mut room =
            self.held.clone().acquire_many_owned(BATCH as u32).await.expect("never closed");
        let leads = self.registry.take_due_leads(BATCH).await?;
        let is_full = leads.len() == BATCH;
        for lead in leads {
            let (follower, place) = (self.clone(), room.split(1));
            self.stop.spawn_brief(async move {
                if let Err(error) = follower.follow(&lead).await {
                    tracing::warn!(?error, "a discovered URL will be tried again");
                }
                drop(place);
            });
        }
        Ok(is_full)
    }

    async fn follow(&self, lead: &DiscoveredUrl) -> Result<()> {
        let turn = match self.hosts.turn_for(&lead.url, false).await {
            Ok(turn) => turn,
            Err(Wait(delay, _)) => return self.registry.postpone_lead(lead, Some(delay)).await,
        };
        let _running = self.running.acquire().await;
        let turn = turn.begin();
        turn.end(Box::pin(self.registry.follow_lead(lead)).await?);
        Ok(())
    }
}
