//! Limits on requests that make the registry contact a host, or store something, for a caller.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::{Error, RateLimiter, Result};
use crate::fetch::{ChargeSite, Meter};
use crate::model::{Principal, Scope, ShareLimits, Shares, site_of};

const PER_ADDRESS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(30).unwrap();
const PER_SITE_PER_MINUTE: NonZeroU32 = NonZeroU32::new(12).unwrap();
/// Each running request can hold a card of 1 MiB. The operator may use what the others must leave.
const RUNNING: ShareLimits = ShareLimits { each: 96, total: 192 };
const RUNNING_FOR_OPERATOR: ShareLimits = ShareLimits { each: 256, total: 256 };

/// The rate limits and shares of submissions, checks, claims and reports.
pub(super) struct FetchLimits {
    by_address: RateLimiter<IpAddr>,
    /// Shared by all callers, so that no number of them can hammer a site through the registry.
    by_site: Arc<RateLimiter<String>>,
    running: Shares<String>,
}

impl Default for FetchLimits {
    fn default() -> Self {
        let requests = "submissions, checks and claims from one address";
        Self {
            by_address: RateLimiter::new(PER_ADDRESS_PER_MINUTE, requests),
            by_site: Arc::new(RateLimiter::new(
                PER_SITE_PER_MINUTE,
                "fetches of one site on request",
            )),
            running: Shares::default(),
        }
    }
}

impl FetchLimits {
    /// Runs `work` for a caller, within their limits. `target` is the URL that they asked to have
    /// fetched. The site of an owner's own origin is free, so that no stranger can lock them out.
    pub async fn run_for<T>(
        &self,
        principal: &Principal,
        target: Option<&Url>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let own_origin = principal.owner().map(|owner| &owner.origin);
        if !principal.has(Scope::Publish) {
            self.by_address.check(&principal.network())?;
            let foreign =
                target.filter(|url| own_origin.is_none_or(|own| site_of(own) != site_of(url)));
            foreign.map(|url| self.charge_site(url)).transpose()?;
        }
        let limits = if principal.has(Scope::Admin) { RUNNING_FOR_OPERATOR } else { RUNNING };
        let _share = self.running.acquire(principal.party(), 1, limits).map_err(|_| {
            Error::Unavailable(
                "The registry is busy with other fetches. Try again shortly.".to_owned(),
            )
        })?;
        let paid: Vec<&Url> = target.into_iter().chain(own_origin).collect();
        self.metered(principal.scope(), &paid, work).await
    }

    /// Runs `work`. Unless whoever set it off has the `publish` scope, its fetches count against
    /// the sites that they go to, beyond those of the URLs that are paid for.
    pub async fn metered<T>(
        &self,
        scope: Option<Scope>,
        paid: &[&Url],
        work: impl Future<Output = T>,
    ) -> T {
        if scope >= Some(Scope::Publish) {
            return Box::pin(work).await;
        }
        let by_site = self.by_site.clone();
        let charge: ChargeSite = Arc::new(move |site| match by_site.check(&site.to_owned()) {
            Err(Error::RateLimited { retry_after, .. }) => Err(retry_after),
            _ => Ok(()),
        });
        Meter::run(charge, paid, Box::pin(work)).await
    }

    /// Counts one fetch against the URL's site, or refuses it.
    pub fn charge_site(&self, url: &Url) -> Result<()> {
        self.by_site.check(&site_of(url).to_owned()).map(drop)
    }
}

/// Refuses to go on if a site's limit has kept the current request from a fetch.
pub(super) fn require_all_fetches() -> Result<()> {
    let refusal = |retry_after: Duration| Error::RateLimited {
        message: format!(
            "The limit is {PER_SITE_PER_MINUTE} fetches of one site on request a minute, redirects \
             and key sets included. Try again in {} s.",
            retry_after.as_secs()
        ),
        retry_after,
    };
    Meter::refusal().map(refusal).map_or(Ok(()), Err)
}
