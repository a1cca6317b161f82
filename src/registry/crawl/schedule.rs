//! How long until the next fetch or probe.

use std::time::Duration;

use crate::registry::Settings;

/// However short a card's `max-age`, it is not fetched more often than this.
const SHORTEST_MAX_AGE: Duration = Duration::from_secs(300);
const LONGEST_BACK_OFF_INTERVALS: u32 = 4;
/// A new agent's first answer is awaited by its publisher; an answering one may just be restarting.
const FIRST_PROBE_RETRY: Duration = Duration::from_secs(2);
const SHORT_RETRY: Duration = Duration::from_secs(60);

pub(super) fn after_success(settings: &Settings, max_age: Option<Duration>) -> Duration {
    let shortest = SHORTEST_MAX_AGE.min(settings.refresh_interval);
    let longest = settings.max_refresh_interval.max(settings.refresh_interval);
    // Many hosts send `max-age=0` with everything, so it says nothing about the card.
    let hinted = max_age.filter(|age| !age.is_zero()).map(|age| age.clamp(shortest, longest));
    jittered(hinted.unwrap_or(settings.refresh_interval))
}

pub(super) fn after_failures(settings: &Settings, failures: u32) -> Duration {
    jittered(settings.back_off(failures))
}

pub(super) fn before_probe_retry(settings: &Settings, was_answering: bool) -> Duration {
    if was_answering {
        settings.short_retry()
    } else {
        settings.short_retry().min(FIRST_PROBE_RETRY)
    }
}

/// Only ever earlier, so that a promised interval holds while imports spread out over time.
fn jittered(delay: Duration) -> Duration {
    delay.mul_f64(rand::random_range(0.85..1.0))
}

impl Settings {
    /// How long to give a fault that may well be passing.
    pub(in crate::registry) fn short_retry(&self) -> Duration {
        SHORT_RETRY.min(self.refresh_interval)
    }

    /// One refresh interval after the first failure, then two, then four.
    pub fn back_off(&self, failures: u32) -> Duration {
        self.refresh_interval
            * 2_u32.saturating_pow(failures.saturating_sub(1)).min(LONGEST_BACK_OFF_INTERVALS)
    }

    pub fn longest_back_off(&self) -> Duration {
        self.refresh_interval * LONGEST_BACK_OFF_INTERVALS
    }
}
