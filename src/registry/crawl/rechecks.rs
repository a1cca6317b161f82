//! Probes outside the schedule: when a reader asks for one, and after a relayed call has failed.
//!
//! A caller only chooses the moment. What the health becomes is up to the registry's own probe.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::{Prober, schedule};
use crate::a2a::{CallError, Probe};
use crate::fetch::FETCH_TIMEOUT;
use crate::model::{
    Actor, CrawlState, Health, HealthStatus, Interface, KeyedSemaphore, Principal, Rechecked,
    Scope, ShareLimits, Shares, site_of,
};
use crate::registry::edit::{Editor, ListingEdit};
use crate::registry::search::Search;
use crate::registry::{Error, RateLimiter, Result};

const PER_ADDRESS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(30).unwrap();
const PER_AGENT_PER_MINUTE: NonZeroU32 = NonZeroU32::new(12).unwrap();
const PER_SITE_PER_MINUTE: NonZeroU32 = NonZeroU32::new(60).unwrap();
const RUNNING: ShareLimits = ShareLimits { each: 32, total: 128 };
/// A caller is waiting, so a probe gets this many times the interface's last latency.
const LATENCIES_PER_TIMEOUT: u32 = 10;
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(2);
const BETWEEN_TRIES: Duration = Duration::from_millis(250);

/// Probes an agent out of turn.
pub struct Rechecks {
    editor: Arc<Editor>,
    prober: Arc<Prober>,
    search: Arc<Search>,
    by_address: RateLimiter<IpAddr>,
    by_agent: RateLimiter<String>,
    by_site: RateLimiter<String>,
    running: Shares<String>,
    /// One recheck of an agent runs at a time, so that callers who ask together share a probe.
    turns: KeyedSemaphore<String>,
}

impl Rechecks {
    pub(in crate::registry) fn new(
        editor: &Arc<Editor>,
        prober: &Arc<Prober>,
        search: &Arc<Search>,
    ) -> Self {
        Self {
            editor: editor.clone(),
            prober: prober.clone(),
            search: search.clone(),
            by_address: RateLimiter::new(PER_ADDRESS_PER_MINUTE, "rechecks from one address"),
            by_agent: RateLimiter::new(PER_AGENT_PER_MINUTE, "rechecks of one agent"),
            by_site: RateLimiter::new(PER_SITE_PER_MINUTE, "rechecks of the agents of one site"),
            running: Shares::default(),
            turns: KeyedSemaphore::new(1),
        }
    }

    /// Probes an agent now, and returns its health once routing on this node follows it.
    pub async fn recheck(&self, principal: &Principal, id: &str) -> Result<Rechecked> {
        let Editor { store, clock, settings, .. } = &*self.editor;
        let (visibility, asked_at) = (settings.permissions().visibility(principal)?, clock.now());
        store.state(&visibility, id).await??;
        let is_limited = !principal.has(Scope::Publish);
        if is_limited {
            self.by_address.check(&principal.network())?;
        }
        let _share = self.running.acquire(principal.party(), 1, RUNNING).map_err(|_| {
            Error::Unavailable("Too many rechecks are running. Try again shortly.".to_owned())
        })?;
        let _turn = self.turns.acquire(id.to_owned()).await;

        let edit = self.editor.open(id).await?;
        let mut health = edit.crawl.status.health.clone();
        if self.is_probed(&edit) && health.checked_at <= Some(asked_at) {
            if is_limited {
                self.by_agent.check(&id.to_owned())?;
                self.by_site.check(&site_of(&edit.record.card_url).to_owned())?;
            }
            health = Box::pin(self.probe_now(edit.crawl)).await?;
        }
        self.search.wait_until_indexed().await;
        Ok(Rechecked { agent_id: id.to_owned(), health })
    }

    /// Has the crawler probe an agent at once, if a call to it failed in a way that may be its fault.
    pub(in crate::registry) async fn after_failed_call(&self, id: &str, error: &CallError) {
        if !error.casts_doubt_on_agent() || self.by_agent.check(&id.to_owned()).is_err() {
            return;
        }
        let schedule = |mut edit: ListingEdit| async {
            let now = self.editor.clock.now();
            if self.is_probed(&edit) {
                schedule::schedule_probe_now(&mut edit.crawl, &self.editor.settings, now);
                if error.is_silence() {
                    edit.crawl.memory.silent_since = Some(now);
                }
            }
            Ok(edit)
        };
        if let Err(error) = self.editor.apply(id, &Actor::registry(), None, schedule).await {
            tracing::warn!(id, ?error, "no probe was scheduled after a failed call");
        }
    }

    fn is_probed(&self, ListingEdit { record, crawl, .. }: &ListingEdit) -> bool {
        self.editor.settings.probes
            && !record.state.is_withdrawn()
            && !crawl.memory.retired
            && !crawl.memory.probe_targets.is_empty()
    }

    async fn probe_now(&self, probed: CrawlState) -> Result<Health> {
        let (id, targets) = (&probed.listing_id, &probed.memory.probe_targets);
        let probes = join_all(targets.iter().map(|it| self.probe_twice(&probed, it))).await;
        let record = |mut edit: ListingEdit| async {
            if self.is_probed(&edit) && edit.crawl.memory.probe_targets == *targets {
                self.record(&mut edit.crawl, probes.clone()).await;
            }
            Ok(edit)
        };
        self.editor.apply(id, &Actor::registry(), None, record).await?;
        Ok(self.editor.listing(id).await?.health)
    }

    /// Probes an interface, and again if it is silent, as `down` takes two silences in a row.
    async fn probe_twice(&self, crawl: &CrawlState, target: &Interface) -> Probe {
        let latency = crawl.status.health.of(target).and_then(|known| known.latency_ms);
        let timeout = latency.map_or(FETCH_TIMEOUT, |millis| {
            let usual = Duration::from_millis(millis.into());
            (usual * LATENCIES_PER_TIMEOUT).clamp(SHORTEST_TIMEOUT, FETCH_TIMEOUT)
        });
        let first = self.prober.send(crawl, target, timeout).await;
        if !matches!(first, Probe::Silent { .. }) {
            return first;
        }
        tokio::time::sleep(BETWEEN_TRIES).await;
        self.prober.send(crawl, target, timeout).await
    }

    async fn record(&self, crawl: &mut CrawlState, probes: Vec<Probe>) {
        let (before, now) = (crawl.status.health.status, self.editor.clock.now());
        let confirmation = crawl.due_at.filter(|_| crawl.memory.probe_pending);
        crawl.memory.silent_since = Some(now);
        let is_settled = self.prober.record(crawl, probes).await;
        let after = crawl.status.health.status;
        // Otherwise callers could give any moment as much weight in the uptime as they liked.
        if is_settled && after != before {
            self.prober.count_in_uptime(crawl);
        }
        // The agent may only be restarting or waking, so a probe with the full timeout follows soon.
        if after == HealthStatus::Down || after.is_failing() && after != before {
            let soon = now + schedule::before_probe_retry(&self.editor.settings, HealthStatus::Up);
            schedule::probe_by(crawl, confirmation.map_or(soon, |due_at| due_at.min(soon)));
        }
    }
}
