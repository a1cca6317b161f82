//! From probes to a health status. It follows current evidence only.

use std::time::Duration;

use super::schedule;
use crate::a2a::{self, Probe};
use crate::fetch::{FETCH_TIMEOUT, FetchError};
use crate::model::{CrawlState, Health, HealthStatus, Interface, Reach};
use crate::registry::Registry;

/// What fetching the card showed that bears on probing the same server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Omen {
    None,
    RateLimited,
    Hung,
}

impl Registry {
    /// Makes the next visit a probe, due now. The card has just been fetched.
    pub(in crate::registry) fn schedule_probe_now(&self, watch: &mut CrawlState) {
        watch.memory.probe_pending = self.settings.probes;
        watch.due_at =
            Some(if self.settings.probes { self.clock.now() } else { watch.memory.fetch_due_at });
    }

    /// Probes the endpoint and sets the next due time.
    pub(super) async fn check_health(&self, watch: &mut CrawlState, omen: Omen) {
        (watch.due_at, watch.memory.probe_pending) = (Some(watch.memory.fetch_due_at), false);
        if !self.settings.probes || watch.memory.retired {
            return self.expire_health(watch);
        }
        let Some(target) = watch.memory.probe_target.clone() else {
            let evidence = "It has no JSON-RPC or HTTP+JSON interface, and only those are probed.";
            return watch.forget_health(Some(evidence.to_owned()));
        };
        if omen == Omen::RateLimited && watch.probes_card_host() {
            return self.expire_health(watch);
        }
        match self.probe(watch, &target, omen).await {
            Probe::Answered { status, evidence, latency, finding } => {
                self.witnesses(watch).note_answer(self.clock.now());
                (watch.status.probe_finding, watch.memory.silent_since) = (finding, None);
                self.set_health(watch, status, evidence, Some(latency));
            }
            Probe::Silent { evidence, error } => self.note_silence(watch, evidence, error).await,
            Probe::Skipped { evidence, error } => {
                let is_unchecked = watch.status.health.status == HealthStatus::Unchecked;
                if is_unchecked || error.as_ref().is_some_and(FetchError::is_refusal) {
                    watch.forget_health(Some(evidence));
                }
            }
        }
        if !watch.memory.probe_pending {
            self.expire_health(watch);
        }
    }

    /// An answer from long ago, with none since, no longer shows that the agent is up.
    pub(super) fn expire_health(&self, watch: &mut CrawlState) {
        let oldest = self.clock.now()
            - self.settings.longest_back_off().max(self.settings.max_refresh_interval) * 2;
        let health = &watch.status.health;
        if health.status.is_answering() && health.checked_at < Some(oldest) {
            watch.forget_health(Some("It has not been possible to probe it lately.".to_owned()));
        }
    }

    async fn probe(&self, watch: &CrawlState, target: &Interface, omen: Omen) -> Probe {
        // A server that has just hung would hold the worker for a second timeout. The second try,
        // on which `down` rests, always goes to the endpoint itself.
        let same_server =
            target.http_url().is_some_and(|url| url.origin() == watch.memory.card_url.origin());
        if omen == Omen::Hung && same_server && watch.memory.silent_since.is_none() {
            let error = FetchError::Timeout(FETCH_TIMEOUT.as_secs());
            return Probe::Silent { evidence: error.to_string(), error: Some(error) };
        }
        a2a::probe(&self.fetcher, target, Reach::following(watch.memory.internal)).await
    }

    /// One failure is not an outage: only a second, with the registry's own network in order, is.
    async fn note_silence(
        &self,
        watch: &mut CrawlState,
        evidence: String,
        error: Option<FetchError>,
    ) {
        let now = self.clock.now();
        if watch.memory.silent_since.is_none() {
            (watch.memory.silent_since, watch.memory.probe_pending) = (Some(now), true);
            let retry = schedule::before_probe_retry(
                &self.settings,
                watch.status.health.status.is_answering(),
            );
            watch.due_at = Some(watch.memory.fetch_due_at.min(now + retry));
        } else if let Some(error) = error
            && self.may_be_own_fault(watch, &error).await
        {
            watch.memory.silent_since = None;
        } else {
            self.set_health(watch, HealthStatus::Down, evidence, None);
        }
    }

    fn set_health(
        &self,
        watch: &mut CrawlState,
        status: HealthStatus,
        evidence: String,
        latency: Option<Duration>,
    ) {
        let now = self.clock.now();
        let latency_ms = latency.map(|latency| latency.as_millis() as u32);
        watch.status.health =
            Health { status, evidence: Some(evidence), checked_at: Some(now), latency_ms };
        watch.uptime.record(now, latency.filter(|_| status.is_answering()));
    }
}
