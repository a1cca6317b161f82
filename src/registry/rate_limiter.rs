//! Rate limits, kept by each node for itself.

use std::hash::Hash;
use std::num::NonZeroU32;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use governor::Quota;
use governor::clock::{Clock, DefaultClock};
use governor::middleware::StateInformationMiddleware;
use governor::state::keyed::DefaultKeyedStateStore;

use super::{Error, Result};

/// Idle keys are forgotten once in so many requests, which bounds the table by the active ones.
const REQUESTS_PER_SWEEP: u32 = 4096;

/// What is left of a rate limit.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub per_minute: u32,
    pub remaining: u32,
}

/// Allows each key so many requests a minute, all of which may come at once.
pub struct RateLimiter<K: Hash + Eq + Clone> {
    buckets: governor::RateLimiter<
        K,
        DefaultKeyedStateStore<K>,
        DefaultClock,
        StateInformationMiddleware,
    >,
    per_minute: u32,
    what: &'static str,
    requests: AtomicU32,
}

impl<K: Hash + Eq + Clone> RateLimiter<K> {
    /// Makes a limiter. `what` says what is counted, as in "requests from one address".
    pub fn new(per_minute: NonZeroU32, what: &'static str) -> Self {
        let buckets = governor::RateLimiter::keyed(Quota::per_minute(per_minute)).with_middleware();
        Self { buckets, per_minute: per_minute.get(), what, requests: AtomicU32::new(1) }
    }

    /// Counts one request, or refuses it.
    pub fn check(&self, key: &K) -> Result<Allowance> {
        if self.requests.fetch_add(1, Ordering::Relaxed).is_multiple_of(REQUESTS_PER_SWEEP) {
            self.buckets.retain_recent();
        }
        let Self { per_minute, what, .. } = *self;
        match self.buckets.check_key(key) {
            Ok(state) => Ok(Allowance { per_minute, remaining: state.remaining_burst_capacity() }),
            Err(until) => {
                let seconds = until.wait_time_from(self.buckets.clock().now()).as_secs() + 1;
                Err(Error::RateLimited {
                    message: format!(
                        "The limit is {per_minute} {what} a minute. Try again in {seconds} s."
                    ),
                    retry_after: Duration::from_secs(seconds),
                })
            }
        }
    }
}
