//! Trying discovered URLs, many at once.

use std::sync::Arc;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::registry::{Registry, Result};

const BATCH: usize = 32;
const MOST_RUNNING: usize = 128;

pub(super) struct LeadFollower {
    registry: Arc<Registry>,
    running: Arc<Semaphore>,
    stop: CancellationToken,
}

impl LeadFollower {
    pub fn new(registry: Arc<Registry>, stop: CancellationToken) -> Self {
        Self { registry, running: Arc::new(Semaphore::new(MOST_RUNNING)), stop }
    }

    /// Starts one batch. True if more may be due.
    pub async fn dispatch(self: Arc<Self>) -> Result<bool> {
        let mut room =
            self.running.clone().acquire_many_owned(BATCH as u32).await.expect("never closed");
        let leads = self.registry.take_due_leads(BATCH).await?;
        let is_full = leads.len() == BATCH;
        for lead in leads {
            let (registry, place) = (self.registry.clone(), room.split(1));
            tokio::spawn(self.stop.clone().run_until_cancelled_owned(async move {
                if let Err(error) = registry.follow_lead(lead).await {
                    tracing::warn!(?error, "a discovered URL will be tried again");
                }
                drop(place);
            }));
        }
        Ok(is_full)
    }
}
