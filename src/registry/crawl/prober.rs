//! From probes to a health status. It follows current evidence only.

use std::sync::Arc;
use std::time::Duration;

use super::{OutageDetector, schedule};
use crate::a2a::{self, Probe};
use crate::fetch::{FETCH_TIMEOUT, FetchError, Fetcher};
use crate::model::{Clock, CrawlState, Health, HealthStatus, Interface, Reach};
use crate::registry::Settings;

/// What fetching the card showed that bears on probing the same server.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HostCondition {
    Normal,
    RateLimited,
    Hung,
}

/// Probes endpoints, and keeps their health.
pub(in crate::registry) struct Prober {
    pub fetcher: Fetcher,
    pub clock: Clock,
    pub settings: Arc<Settings>,
    pub outages: Arc<OutageDetector>,
}

impl Prober {
    /// Probes the endpoint and sets the next due time.
    pub(super) async fn check_health(&self, crawl: &mut CrawlState, condition: HostCondition) {
        (crawl.due_at, crawl.memory.probe_pending) = (Some(crawl.memory.fetch_due_at), false);
        if !self.settings.probes || crawl.memory.retired {
            return self.expire_health(crawl);
        }
        let Some(target) = crawl.memory.probe_target.clone() else {
            let evidence = "It has no JSON-RPC or HTTP+JSON interface, and only those are probed.";
            return crawl.forget_health(Some(evidence.to_owned()));
        };
        if condition == HostCondition::RateLimited && crawl.probes_card_host() {
            return self.expire_health(crawl);
        }
        match self.probe(crawl, &target, condition).await {
            Probe::Answered { status, evidence, latency, finding } => {
                self.outages.note_answer(crawl);
                (crawl.status.probe_finding, crawl.memory.silent_since) = (finding, None);
                self.set_health(crawl, status, evidence, Some(latency));
            }
            Probe::Silent { evidence, error } => self.note_silence(crawl, evidence, error).await,
            Probe::Skipped { evidence, error } => {
                let is_unchecked = crawl.status.health.status == HealthStatus::Unchecked;
                if is_unchecked || error.as_ref().is_some_and(FetchError::is_refusal) {
                    crawl.forget_health(Some(evidence));
                }
            }
        }
        if !crawl.memory.probe_pending {
            self.expire_health(crawl);
        }
    }

    /// Forgets an answer from so long ago that it no longer shows that the agent is up.
    pub(super) fn expire_health(&self, crawl: &mut CrawlState) {
        let oldest = self.clock.now()
            - self.settings.longest_back_off().max(self.settings.max_refresh_interval) * 2;
        let health = &crawl.status.health;
        if health.status.is_answering() && health.checked_at < Some(oldest) {
            crawl.forget_health(Some("It has not been possible to probe it lately.".to_owned()));
        }
    }

    async fn probe(
        &self,
        crawl: &CrawlState,
        target: &Interface,
        condition: HostCondition,
    ) -> Probe {
        // A server that has just hung would hold the worker for a second timeout. The second try,
        // on which `down` rests, always goes to the endpoint itself.
        let same_server =
            target.http_url().is_some_and(|url| url.origin() == crawl.memory.card_url.origin());
        if condition == HostCondition::Hung && same_server && crawl.memory.silent_since.is_none() {
            let error = FetchError::Timeout(FETCH_TIMEOUT.as_secs());
            return Probe::Silent { evidence: error.to_string(), error: Some(error) };
        }
        a2a::probe(&self.fetcher, target, Reach::following(crawl.memory.internal)).await
    }

    /// Handles a probe that got no answer. Only a second in a row, with the registry's own network in
    /// order, makes the agent `down`.
    async fn note_silence(
        &self,
        crawl: &mut CrawlState,
        evidence: String,
        error: Option<FetchError>,
    ) {
        let now = self.clock.now();
        if crawl.memory.silent_since.is_none() {
            (crawl.memory.silent_since, crawl.memory.probe_pending) = (Some(now), true);
            let retry = schedule::before_probe_retry(
                &self.settings,
                crawl.status.health.status.is_answering(),
            );
            crawl.due_at = Some(crawl.memory.fetch_due_at.min(now + retry));
        } else if let Some(error) = error
            && self.outages.may_be_own_fault(crawl, &error).await
        {
            crawl.memory.silent_since = None;
        } else {
            self.set_health(crawl, HealthStatus::Down, evidence, None);
        }
    }

    fn set_health(
        &self,
        crawl: &mut CrawlState,
        status: HealthStatus,
        evidence: String,
        latency: Option<Duration>,
    ) {
        let now = self.clock.now();
        let latency_ms = latency.map(|latency| latency.as_millis() as u32);
        crawl.status.health =
            Health { status, evidence: Some(evidence), checked_at: Some(now), latency_ms };
        crawl.uptime.record(now, latency.filter(|_| status.is_answering()));
    }
}
