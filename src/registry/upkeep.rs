//! Work that no request asks for: readiness, tidying, and deriving again after an upgrade.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Error, Registry, Result};

const REJUDGED_AT_ONCE: usize = 32;

impl Registry {
    /// Whether the database answers.
    pub async fn check_ready(&self) -> Result<()> {
        Ok(self.store.last_sequence().await.map(drop)?)
    }

    /// Forgets idle rate limits, ended sessions and old leads.
    pub async fn tidy(&self) -> Result<()> {
        let now = self.clock.now();
        self.limits.forget_idle();
        self.console.forget_idle();
        self.store.forget_sessions(now).await?;
        Ok(self.store.forget_leads(now - self.settings.longest_back_off()).await?)
    }

    /// Brings due times forward if the refresh interval is shorter than at the last start.
    pub async fn adopt_refresh_interval(&self) -> Result<()> {
        const SETTING: &str = "refresh-interval-ms";
        let interval = self.settings.refresh_interval;
        let before =
            self.store.setting(SETTING).await?.and_then(|millis| millis.parse::<u128>().ok());
        if before.is_some_and(|before| before > interval.as_millis()) {
            self.store.cap_due_times(self.clock.now() + interval).await?;
        }
        Ok(self.store.put_setting(SETTING, &interval.as_millis().to_string()).await?)
    }

    /// Judges all stored bytes again if another release judged them, or approval was switched off.
    pub async fn rederive(&self) -> Result<()> {
        const SETTING: &str = "derived-by";
        let rules =
            format!("{} approval={}", env!("CARGO_PKG_VERSION"), self.settings.require_approval);
        if self.store.setting_or_insert(SETTING, &rules).await? == rules {
            return Ok(());
        }
        tracing::info!("judging the stored cards again");
        let mut after = String::new();
        loop {
            let ids = self.store.ids_after(&after, 1000).await?;
            let Some(last) = ids.last().cloned() else { break };
            let rejudged = stream::iter(ids).map(|id| async move { self.rederive_one(&id).await });
            rejudged.buffer_unordered(REJUDGED_AT_ONCE).try_collect::<()>().await?;
            after = last;
        }
        Ok(self.store.put_setting(SETTING, &rules).await?)
    }

    async fn rederive_one(&self, id: &str) -> Result<()> {
        let edited = self.edit(id, |mut draft| {
            draft.makes_history = false;
            self.rejudge(draft)
        });
        match edited.await {
            Err(Error::NotFound) => Ok(()),
            outcome => outcome,
        }
    }
}
