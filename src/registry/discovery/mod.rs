//! Discovery: sources and manifests give URLs, which become leads. Cards always come from their origin.

mod documents;
mod manifests;
mod sources;

use std::time::Duration;

pub use documents::{Directory, read_directory};
use url::Url;

use super::address::Address;
use super::inspect::Inspection;
use super::submit::{Arrival, Submitted};
use super::{Error, Registry, Result};
use crate::fetch::Page;
use crate::model::{Caller, Lead, LeadKind, Reach, Scope};

/// Longer than the slowest lead takes; after a crash, this long passes before it is tried again.
const LEAD_LEASE: Duration = Duration::from_secs(180);
/// How many of a manifest's agents are tried while its submitter waits for the first listing.
const TRIED_AT_ONCE: usize = 3;

impl Registry {
    pub async fn take_due_leads(&self, limit: usize) -> Result<Vec<Lead>> {
        let now = self.clock.now();
        Ok(self.store.take_due_leads(now, now + LEAD_LEASE, limit as i64).await?)
    }

    /// Tries a lead. One that failed on the registry's side comes due again.
    pub async fn follow_lead(&self, lead: Lead) -> Result<()> {
        let outcome = match lead.kind {
            LeadKind::Card => self.list_discovered(&lead).await.map(drop),
            LeadKind::Manifest => {
                let leads = self.leads_of_origin(&lead).await;
                Ok(self.store.add_leads(&leads, self.clock.now()).await?)
            }
        };
        match outcome {
            Err(error @ (Error::Unavailable(_) | Error::Internal(_))) => return Err(error),
            Err(refusal) => {
                tracing::debug!(url = %lead.url, %refusal, "a discovered URL is not listed")
            }
            Ok(()) => {}
        }
        Ok(self.store.finish_lead(&lead).await?)
    }

    async fn list_discovered(&self, lead: &Lead) -> Result<Submitted> {
        self.refuse_blocked(&lead.url).await?;
        let (address, reach) = (Address::from(lead.url.clone()), Reach::following(lead.internal));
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
        let inspection = self.inspector.inspect_among(&address, permitted, reach, None).await;
        if let Some(page) = inspection.page.as_ref().filter(|page| page.url != lead.url)
            && self.robots_allow(&page.url, reach).await != Ok(true)
        {
            return Err(Error::Forbidden(
                "robots.txt keeps the crawler from where this redirects.".to_owned(),
            ));
        }
        self.list(inspection, Arrival { scope: lead.scope, discovered: true }).await
    }

    /// A domain with a card of its own may have a manifest of more agents.
    pub(super) async fn look_for_manifest_later(
        &self,
        card: &Page,
        scope: Option<Scope>,
    ) -> Result<()> {
        let lead = Lead {
            url: root_of(&card.url),
            kind: LeadKind::Manifest,
            internal: card.internal,
            scope,
        };
        Ok(self.store.add_leads(&[lead], self.clock.now()).await?)
    }

    /// For an address with no listable card: lists the agents of its manifest, or refuses with the
    /// report on the card.
    pub(super) async fn register_manifest(
        &self,
        caller: &Caller,
        address: &Address,
        failed: Inspection,
    ) -> Result<Submitted> {
        let scope = caller.scope();
        let mut leads = match &failed.page {
            Some(page)
                if matches!(
                    read_directory(&page.body, &page.url),
                    Some(Directory::Manifest { .. })
                ) =>
            {
                self.leads_of_manifest(page.clone(), scope).await
            }
            Some(page) if address.is_origin() => {
                let url = root_of(&page.url);
                self.leads_of_origin(&Lead {
                    url,
                    kind: LeadKind::Manifest,
                    internal: page.internal,
                    scope,
                })
                .await
            }
            _ => Vec::new(),
        };
        let mut refusal = failed.into_served().err().unwrap_or(Error::NotFound);
        for at in 0..leads.len().min(TRIED_AT_ONCE) {
            match self.list_discovered(&leads[at]).await {
                Ok(submitted) => {
                    let rest = leads.split_off(at + 1);
                    self.store.add_leads(&rest, self.clock.now()).await?;
                    return Ok(Submitted { discovered: rest.len(), ..submitted });
                }
                Err(error) => refusal = error,
            }
        }
        self.store
            .add_leads(leads.get(TRIED_AT_ONCE..).unwrap_or_default(), self.clock.now())
            .await?;
        Err(refusal)
    }
}

fn root_of(url: &Url) -> Url {
    url.join("/").unwrap_or_else(|_| url.clone())
}
