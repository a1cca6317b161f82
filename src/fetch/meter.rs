//! Counts the fetches that one caller's request causes against the sites that they go to.
//!
//! A redirect, a key set or a nested catalog can lead anywhere, so the count is kept where every
//! request passes. The meter travels with the task, and covers whatever runs inside [`Meter::run`].

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use parking_lot::Mutex;
use url::Url;

use super::FetchError;
use crate::model::site_of;

tokio::task_local! {
    static METER: Arc<Meter>;
}

/// Takes one fetch from a site's rate limit, or says how long to wait.
pub type ChargeSite = Arc<dyn Fn(&str) -> Result<(), Duration> + Send + Sync>;

/// The sites that one request has made the registry contact.
pub struct Meter {
    charge: ChargeSite,
    /// For each site that is paid for, whether a key set has been fetched from it.
    paid: Mutex<HashMap<String, bool>>,
    refusal: Mutex<Option<Duration>>,
}

impl Meter {
    /// Runs `work`. Each site that it contacts costs one fetch, but for those of `free` URLs, and
    /// so does each key set after a site's first.
    pub async fn run<T>(charge: ChargeSite, free: &[&Url], work: impl Future<Output = T>) -> T {
        let paid = Mutex::new(free.iter().map(|url| (site_of(url).to_owned(), false)).collect());
        METER.scope(Arc::new(Self { charge, paid, refusal: Mutex::default() }), work).await
    }

    /// Returns how long to wait, if a limit has kept the current work from a fetch. What that work
    /// has found is then incomplete, and must not be stored.
    pub fn refusal() -> Option<Duration> {
        METER.try_with(|meter| *meter.refusal.lock()).ok().flatten()
    }

    /// Counts the fetch of a key set. One card can name many on one site.
    pub fn count_key_set(url: &Url) -> Result<(), FetchError> {
        METER.try_with(|meter| meter.count(site_of(url), true)).unwrap_or(Ok(()))
    }

    pub(super) fn count_request(url: &Url) -> Result<(), FetchError> {
        METER.try_with(|meter| meter.count(site_of(url), false)).unwrap_or(Ok(()))
    }

    fn count(&self, site: &str, is_key_set: bool) -> Result<(), FetchError> {
        let mut paid = self.paid.lock();
        if paid.get(site).is_none_or(|has_key_set| *has_key_set && is_key_set)
            && let Err(wait) = (self.charge)(site)
        {
            *self.refusal.lock() = Some(wait);
            return Err(FetchError::SiteLimit);
        }
        *paid.entry(site.to_owned()).or_default() |= is_key_set;
        Ok(())
    }
}
