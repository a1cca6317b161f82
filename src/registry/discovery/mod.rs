//! Discovery: sources and manifests give URLs, which become leads. Cards always come from their origin.

mod documents;
mod manifests;
mod sources;

use std::time::Duration;

pub use documents::read_directory;
use url::Url;

use self::manifests::is_manifest;
use super::address::Address;
use super::crawl::DISALLOWED;
use super::inspect::Inspection;
use super::submit::{Arrival, Submitted};
use super::{Error, HostSignal, Registry, Result};
use crate::fetch::{Downloaded, FetchError};
use crate::model::{DiscoveredKind, DiscoveredUrl, Principal, Reach, Scope};

/// Longer than the slowest lead takes; after a crash, this long passes before it is tried again.
const LEAD_LEASE: Duration = Duration::from_secs(180);
/// How many of a manifest's agents are tried while its submitter waits for the first listing.
const TRIED_AT_ONCE: usize = 3;
/// A day, by default. A change feed names a card only once, so a brief outage must not lose it.
const RETRIED_FOR_INTERVALS: u32 = 48;
const STRANGERS_REST: Duration = Duration::from_secs(300);

impl Registry {
    pub async fn take_due_leads(&self, limit: usize) -> Result<Vec<DiscoveredUrl>> {
        let now = self.clock.now();
        Ok(self.store.take_due_leads(now, now + LEAD_LEASE, limit as i64).await?)
    }

    /// Tries a lead. One whose host is away comes due again, ever later, for a while.
    pub async fn follow_lead(&self, lead: &DiscoveredUrl) -> Result<HostSignal> {
        let outcome = match lead.kind {
            DiscoveredKind::Card => self.list_discovered(lead).await.map(drop),
            DiscoveredKind::Manifest => {
                self.add_submitted_leads(&self.leads_of_origin(lead).await).await
            }
        };
        let (signal, may_pass) = match &outcome {
            Ok(()) => (HostSignal::Nothing, false),
            Err(Error::Unlistable(report)) => {
                let timed_out =
                    report.cause().is_some_and(|cause| cause.code == FetchError::Timeout(0).code());
                let is_away = report
                    .hops
                    .first()
                    .is_none_or(|hop| matches!(hop.status, None | Some(429 | 500..)));
                (if timed_out { HostSignal::TimedOut } else { HostSignal::Nothing }, is_away)
            }
            Err(error) => (HostSignal::Nothing, matches!(error, Error::Unavailable(_))),
        };
        if let Err(refusal) = outcome {
            tracing::debug!(url = %lead.url, %refusal, "a discovered URL is not listed");
        }
        let age = (self.clock.now() - lead.found_at).to_std().unwrap_or_default();
        let is_retried = may_pass && age < self.settings.refresh_interval * RETRIED_FOR_INTERVALS;
        self.postpone_lead(lead, is_retried.then(|| age.max(self.settings.short_retry()))).await?;
        Ok(signal)
    }

    /// With no delay, the lead is finished.
    pub async fn postpone_lead(&self, lead: &DiscoveredUrl, delay: Option<Duration>) -> Result<()> {
        Ok(self.store.reschedule_lead(lead, delay.map(|delay| self.clock.now() + delay)).await?)
    }

    /// Someone waits for these, so earlier tries do not count, except to keep a stranger from
    /// repeating them at will.
    async fn add_submitted_leads(&self, leads: &[DiscoveredUrl]) -> Result<()> {
        let is_trusted = leads.iter().all(|lead| lead.scope >= Some(Scope::Publish));
        let rest = if is_trusted { Duration::ZERO } else { STRANGERS_REST };
        Ok(self.store.add_leads(leads, self.clock.now() - rest).await?)
    }

    fn lead(
        &self,
        url: Url,
        kind: DiscoveredKind,
        named_by: &Downloaded,
        scope: Option<Scope>,
    ) -> DiscoveredUrl {
        DiscoveredUrl { url, kind, internal: named_by.internal, scope, found_at: self.clock.now() }
    }

    async fn list_discovered(&self, lead: &DiscoveredUrl) -> Result<Submitted> {
        self.refuse_blocked(&lead.url).await?;
        let (address, reach) = (Address::from(lead.url.clone()), Reach::following(lead.internal));
        let disallowed = || Error::Forbidden(DISALLOWED.to_owned());
        let mut permitted = Vec::new();
        for candidate in address.candidates(self.fetcher.policy()) {
            match self.robots_allow(&candidate.url, reach).await {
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
        let inspection = self.inspector.inspect_among(&address, permitted, reach, None).await;
        if let Some(page) = inspection.page.as_ref().filter(|page| page.url != lead.url)
            && self.robots_allow(&page.url, reach).await != Ok(true)
        {
            return Err(disallowed());
        }
        self.list(inspection, Arrival { scope: lead.scope, discovered: true }).await
    }

    /// A domain with a card of its own may have a manifest of more agents.
    pub(super) async fn look_for_manifest_later(
        &self,
        card: &Downloaded,
        scope: Option<Scope>,
    ) -> Result<()> {
        self.add_submitted_leads(&[self.manifest_lead(card, scope)]).await
    }

    /// The lead to the manifest of the origin that served a page.
    fn manifest_lead(&self, page: &Downloaded, scope: Option<Scope>) -> DiscoveredUrl {
        let root = page.url.join("/").expect("an HTTP URL is a base");
        self.lead(root, DiscoveredKind::Manifest, page, scope)
    }

    /// For an address with no listable card: lists the agents of its manifest, or refuses with the
    /// report on the card.
    pub(super) async fn register_manifest(
        &self,
        principal: &Principal,
        address: &Address,
        failed: Inspection,
    ) -> Result<Submitted> {
        let scope = principal.scope();
        let mut leads = match &failed.page {
            Some(page) if is_manifest(page) => self.leads_of_manifest(page.clone(), scope).await,
            Some(page) if address.is_origin() => {
                self.leads_of_origin(&self.manifest_lead(page, scope)).await
            }
            _ => Vec::new(),
        };
        let mut refusal = failed.into_served().err().unwrap_or(Error::NotFound);
        for at in 0..leads.len().min(TRIED_AT_ONCE) {
            match self.list_discovered(&leads[at]).await {
                Ok(submitted) => {
                    let rest = leads.split_off(at + 1);
                    self.add_submitted_leads(&rest).await?;
                    return Ok(Submitted { discovered: rest.len(), ..submitted });
                }
                Err(error) => refusal = error,
            }
        }
        self.add_submitted_leads(leads.get(TRIED_AT_ONCE..).unwrap_or_default()).await?;
        Err(refusal)
    }
}
