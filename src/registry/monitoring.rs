//! What an operator watches: readiness, the crawl, changes of health and deliveries.

use std::sync::Arc;

use super::kubernetes::{KubernetesSource, KubernetesStatus};
use super::{Deliveries, Result};
use crate::model::{Clock, CrawlLoad, HealthStatus, SubscriptionCounts};
use crate::store::Store;

/// Reports on the state of the node and the crawl. It changes nothing.
pub struct Monitoring {
    pub(super) store: Store,
    pub(super) clock: Clock,
    pub(super) deliveries: Arc<Deliveries>,
    pub(super) kubernetes: Option<Arc<KubernetesSource>>,
}

impl Monitoring {
    /// Fails unless the database answers.
    pub async fn check_ready(&self) -> Result<()> {
        Ok(self.store.last_sequence().await.map(drop)?)
    }

    /// Returns how many changes of health this node has stored, by the new status.
    pub fn health_changes(&self) -> Vec<(HealthStatus, u64)> {
        self.store.health_changes()
    }

    /// Returns how many of this node's attempts at delivery have succeeded, and how many have failed.
    pub fn delivery_attempts(&self) -> [u64; 2] {
        self.deliveries.attempt_counts()
    }

    /// Counts the subscriptions by state, over all nodes.
    pub async fn subscription_counts(&self) -> Result<SubscriptionCounts> {
        Ok(self.store.subscription_counts().await?)
    }

    /// Returns the state of the Kubernetes source, if there is one. It names every team's Services.
    pub fn kubernetes_status(&self) -> Option<KubernetesStatus> {
        self.kubernetes.as_ref().map(|source| source.status())
    }

    /// Measures how far the crawl is behind, over all nodes.
    pub async fn crawl_load(&self) -> Result<CrawlLoad> {
        Ok(self.store.crawl_load(self.clock.now()).await?)
    }
}
