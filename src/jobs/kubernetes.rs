//! The jobs of the Kubernetes source.

use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::Scheduler;
use super::Trigger::{Change, Seconds};
use super::dispatcher::{Dispatcher, Queue};
use super::hosts::{Hosts, Turn, Urgency, Wait};
use crate::registry::Result;
use crate::registry::kubernetes::{KubernetesSource, WantedListing};

/// How soon a listing that someone has changed by hand matches its Service again.
const RECONCILE_INTERVAL: Duration = Duration::from_secs(10);

/// Adds the jobs that watch the Services, list them, and correct their listings.
pub(super) async fn schedule(
    jobs: &Scheduler,
    source: &Arc<KubernetesSource>,
    hosts: &Arc<Hosts>,
) -> anyhow::Result<()> {
    // This lets the crawl reach the listed Services, even if the API server does not answer.
    source.reconcile().await?;
    for watch in source.watches() {
        jobs.add("watch Services", Seconds(3), watch, async |it| it.follow().await.map(|()| false))
            .await?;
    }
    let due = Dispatcher::new(source.clone(), hosts, &jobs.supervisor);
    let on_change = Change(source.on_change(), Duration::from_secs(1));
    jobs.add("list Services", on_change, &due, Dispatcher::dispatch).await?;
    let on_change = Change(source.on_change(), RECONCILE_INTERVAL);
    jobs.add("reconcile Services", on_change, source, async |it| {
        it.reconcile().await.map(|()| false)
    })
    .await
}

impl Queue for Arc<KubernetesSource> {
    type Item = WantedListing;
    const BATCH: usize = 16;
    const MOST_RUNNING: usize = 64;
    /// A host's queue would pause for a pod that is not ready, long after it is.
    const WAITS_FOR_HOST: bool = false;

    async fn take_due(&self, limit: usize) -> Result<Vec<WantedListing>> {
        Ok(KubernetesSource::take_due(self, limit))
    }

    fn url(wanted: &WantedListing) -> &Url {
        wanted.url()
    }

    fn party(wanted: &WantedListing) -> Option<&str> {
        Some(wanted.team.as_str())
    }

    fn urgency(&self, _: &WantedListing) -> Urgency {
        Urgency::NOW
    }

    async fn run(&self, wanted: WantedListing, _turn: Turn) -> Result<()> {
        self.list(&wanted).await;
        Ok(())
    }

    async fn postpone(&self, wanted: WantedListing, _: Wait) -> Result<()> {
        self.finish(&wanted, Err("The attempt was cut short. The log has the cause.".to_owned()));
        Ok(())
    }
}
