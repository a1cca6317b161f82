//! Work that no request asks for: tidying, mending the schedule, and judging again after an upgrade.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::discovery::URL_LEASE;
use super::edit::Editor;
use super::moderation::hide_as_blocked;
use super::{Error, Result, Settings};
use crate::model::{Actor, Clock, host_of};
use crate::store::Store;

/// Each can hold several copies of a card of 1 MiB.
const REJUDGED_AT_ONCE: usize = 8;
/// Holds the release and the approval setting under which the stored cards were last judged.
const JUDGED_BY: &str = "judged-by";

/// Keeps the database in order.
pub struct Maintenance {
    store: Store,
    clock: Clock,
    settings: Arc<Settings>,
    editor: Arc<Editor>,
    has_rejudged: AtomicBool,
}

impl Maintenance {
    pub(super) fn new(
        store: &Store,
        clock: &Clock,
        settings: &Arc<Settings>,
        editor: &Arc<Editor>,
    ) -> Self {
        let (store, clock, settings) = (store.clone(), clock.clone(), settings.clone());
        Self {
            store,
            clock,
            settings,
            editor: editor.clone(),
            has_rejudged: AtomicBool::new(false),
        }
    }

    /// Deletes ended sessions, lapsed accounts, old answers to forms, and discovered URLs that were
    /// tried long ago.
    pub async fn tidy(&self) -> Result<()> {
        let now = self.clock.now();
        self.store.forget_sessions(now).await?;
        self.store.forget_accounts(now).await?;
        self.store.forget_form_answers(now).await?;
        Ok(self.store.forget_urls(now - self.settings.longest_back_off()).await?)
    }

    /// Makes due whatever was scheduled while some node's clock ran ahead.
    pub async fn undo_clock_jumps(&self) -> Result<()> {
        let (now, settings) = (self.clock.now(), &self.settings);
        let usual = settings.max_refresh_interval.max(settings.refresh_interval);
        let listings =
            self.store.undo_future_due_times(now, usual, settings.longest_wait()).await?;
        if listings > 0 {
            tracing::warn!(listings, "a clock has run ahead; what it scheduled is due now");
        }
        Ok(self.store.undo_future_retries(now, URL_LEASE.max(settings.longest_back_off())).await?)
    }

    /// Brings due times forward if the refresh or probe interval is shorter than at the last start.
    pub async fn adopt_refresh_interval(&self) -> Result<()> {
        const SETTING: &str = "refresh-interval-ms";
        let interval = self.settings.refresh_interval.min(self.settings.probe_interval);
        let before =
            self.store.setting(SETTING).await?.and_then(|millis| millis.parse::<u128>().ok());
        if before.is_some_and(|before| before > interval.as_millis()) {
            self.store.cap_due_times(self.clock.now() + interval).await?;
        }
        Ok(self.store.put_setting(SETTING, &interval.as_millis().to_string()).await?)
    }

    /// Judges all stored bytes again if an older release judged them, or approval was switched.
    /// A node does it at most once and never undoes a newer release's work, so upgrades settle.
    pub async fn rejudge_after_upgrade(&self) -> Result<()> {
        let release = env!("CARGO_PKG_VERSION");
        let rules = format!("{release} approval={}", self.settings.require_approval);
        let is_due = async || {
            let stored = self.store.setting(JUDGED_BY).await?.unwrap_or_default();
            Ok::<_, Error>(stored != rules && release_in(&stored) <= release_in(release))
        };
        if !self.has_rejudged.load(Ordering::Relaxed) && is_due().await? {
            self.rejudge_all().await?;
            // A newer node may have finished meanwhile.
            if is_due().await? {
                self.store.put_setting(JUDGED_BY, &rules).await?;
            }
        }
        self.has_rejudged.store(true, Ordering::Relaxed);
        Ok(())
    }

    async fn rejudge_all(&self) -> Result<()> {
        let mut after = String::new();
        loop {
            let ids = self.store.ids_after(&after, 1000).await?;
            let Some(last) = ids.last().cloned() else { return Ok(()) };
            if after.is_empty() {
                tracing::info!("judging the stored cards again");
            }
            let rejudged = stream::iter(ids).map(|id| async move { self.rejudge(&id).await });
            rejudged.buffer_unordered(REJUDGED_AT_ONCE).try_collect::<()>().await?;
            after = last;
        }
    }

    /// Fails only while the database is away. A listing that cannot be judged is reported and skipped.
    async fn rejudge(&self, id: &str) -> Result<()> {
        let actor = Actor::registry();
        let rejudged = self.editor.apply(id, &actor, None, |mut edit| async {
            edit.makes_history = false;
            let is_blocked = !edit.record.state.is_withdrawn()
                && self.store.is_blocked(host_of(&edit.record.card_url)).await?;
            Ok(self.editor.rejudge(if is_blocked { hide_as_blocked(edit) } else { edit }).await)
        });
        match rejudged.await {
            Ok(()) | Err(Error::NotFound) => {}
            Err(error @ Error::Unavailable(_)) => return Err(error),
            Err(error) => tracing::error!(id, ?error, "a listing was not judged again"),
        }
        Ok(())
    }
}

/// Returns the numbers of the release that a text starts with, in an order that can be compared.
fn release_in(text: &str) -> Vec<u64> {
    text.split(['.', ' ', '-']).map_while(|part| part.parse().ok()).collect()
}
