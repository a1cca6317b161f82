//! The queue of subscriptions that have events waiting.

use std::sync::Arc;

use url::Url;

use super::dispatcher::Queue;
use super::hosts::{Turn, Urgency, Wait};
use crate::model::LeasedSubscription;
use crate::registry::{Deliveries, Result};

impl Queue for Arc<Deliveries> {
    type Item = LeasedSubscription;
    const BATCH: usize = 256;
    const MOST_RUNNING: usize = 1024;
    /// Many subscribers can share a host, and a slow one must not hold up the others.
    const WAITS_FOR_HOST: bool = false;

    async fn take_due(&self, limit: usize) -> Result<Vec<LeasedSubscription>> {
        Deliveries::take_due(self, limit).await
    }

    fn url(leased: &LeasedSubscription) -> &Url {
        &leased.receiver
    }

    fn party(leased: &LeasedSubscription) -> Option<&str> {
        Some(&leased.party)
    }

    fn urgency(&self, _: &LeasedSubscription) -> Urgency {
        Urgency::NOW
    }

    async fn run(&self, leased: LeasedSubscription, _turn: Turn) -> Result<()> {
        self.deliver(leased).await
    }

    async fn postpone(&self, leased: LeasedSubscription, wait: Wait) -> Result<()> {
        Deliveries::postpone(self, leased, wait.delay).await
    }
}
