//! Trying discovered URLs.

use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::Manifests;
use super::documents::Skipped;
use super::manifests::{is_manifest, why_no_cards};
use crate::fetch::{Downloaded, FetchError};
use crate::judge::{Address, Inspection, Inspector};
use crate::model::{
    Action, Actor, Clock, DiscoveredKind, DiscoveredUrl, PinnedKeys, Principal, Reach, Report,
    Scope, UrlAttempt, host_of, site_of,
};
use crate::registry::crawl::{DISALLOWED, Robots};
use crate::registry::edit::{Quotas, ServedCard};
use crate::registry::fetch_limits::FetchLimits;
use crate::registry::registration::{Registrar, Submitter};
use crate::registry::{Error, HostFeedback, Result, Settings, Submitted};
use crate::store::Store;

/// How long a node keeps a URL to itself. That is longer than the slowest takes to try.
pub(in crate::registry) const URL_LEASE: Duration = Duration::from_secs(180);
/// How many of a manifest's agents are tried while its submitter waits for the first listing.
const TRIED_AT_ONCE: usize = 3;
/// A day, by default. A change feed names a card only once, so a brief outage must not lose it.
const RETRIED_FOR_INTERVALS: u32 = 48;
/// How soon a caller with no key can have the same URL tried again.
const ANONYMOUS_REPEAT: Duration = Duration::from_secs(300);
/// One site's manifests may have named so many times its quota of listings, waiting or lately tried.
const QUOTAS_NAMED: i64 = 5;

/// Lists the agents that manifests and sources name.
pub struct Discovery {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) clock: Clock,
    pub(in crate::registry) settings: Arc<Settings>,
    pub(in crate::registry) inspector: Arc<Inspector>,
    pub(in crate::registry) registrar: Arc<Registrar>,
    pub(in crate::registry) manifests: Arc<Manifests>,
    pub(in crate::registry) robots: Arc<Robots>,
    pub(in crate::registry) limits: Arc<FetchLimits>,
}

impl Discovery {
    /// Takes up to `limit` URLs that are due to be tried.
    pub async fn take_due(&self, limit: usize) -> Result<Vec<DiscoveredUrl>> {
        let now = self.clock.now();
        Ok(self.store.take_due_urls(now, now + URL_LEASE, limit as i64).await?)
    }

    /// Tries a URL. One whose host is away comes due again, ever later, for a while.
    pub async fn follow(&self, found: &DiscoveredUrl) -> Result<HostFeedback> {
        let work = async {
            match found.kind {
                DiscoveredKind::Card => {
                    self.list(found, Actor::registry()).await.map(|it| Some(it.listing.id))
                }
                DiscoveredKind::Submission => {
                    Box::pin(self.list_when_awake(found)).await.map(|()| None)
                }
                DiscoveredKind::Manifest => {
                    self.queue(&self.manifests.urls_of_origin(found).await).await.map(|()| None)
                }
            }
        };
        let outcome = self.limits.metered(found.scope, &[&found.url], work).await;
        let (timed_out, may_pass) = match &outcome {
            Ok(_) => (false, false),
            Err(Error::Unlistable(report)) => (
                report.cause().is_some_and(|cause| cause.code == FetchError::Timeout(0).code()),
                report
                    .hops
                    .first()
                    .is_none_or(|hop| matches!(hop.status, None | Some(429 | 500..))),
            ),
            Err(error) => {
                (false, matches!(error, Error::Unavailable(_) | Error::RateLimited { .. }))
            }
        };
        if let Err(refusal) = &outcome {
            tracing::debug!(url = %found.url, %refusal, "a discovered URL is not listed");
        }
        let age = (self.clock.now() - found.found_at).to_std().unwrap_or_default();
        let is_retried = may_pass
            && found.kind != DiscoveredKind::Submission
            && age < self.settings.refresh_interval * RETRIED_FOR_INTERVALS;
        let (at, is_forbidden) = (self.clock.now(), matches!(outcome, Err(Error::Forbidden(_))));
        let attempt = UrlAttempt {
            at,
            problem: outcome.as_ref().err().map(Error::to_string),
            listing_id: outcome.ok().flatten(),
            is_blocked: is_forbidden && self.store.is_blocked(host_of(&found.url)).await?,
            retry_at: is_retried.then(|| at + age.max(self.settings.short_retry())),
        };
        self.store.finish_url(found, &attempt).await?;
        Ok(if timed_out { HostFeedback::TimedOut } else { HostFeedback::Nothing })
    }

    /// Returns how much longer pauses of its host may hold a URL back.
    pub fn patience(&self, found: &DiscoveredUrl) -> Duration {
        (found.found_at + self.settings.longest_back_off() - self.clock.now())
            .to_std()
            .unwrap_or_default()
    }

    /// Has a URL tried again after a delay. With none, it is finished.
    pub async fn postpone(&self, found: &DiscoveredUrl, delay: Option<Duration>) -> Result<()> {
        Ok(self.store.reschedule_url(found, delay.map(|delay| self.clock.now() + delay)).await?)
    }

    /// Queues URLs that someone waits for. Earlier tries do not count, except to keep an anonymous
    /// caller from repeating them at will.
    async fn queue(&self, urls: &[DiscoveredUrl]) -> Result<()> {
        let is_trusted = urls.iter().all(|found| found.scope >= Some(Scope::Publish));
        let stale = self.clock.now() - if is_trusted { Duration::ZERO } else { ANONYMOUS_REPEAT };
        let most = QUOTAS_NAMED * i64::from(self.settings.site_quota.max(1));
        Ok(self.store.add_discovered_urls(urls, stale, most).await?)
    }

    async fn list(&self, found: &DiscoveredUrl, actor: Actor) -> Result<Submitted> {
        self.registrar.refuse_blocked(&found.url).await?;
        let (address, reach) = (Address::from(found.url.clone()), Reach::following(found.internal));
        let disallowed = || Error::Forbidden(DISALLOWED.to_owned());
        let mut permitted = Vec::new();
        for candidate in address.candidates(&self.settings.policy) {
            match self.robots.allow(&candidate.url, reach).await {
                Ok(is_allowed) => permitted.extend(is_allowed.then_some(candidate)),
                Err(error) if error.is_local() => {
                    return Err(Error::Unavailable(error.to_string()));
                }
                Err(error) => return Err(Error::Unlistable(Box::new(error.into()))),
            }
        }
        if permitted.is_empty() {
            return Err(disallowed());
        }
        let inspection =
            self.inspector.inspect_among(&address, permitted, reach, PinnedKeys::None).await;
        if let Some(page) = inspection.page.as_ref().filter(|page| page.url != found.url)
            && self.robots.allow(&page.url, reach).await != Ok(true)
        {
            return Err(disallowed());
        }
        let quotas =
            if found.scope == Some(Scope::Admin) { Quotas::BytesOnly } else { Quotas::All };
        let submitter = Submitter { actor, action: Action::Discover, quotas, caller: None };
        let submitted = self.registrar.list(inspection, &submitter).await?;
        self.store.keep_representative_queries(found).await?;
        Ok(submitted)
    }

    /// Queues one more try of a submitted URL whose host may be waking, and returns the refusal
    /// that says so.
    pub(in crate::registry) async fn retry_submission(
        &self,
        principal: &Principal,
        url: Url,
        mut report: Report,
    ) -> Result<Submitted> {
        let found = DiscoveredUrl {
            representative_queries: None,
            kind: DiscoveredKind::Submission,
            internal: principal.reach() == Reach::Internal,
            found_on: Some(site_of(&url).to_owned()),
            scope: principal.scope(),
            found_at: self.clock.now(),
            url,
        };
        self.queue(&[found]).await?;
        if let Some(cause) = report.verdict.findings.first_mut() {
            cause.message.push_str(
                " Its host may be asleep. The registry waits another minute in the background, and \
                 lists the agent if it wakes: try again then.",
            );
        }
        Err(Error::Unlistable(Box::new(report)))
    }

    async fn list_when_awake(&self, found: &DiscoveredUrl) -> Result<()> {
        self.registrar.refuse_blocked(&found.url).await?;
        let (address, reach) = (Address::from(found.url.clone()), Reach::following(found.internal));
        let mut candidates = address.candidates(&self.settings.policy);
        candidates[0].may_wake = true;
        let inspection =
            self.inspector.inspect_among(&address, candidates, reach, PinnedKeys::None).await;
        let submitter = Submitter {
            actor: Actor::registry(),
            action: Action::Register,
            quotas: Quotas::All,
            caller: None,
        };
        self.registrar.list(inspection, &submitter).await.map(drop)
    }

    /// Queues a look at the manifest of an origin that has a card of its own. It may name more.
    pub(in crate::registry) async fn look_for_manifest_later(
        &self,
        card: &Downloaded,
        scope: Option<Scope>,
    ) -> Result<()> {
        self.queue(&[self.origin_of(card, scope)]).await
    }

    /// Returns the origin that served a page, as a place to look for a manifest.
    fn origin_of(&self, page: &Downloaded, scope: Option<Scope>) -> DiscoveredUrl {
        let root = page.url.join("/").expect("an HTTP URL is a base");
        self.manifests.discovered(root, DiscoveredKind::Manifest, page, scope)
    }

    /// Lists the agents in the manifest of an address that has no listable card, or refuses with
    /// the report on the card.
    pub(in crate::registry) async fn register_manifest(
        &self,
        principal: &Principal,
        address: &Address,
        failed: Inspection,
    ) -> Result<Submitted> {
        let scope = principal.scope();
        let manifest = match &failed.page {
            Some(page) if is_manifest(page) => Some(page.clone()),
            Some(page) if address.is_origin() => {
                let origin = self.origin_of(page, scope);
                self.manifests.find(&origin.url, Reach::following(origin.internal)).await.ok()
            }
            _ => None,
        };
        // A faulty card explains more than a manifest without any.
        let emptiness =
            manifest.as_ref().filter(|_| failed.report.card.is_none()).map(why_no_cards);
        let mut urls = match manifest {
            Some(page) => {
                self.manifests.urls_in(page, scope, &mut Vec::new(), &mut Skipped::default()).await
            }
            None => Vec::new(),
        };
        let mut refusal = match emptiness {
            Some(report) => {
                Error::Unlistable(Box::new(Report { hops: failed.report.hops, ..report }))
            }
            None => ServedCard::found(failed).err().unwrap_or(Error::NotFound),
        };
        for at in 0..urls.len().min(TRIED_AT_ONCE) {
            let listed = self.list(&urls[at], Actor::of(principal));
            match self.limits.metered(scope, &[&urls[at].url], Box::pin(listed)).await {
                Ok(submitted) => {
                    let rest = urls.split_off(at + 1);
                    self.queue(&rest).await?;
                    return Ok(Submitted { discovered: rest.len(), ..submitted });
                }
                Err(error) => refusal = error,
            }
        }
        self.queue(urls.get(TRIED_AT_ONCE..).unwrap_or_default()).await?;
        Err(refusal)
    }
}
