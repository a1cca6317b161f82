//! The one loop that runs every background job.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::timeout;
use tokio_cron_scheduler::{Job, JobScheduler};

use super::Supervisor;
use crate::registry::Result;

/// When a job that has nothing left to do runs again.
pub enum Trigger {
    /// On a cron schedule of so many seconds, which must divide a minute.
    Seconds(u64),
    /// When the watched value changes, and at the latest after the given time.
    Change(watch::Receiver<i64>, Duration),
}

/// Runs jobs, each one step at a time, under a supervisor.
pub struct Scheduler {
    cron: JobScheduler,
    pub(super) supervisor: Supervisor,
}

impl Scheduler {
    /// Starts a scheduler with no job.
    pub async fn start(supervisor: Supervisor) -> anyhow::Result<Self> {
        let cron = JobScheduler::new().await?;
        cron.start().await?;
        Ok(Self { cron, supervisor })
    }

    /// Runs `step` now and at each trigger, and again for as long as it returns true. Triggers that
    /// come meanwhile collapse into one, so runs never overlap. A lasting failure is logged once.
    pub async fn add<Service, Step>(
        &self,
        name: &'static str,
        trigger: Trigger,
        service: &Arc<Service>,
        step: impl Fn(Arc<Service>) -> Step + Send + Sync + 'static,
    ) -> anyhow::Result<()>
    where
        Service: Send + Sync + 'static,
        Step: Future<Output = Result<bool>> + Send,
    {
        let (mut signal, longest_wait) = match trigger {
            Trigger::Change(signal, longest_wait) => (signal, longest_wait),
            // Cron follows the wall clock, and stays silent for as long as that was set back.
            Trigger::Seconds(seconds) => {
                (self.ticks(seconds).await?, Duration::from_secs(seconds + 1))
            }
        };
        let (service, mut is_failing) = (service.clone(), false);
        self.supervisor.spawn(name, async move {
            loop {
                let outcome = step(service.clone()).await;
                match &outcome {
                    Err(error) if !is_failing => {
                        tracing::warn!(job = name, ?error, "a job failed, and will run again");
                    }
                    Ok(_) if is_failing => tracing::info!(job = name, "a job works again"),
                    _ => {}
                }
                is_failing = outcome.is_err();
                if !matches!(outcome, Ok(true))
                    && let Ok(Err(_sender_is_gone)) = timeout(longest_wait, signal.changed()).await
                {
                    return;
                }
            }
        });
        Ok(())
    }

    async fn ticks(&self, seconds: u64) -> anyhow::Result<watch::Receiver<i64>> {
        let (ticks, signal) = watch::channel(0);
        let second = if seconds == 60 { "0".to_owned() } else { format!("*/{seconds}") };
        let tick = move |_, _| ticks.send_modify(|count| *count += 1);
        self.cron.add(Job::new(format!("{second} * * * * *"), tick)?).await?;
        Ok(signal)
    }

    /// Drops every job where it stands, and everything else that its supervisor runs.
    pub async fn stop(mut self) {
        self.supervisor.stop().await;
        if let Err(error) = self.cron.shutdown().await {
            tracing::warn!(%error, "the scheduler did not stop cleanly");
        }
    }
}
