//! The jobs that nodes share through the database.

use std::sync::Arc;
use std::time::Duration;

use super::{Scheduler, Trigger::Seconds, crawl, hosts, leads};
use crate::registry::Registry;

const GOODBYE_TIME: Duration = Duration::from_secs(3);

/// The running workers of one node.
pub struct Workers {
    crawler: Arc<crawl::Crawler>,
}

impl Workers {
    pub async fn start(jobs: &Scheduler, registry: Arc<Registry>) -> anyhow::Result<Self> {
        registry.adopt_refresh_interval().await?;
        let stop = jobs.supervisor.clone();
        let hosts = Arc::new(hosts::Hosts::new(registry.settings().clone()));
        let crawler = Arc::new(crawl::Crawler::new(registry.clone(), hosts.clone(), stop.clone()));
        let leads = Arc::new(leads::LeadFollower::new(registry.clone(), hosts, stop));
        jobs.add("crawl", Seconds(1), &crawler, crawl::Crawler::dispatch).await?;
        jobs.add("leases", Seconds(3), &crawler, crawl::Crawler::renew_leases).await?;
        jobs.add("leads", Seconds(1), &leads, leads::LeadFollower::dispatch).await?;
        jobs.add("sources", Seconds(1), &registry, async |it| it.crawl_due_source().await).await?;
        jobs.add("proofs", Seconds(1), &registry, async |it| it.recheck_owners().await).await?;
        jobs.add("tidy", Seconds(60), &registry, async |it| it.tidy().await.map(|()| false))
            .await?;
        jobs.add("rederive", Seconds(60), &registry, async |it| {
            it.rederive().await.map(|()| false)
        })
        .await?;
        Ok(Self { crawler })
    }

    /// Gives this node's leases up, so that another node takes them at once.
    pub async fn give_up_leases(self) {
        let given_up = tokio::time::timeout(GOODBYE_TIME, self.crawler.give_up_leases()).await;
        if !matches!(given_up, Ok(Ok(()))) {
            tracing::warn!("leases were not given up; they run out by themselves");
        }
    }
}
