//! How long until the next fetch or probe.

use std::time::Duration;

use crate::fetch::{Downloaded, LONGEST_RETRY_AFTER};
use crate::model::{CLOCK_SKEW, CrawlState, HealthStatus, Time};
use crate::registry::Settings;

/// However short a card's `max-age`, it is not fetched more often than this.
const SHORTEST_MAX_AGE: Duration = Duration::from_secs(300);
const LONGEST_BACK_OFF_INTERVALS: u32 = 4;
/// A new agent's first answer is awaited by its publisher; an answering one may just be restarting.
const FIRST_PROBE_RETRY: Duration = Duration::from_secs(2);
const SHORT_RETRY: Duration = Duration::from_secs(60);
/// The least share of an interval that passes before its work is done.
const LEAST_JITTERED: f64 = 0.85;

/// Notes that the origin has served or confirmed the card, and schedules the next fetch.
pub(in crate::registry) fn note_fetched(
    crawl: &mut CrawlState,
    page: &Downloaded,
    settings: &Settings,
    now: Time,
) {
    let memory = &mut crawl.memory;
    if page.is_success() {
        memory.validators = page.validators.clone();
    }
    (memory.fetch_failures, memory.missing_since) = (0, None);
    memory.fetch_due_at = now + after_success(settings, page.max_age);
    (crawl.status.fetched_at, crawl.status.fetch_problem) = (now, None);
    (crawl.status.is_stale, crawl.status.redirected_from) = (false, page.redirected_from.clone());
}

/// Makes the next crawl a probe, due now. The card has just been fetched.
pub(in crate::registry) fn schedule_probe_now(
    crawl: &mut CrawlState,
    settings: &Settings,
    now: Time,
) {
    (crawl.memory.probe_pending, crawl.postponed_from) = (settings.probes, None);
    crawl.due_at = Some(if settings.probes { now } else { crawl.memory.fetch_due_at });
}

/// Makes sure of a probe by this time: with the next fetch, or else in a crawl of its own.
pub(super) fn probe_by(crawl: &mut CrawlState, latest: Time) {
    crawl.memory.probe_pending = latest < crawl.memory.fetch_due_at;
    crawl.due_at = Some(latest.min(crawl.memory.fetch_due_at));
}

/// Returns whether a crawl that starts now fetches the card.
pub(super) fn is_fetch_due(crawl: &CrawlState, settings: &Settings, now: Time) -> bool {
    // The due time may stem from a longer interval than the node has now.
    let longest = settings.max_refresh_interval.max(settings.refresh_interval);
    let is_late = crawl.status.fetch_problem.is_none() && crawl.status.fetched_at + longest <= now;
    !crawl.memory.probe_pending || crawl.memory.fetch_due_at <= now || is_late
}

/// Returns whether a crawl that runs now probes the endpoints. Each does, unless probes are rarer
/// than refreshes.
pub(super) fn is_probe_due(crawl: &CrawlState, settings: &Settings, now: Time) -> bool {
    let (memory, health) = (&crawl.memory, &crawl.status.health);
    let wait = settings.probe_interval.mul_f64(LEAST_JITTERED);
    settings.probe_interval <= settings.refresh_interval
        || memory.probe_pending
        || memory.silent_since.is_some()
        || memory.probe_targets.len() != health.interfaces.len()
        || health.checked_at.is_none_or(|last| last + wait <= now)
}

/// Brings back to now the times that a clock which ran ahead has left in a crawl state.
pub(super) fn forget_future_times(crawl: &mut CrawlState, settings: &Settings, now: Time) {
    let memory = &mut crawl.memory;
    let is_from_future = crawl.status.fetched_at > now + CLOCK_SKEW;
    if is_from_future || memory.fetch_due_at > now + settings.longest_wait() {
        memory.fetch_due_at = now;
        crawl.status.fetched_at = crawl.status.fetched_at.min(now);
    }
    memory.missing_since = memory.missing_since.map(|since| since.min(now));
}

fn after_success(settings: &Settings, max_age: Option<Duration>) -> Duration {
    let shortest = SHORTEST_MAX_AGE.min(settings.refresh_interval);
    let longest = settings.max_refresh_interval.max(settings.refresh_interval);
    // Many hosts send `max-age=0` with everything, so it says nothing about the card.
    let hinted = max_age.filter(|age| !age.is_zero()).map(|age| age.clamp(shortest, longest));
    jittered(hinted.unwrap_or(settings.refresh_interval))
}

pub(super) fn after_failures(settings: &Settings, failures: u32) -> Duration {
    jittered(settings.back_off(failures))
}

pub(super) fn before_probe_retry(settings: &Settings, status: HealthStatus) -> Duration {
    let retry = if status.is_answering() { SHORT_RETRY } else { FIRST_PROBE_RETRY };
    retry.min(settings.refresh_interval).min(settings.probe_interval)
}

/// Shortens a delay a little, so that a promised interval holds while imports spread out over time.
fn jittered(delay: Duration) -> Duration {
    delay.mul_f64(rand::random_range(LEAST_JITTERED..1.0))
}

impl Settings {
    /// Returns how long to give a fault that may well be passing.
    pub(in crate::registry) fn short_retry(&self) -> Duration {
        SHORT_RETRY.min(self.refresh_interval)
    }

    /// Returns one refresh interval after the first failure, then two, then four.
    pub fn back_off(&self, failures: u32) -> Duration {
        self.refresh_interval
            * 2_u32.saturating_pow(failures.saturating_sub(1)).min(LONGEST_BACK_OFF_INTERVALS)
    }

    /// Returns the longest that a listing ever waits for its next crawl.
    pub(in crate::registry) fn longest_wait(&self) -> Duration {
        self.longest_back_off().max(self.max_refresh_interval).max(LONGEST_RETRY_AFTER)
    }

    /// Returns the wait after many failures in a row.
    pub fn longest_back_off(&self) -> Duration {
        self.refresh_interval * LONGEST_BACK_OFF_INTERVALS
    }
}
