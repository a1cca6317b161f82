//! The schedule and the workers. Cron only wakes workers; due times and leases are in the database.

mod crawl;
mod hosts;
mod leads;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio_cron_scheduler::{Job, JobScheduler};
use tokio_util::sync::CancellationToken;

use crate::registry::{Registry, Result};

const EVERY_SECOND: &str = "* * * * * *";
const EVERY_MINUTE: &str = "0 * * * * *";
const GOODBYE_TIME: Duration = Duration::from_secs(3);

/// The running workers of one node.
pub struct Jobs {
    scheduler: JobScheduler,
    workers: JoinSet<()>,
    crawler: Arc<crawl::Crawler>,
    stop: CancellationToken,
}

impl Jobs {
    pub async fn start(registry: Arc<Registry>) -> anyhow::Result<Self> {
        registry.adopt_refresh_interval().await?;
        let stop = CancellationToken::new();
        let hosts = Arc::new(hosts::Hosts::new(registry.settings().clone()));
        let crawler = Arc::new(crawl::Crawler::new(registry.clone(), hosts.clone(), stop.clone()));
        let leads = Arc::new(leads::LeadFollower::new(registry.clone(), hosts, stop.clone()));
        let mut jobs = Self {
            scheduler: JobScheduler::new().await?,
            workers: JoinSet::new(),
            crawler: crawler.clone(),
            stop,
        };

        jobs.add("crawl", EVERY_SECOND, &crawler, crawl::Crawler::dispatch).await?;
        jobs.add("leases", "*/3 * * * * *", &crawler, crawl::Crawler::renew_leases).await?;
        jobs.add("leads", EVERY_SECOND, &leads, leads::LeadFollower::dispatch).await?;
        jobs.add("sources", EVERY_SECOND, &registry, |registry| async move {
            registry.crawl_due_source().await
        })
        .await?;
        jobs.add("proofs", EVERY_SECOND, &registry, |registry| async move {
            registry.recheck_owners().await
        })
        .await?;
        jobs.add("tidy", EVERY_MINUTE, &registry, |registry| async move {
            registry.tidy().await.map(|()| false)
        })
        .await?;
        jobs.add("rederive", EVERY_MINUTE, &registry, |registry| async move {
            registry.rederive().await.map(|()| false)
        })
        .await?;
        jobs.scheduler.start().await?;
        Ok(jobs)
    }

    /// Runs `step` at the start and at each tick, and again for as long as it says there is more.
    /// Ticks that come meanwhile collapse into one, so runs never overlap.
    async fn add<State, Step>(
        &mut self,
        name: &'static str,
        schedule: &str,
        state: &Arc<State>,
        step: impl Fn(Arc<State>) -> Step + Send + Sync + 'static,
    ) -> anyhow::Result<()>
    where
        State: Send + Sync + 'static,
        Step: Future<Output = Result<bool>> + Send,
    {
        let (state, tick) = (state.clone(), Arc::new(Notify::new()));
        let ticker = tick.clone();
        self.scheduler.add(Job::new(schedule, move |_, _| ticker.notify_one())?).await?;
        self.workers.spawn(async move {
            loop {
                match step(state.clone()).await {
                    Ok(true) => continue,
                    Ok(false) => {}
                    Err(error) => {
                        tracing::warn!(job = name, ?error, "a job failed, and will run again")
                    }
                }
                tick.notified().await;
            }
        });
        Ok(())
    }

    /// Drops unfinished visits and gives their leases up, so that another node takes them at once.
    pub async fn stop(mut self) {
        self.stop.cancel();
        self.workers.shutdown().await;
        if let Err(error) = self.scheduler.shutdown().await {
            tracing::warn!(%error, "the scheduler did not stop cleanly");
        }
        if !matches!(
            tokio::time::timeout(GOODBYE_TIME, self.crawler.give_up_leases()).await,
            Ok(Ok(()))
        ) {
            tracing::warn!("leases were not given up; they run out by themselves");
        }
    }
}
