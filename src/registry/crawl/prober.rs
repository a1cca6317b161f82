//! From probes to a health status. It follows current evidence only.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::{OutageDetector, schedule};
use crate::a2a::{self, Probe, ProbeContext};
use crate::fetch::{FETCH_TIMEOUT, FetchError, Fetcher, ProfileAccess, WAKE_TIMEOUT};
use crate::model::{
    Clock, CrawlState, Finding, Health, HealthStatus, Interface, InterfaceHealth, Reach, Severity,
};
use crate::registry::Settings;

const FAILING_INTERFACE: &str = "interface-failing";
const UNAPPROVED_REDIRECT: &str = "The endpoint redirects to another origin, which the operator has \
    not approved. Give the final URL in the card.";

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
    /// Probes the interfaces if that is due, and sets the next due time.
    pub(super) async fn check_health(&self, crawl: &mut CrawlState, condition: HostCondition) {
        let is_due = schedule::is_probe_due(crawl, &self.settings, self.clock.now());
        (crawl.due_at, crawl.memory.probe_pending) = (Some(crawl.memory.fetch_due_at), false);
        if !self.settings.probes || crawl.memory.retired {
            return self.expire_health(crawl);
        }
        if crawl.memory.probe_targets.is_empty() {
            let evidence =
                "It has no JSON-RPC, HTTP+JSON or gRPC interface, and only those are probed.";
            return crawl.forget_health(Some(evidence.to_owned()));
        }
        if condition == HostCondition::RateLimited && crawl.probes_card_host() {
            return self.expire_health(crawl);
        }
        if !is_due {
            let last = crawl.status.health.checked_at.unwrap_or_else(|| self.clock.now());
            return schedule::probe_by(crawl, last + self.settings.probe_interval);
        }
        let targets = crawl.memory.probe_targets.iter();
        let probes = join_all(targets.map(|target| self.probe(crawl, target, condition))).await;
        if self.record(crawl, probes).await {
            self.count_in_uptime(crawl);
        }
    }

    /// Forgets an answer from so long ago that it no longer shows that the agent is up.
    pub(super) fn expire_health(&self, crawl: &mut CrawlState) {
        let settings = &self.settings;
        let longest = settings.longest_back_off().max(settings.max_refresh_interval);
        let oldest = self.clock.now() - longest.max(settings.probe_interval) * 2;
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
        let is_second = was_silent(crawl, target);
        let is_card_server =
            || target.http_url().is_some_and(|url| url.origin() == crawl.memory.card_url.origin());
        if condition == HostCondition::Hung && !is_second && is_card_server() {
            let error = FetchError::Timeout(FETCH_TIMEOUT.as_secs());
            return Probe::Silent { evidence: error.to_string(), error: Some(error) };
        }
        // It may be asleep, unless its card has already been waited for in vain.
        let may_sleep = is_second && !(crawl.status.fetch_problem.is_some() && is_card_server());
        self.send(crawl, target, if may_sleep { WAKE_TIMEOUT } else { FETCH_TIMEOUT }).await
    }

    /// Sends one probe, with the reach and the profile of the listing's own card.
    pub(super) async fn send(
        &self,
        crawl: &CrawlState,
        target: &Interface,
        timeout: Duration,
    ) -> Probe {
        let context = ProbeContext {
            card_url: &crawl.memory.card_url,
            reach: Reach::following(crawl.memory.internal),
            has_scheme: crawl.memory.has_scheme,
            findings: &crawl.status.probe_findings,
            timeout,
        };
        let access = ProfileAccess::of(crawl).for_card_at(context.card_url);
        Box::pin(a2a::probe(&self.fetcher.acting_for(access), target, context)).await
    }

    /// Takes one probe of each target into the listing's health, and schedules the next. Returns
    /// whether the listing's status rests on these probes, and not on earlier ones.
    ///
    /// Only a second silence in a row, with the registry's own network in order, makes an interface
    /// `down`.
    pub(super) async fn record(&self, crawl: &mut CrawlState, probes: Vec<Probe>) -> bool {
        let (mut interfaces, mut settled) = (Vec::new(), Vec::new());
        let (mut new_findings, mut needs_retry) = (None::<Vec<Finding>>, false);
        for (target, probe) in crawl.memory.probe_targets.iter().zip(probes) {
            let mut health = known_health(crawl, target);
            let fresh = |status, evidence| InterfaceHealth {
                interface: target.clone(),
                status,
                evidence: Some(evidence),
                ..InterfaceHealth::default()
            };
            match probe {
                Probe::Answered { status, evidence, latency, findings, call_as } => {
                    self.outages.note_answer(crawl);
                    new_findings.get_or_insert_default().extend(findings);
                    let latency_ms = Some(latency.as_millis() as u32);
                    health = InterfaceHealth { latency_ms, call_as, ..fresh(status, evidence) };
                    if self.settings.require_approval && health.is_redirected_elsewhere() {
                        health = fresh(HealthStatus::Broken, UNAPPROVED_REDIRECT.to_owned());
                    }
                    settled.push(health.status);
                }
                Probe::Silent { .. } if !was_silent(crawl, target) => needs_retry = true,
                Probe::Silent { error: Some(error), .. }
                    if self.outages.may_be_own_fault(crawl, &error).await => {}
                Probe::Silent { evidence, .. } => {
                    health = fresh(HealthStatus::Down, evidence);
                    settled.push(HealthStatus::Down);
                }
                Probe::Skipped { evidence, error } => {
                    let is_refused = error.as_ref().is_some_and(FetchError::is_refusal);
                    if is_refused || health.status == HealthStatus::Unchecked {
                        health = fresh(HealthStatus::Unchecked, evidence);
                    }
                }
            }
            interfaces.push(health);
        }

        let (now, status) = (self.clock.now(), &mut crawl.status);
        status.health = Health::best_of(interfaces, status.health.checked_at);
        let is_settled = settled.contains(&status.health.status);
        if is_settled {
            status.health.checked_at = Some(now);
        }
        if let Some(findings) = new_findings {
            status.probe_findings = findings;
        }
        status.probe_findings.retain(|finding| finding.code != FAILING_INTERFACE);
        status.probe_findings.extend(failing_interfaces(&status.health));

        let wait = match needs_retry {
            true => schedule::before_probe_retry(&self.settings, status.health.status),
            false => self.settings.probe_interval,
        };
        crawl.memory.silent_since = needs_retry.then_some(now);
        schedule::probe_by(crawl, now + wait);
        if !needs_retry {
            self.expire_health(crawl);
        }
        is_settled
    }

    /// Counts the listing's present health as one probe.
    pub(super) fn count_in_uptime(&self, crawl: &mut CrawlState) {
        let health = &crawl.status.health;
        let latency = health.latency_ms.filter(|_| health.status.is_answering());
        crawl.uptime.record(self.clock.now(), latency.map(|it| Duration::from_millis(it.into())));
    }
}

/// Returns what is known of an interface. The first stored format has only the listing's health,
/// which is that of its first target.
fn known_health(crawl: &CrawlState, target: &Interface) -> InterfaceHealth {
    let (health, interface) = (&crawl.status.health, target.clone());
    match health.of(target) {
        Some(known) => known.clone(),
        None if health.interfaces.is_empty() && crawl.memory.probe_targets[0] == *target => {
            let (status, evidence) = (health.status, health.evidence.clone());
            InterfaceHealth {
                interface,
                status,
                evidence,
                latency_ms: health.latency_ms,
                call_as: None,
            }
        }
        None => InterfaceHealth { interface, ..InterfaceHealth::default() },
    }
}

fn was_silent(crawl: &CrawlState, target: &Interface) -> bool {
    crawl.memory.silent_since.is_some() || known_health(crawl, target).status == HealthStatus::Down
}

/// Returns a finding for each interface whose failure the agent's own health does not show.
fn failing_interfaces(health: &Health) -> impl Iterator<Item = Finding> {
    let is_hidden = |it: &&InterfaceHealth| health.status.is_answering() && it.status.is_failing();
    health.interfaces.iter().filter(is_hidden).map(|InterfaceHealth { interface, evidence, .. }| {
        let message = format!(
            "Clients that choose the {} interface at {} will fail: mend it, or take it out of the card. {}",
            interface.protocol_binding,
            interface.url,
            evidence.as_deref().unwrap_or_default()
        );
        Finding::new(Severity::Warning, FAILING_INTERFACE, "", message)
    })
}
