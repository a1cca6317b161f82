//! Rate limits, kept by each node for itself.

use std::hash::Hash;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use governor::clock::{Clock, DefaultClock};
use governor::middleware::StateInformationMiddleware;
use governor::state::keyed::DefaultKeyedStateStore;
use governor::{Quota, RateLimiter};
use tokio::sync::{Semaphore, SemaphorePermit};
use url::Url;

use super::{Error, Registry, Result};
use crate::model::{Principal, Scope, site_of};

const ERRANDS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(30).unwrap();
const ERRANDS_PER_SITE_PER_MINUTE: NonZeroU32 = NonZeroU32::new(12).unwrap();
/// Each can hold a card of 1 MiB.
const ERRANDS_AT_ONCE: usize = 256;

/// What is left of a rate limit.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub per_minute: u32,
    pub remaining: u32,
}

/// So many a minute for each key, all of which may come at once.
pub struct Limiter<K: Hash + Eq + Clone> {
    buckets: RateLimiter<K, DefaultKeyedStateStore<K>, DefaultClock, StateInformationMiddleware>,
    per_minute: u32,
    what: &'static str,
}

impl<K: Hash + Eq + Clone> Limiter<K> {
    /// `what` is counted, as in "requests from one address".
    pub fn new(per_minute: NonZeroU32, what: &'static str) -> Self {
        let buckets = RateLimiter::keyed(Quota::per_minute(per_minute)).with_middleware();
        Self { buckets, per_minute: per_minute.get(), what }
    }

    pub fn spend(&self, key: &K) -> Result<Allowance> {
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

    pub fn forget_idle(&self) {
        self.buckets.retain_recent();
    }
}

/// An errand is a request that makes the registry contact a host, or store something, for a caller.
pub(super) struct Limits {
    errands: Limiter<IpAddr>,
    errands_by_site: Limiter<String>,
    errands_running: Semaphore,
}

impl Limits {
    pub fn new() -> Self {
        Self {
            errands: Limiter::new(
                ERRANDS_PER_MINUTE,
                "submissions, checks and claims from one address",
            ),
            errands_by_site: Limiter::new(
                ERRANDS_PER_SITE_PER_MINUTE,
                "fetches of one site on request",
            ),
            errands_running: Semaphore::new(ERRANDS_AT_ONCE),
        }
    }

    pub fn forget_idle(&self) {
        self.errands.forget_idle();
        self.errands_by_site.forget_idle();
    }
}

impl Registry {
    /// Counts an errand, which runs for as long as the permit is held.
    pub(super) fn begin_errand(
        &self,
        principal: &Principal,
        target: Option<&Url>,
    ) -> Result<SemaphorePermit<'_>> {
        if !principal.has(Scope::Publish) {
            self.limits.errands.spend(&principal.network())?;
            target.map(|url| self.spend_on_site(url)).transpose()?;
        }
        self.limits.errands_running.try_acquire().map_err(|_| {
            Error::Unavailable(
                "The registry is busy with other fetches. Try again shortly.".to_owned(),
            )
        })
    }

    /// Shared by all callers, so that no number of them can hammer a site through the registry.
    pub(super) fn spend_on_site(&self, url: &Url) -> Result<Allowance> {
        self.limits.errands_by_site.spend(&site_of(url).to_owned())
    }
}
