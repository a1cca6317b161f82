//! Slowing the guessing of a token that a person chose.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use quick_cache::sync::Cache;

use super::{Error, Result};
use crate::model::network_of;

const MOST_PER_MINUTE: u32 = 20;
const MINUTE: Duration = Duration::from_secs(60);
const ADDRESSES_KEPT: usize = 50_000;

/// The wrong tokens that each address has sent lately.
pub(super) struct Guesses {
    /// For each address, when its minute began and how many came in it.
    by_address: Cache<IpAddr, (Instant, u32)>,
    most: u32,
}

impl Guesses {
    /// Makes a count that allows no more guesses than anonymous requests, or the rate limit's
    /// refusals would tell wrong from right.
    pub fn new(requests_per_minute: u32) -> Self {
        Self {
            by_address: Cache::new(ADDRESSES_KEPT),
            most: MOST_PER_MINUTE.min(requests_per_minute),
        }
    }

    /// Refuses an address that has used up its guesses, whatever it sends next.
    pub fn check(&self, address: IpAddr) -> Result<()> {
        let (since, count) = self.this_minute(address);
        if count < self.most {
            return Ok(());
        }
        let seconds = MINUTE.saturating_sub(since.elapsed()).as_secs() + 1;
        Err(Error::RateLimited {
            message: format!(
                "The limit is {} wrong tokens from one address a minute. Try again in {seconds} s.",
                self.most
            ),
            retry_after: Duration::from_secs(seconds),
        })
    }

    /// Counts a wrong token.
    pub fn count(&self, address: IpAddr) {
        let (since, count) = self.this_minute(address);
        self.by_address.insert(network_of(address), (since, count.saturating_add(1)));
    }

    fn this_minute(&self, address: IpAddr) -> (Instant, u32) {
        let known = self.by_address.get(&network_of(address));
        known.filter(|(since, _)| since.elapsed() < MINUTE).unwrap_or((Instant::now(), 0))
    }
}
