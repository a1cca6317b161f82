//! Registering a URL, and checking a card without registering it.

use url::Url;

use super::address::Address;
use super::draft::{ListingEdit, SAVE_ATTEMPTS, Served, contended};
use super::inspect::Inspection;
use super::judge::CardSource;
use super::twins::should_adopt;
use super::{Error, Registry, Result};
use crate::fetch::{Downloaded, FetchError, Method, Request};
use crate::model::{
    Hop, Listing, ListingState, MAX_CARD_BYTES, Principal, Report, Scope, StoredListing, host_of,
    site_of,
};
use crate::store::Saved;

#[derive(Clone, Debug)]
pub struct Submitted {
    pub listing: Listing,
    /// False if it was listed already.
    pub created: bool,
    /// The requests that found the card.
    pub hops: Vec<Hop>,
    /// How many more agents the domain's manifest names. They are listed in the background.
    pub discovered: usize,
}

/// How a card came to the registry.
#[derive(Clone, Copy)]
pub(super) struct Arrival {
    /// Of whoever submitted it or set off its discovery.
    pub scope: Option<Scope>,
    pub discovered: bool,
}

impl Registry {
    /// Lists the agent at an address, or fetches it again if it is listed. Durable on return.
    pub async fn register(&self, principal: &Principal, typed: &str) -> Result<Submitted> {
        self.settings.permissions().require_publisher(principal)?;
        let address = Address::parse(typed).map_err(Error::Unlistable)?;
        let _errand = self.begin_errand(principal, Some(&address.url))?;
        self.refuse_blocked(&address.url).await?;
        let inspection = self.inspector.inspect(&address, principal.reach(), None).await;
        self.settle_departures(&inspection.report.hops).await?;
        let arrival = Arrival { scope: principal.scope(), discovered: false };
        if !inspection.report.listable {
            return self.register_manifest(principal, &address, inspection).await;
        }
        let page = inspection.page.clone().filter(|_| address.is_origin());
        let submitted = self.list(inspection, arrival).await?;
        if let Some(page) = page {
            self.look_for_manifest_later(&page, arrival.scope).await?;
        }
        Ok(submitted)
    }

    /// The report on the card at an address.
    pub async fn check_url(&self, principal: &Principal, typed: &str) -> Result<Report> {
        self.settings.permissions().require_reader(principal)?;
        let address = match Address::parse(typed) {
            Ok(address) => address,
            Err(report) => return Ok(*report),
        };
        let _errand = self.begin_errand(principal, Some(&address.url))?;
        Ok(self.inspector.inspect(&address, principal.reach(), None).await.report)
    }

    /// The report on pasted text. It has no origin, so no key can be the origin's.
    pub async fn check_text(&self, principal: &Principal, text: &str) -> Result<Report> {
        self.settings.permissions().require_reader(principal)?;
        if text.len() > MAX_CARD_BYTES {
            return Ok(FetchError::TooLarge(MAX_CARD_BYTES).into());
        }
        let _errand = self.begin_errand(principal, None)?;
        let source = CardSource {
            card_url: None,
            reach: principal.reach(),
            pinned_jwks: None,
            offline: false,
        };
        Ok(self.inspector.judge().judge_afresh(text.as_bytes(), &source).await)
    }

    /// Stores what an inspection found, as a new listing or over its twin.
    pub(super) async fn list(&self, inspection: Inspection, arrival: Arrival) -> Result<Submitted> {
        let (page, mut served) = inspection.into_served()?;
        let hops = std::mem::take(&mut served.report.hops);
        // A redirect may have led to another host.
        if hops.len() > 1 {
            self.refuse_blocked(&page.url).await?;
        }
        for attempt in 0..SAVE_ATTEMPTS {
            let mut draft = match self.twin(&served, None).await? {
                // Whoever got in between has stored these very bytes.
                Some(StoredListing { record, .. })
                    if attempt > 0
                        && record.state == ListingState::Listed
                        && record.body == served.body =>
                {
                    let listing = self.stored_listing(&record.id).await?;
                    return Ok(Submitted { listing, created: false, hops, discovered: 0 });
                }
                Some(twin) => self.resubmitted(twin, &page, &served).await?,
                None => self.newcomer(&page, &served, arrival).await?,
            };
            draft.watch.memory.discovered &= arrival.discovered;
            self.schedule_probe_now(&mut draft.watch);
            let (id, new_listing) = (draft.record.id.clone(), draft.as_new_listing());
            if self.save(draft).await? == Saved::Done {
                let (listing, created) = match new_listing {
                    Some(listing) => (listing, true),
                    None => (self.stored_listing(&id).await?, false),
                };
                return Ok(Submitted { listing, created, hops, discovered: 0 });
            }
        }
        Err(contended())
    }

    async fn newcomer(
        &self,
        page: &Downloaded,
        served: &Served,
        arrival: Arrival,
    ) -> Result<ListingEdit> {
        let has_quota = arrival.scope != Some(Scope::Admin);
        if has_quota {
            self.refuse_over_quota(site_of(&served.url)).await?;
        }
        let name = served.report.card.as_ref().map_or("", |card| &card.name);
        let mut draft = ListingEdit::blank(name, &served.url, self.clock.now());
        draft.watch.memory.discovered = true;
        draft.site_quota = has_quota.then_some(self.settings.site_quota);
        draft.take_card(served.clone(), &self.settings);
        self.note_fetched(&mut draft.watch, page);
        Ok(draft)
    }

    async fn resubmitted(
        &self,
        twin: StoredListing,
        page: &Downloaded,
        served: &Served,
    ) -> Result<ListingEdit> {
        match twin.record.state {
            ListingState::Delisted => {
                let message =
                    "Its owner has delisted this agent, and only the owner can list it again.";
                return Err(Error::Forbidden(message.to_owned()));
            }
            ListingState::Hidden => {
                return Err(Error::Forbidden("This agent cannot be listed here.".to_owned()));
            }
            _ => {}
        }
        let mut draft = ListingEdit::from(twin);
        if !should_adopt(&draft, &served.url) {
            // The listing is what its own URL serves, unless that turns out to have stopped working.
            draft = self.refetch(draft).await?;
        }
        if should_adopt(&draft, &served.url) {
            draft = self.take_page(draft, page, Some(&served.report)).await?;
        }
        Ok(draft)
    }

    /// A listed URL that turns out to have moved or gone is dealt with now, as a refresh would.
    async fn settle_departures(&self, hops: &[Hop]) -> Result<()> {
        let departed = hops.iter().filter(|hop| matches!(hop.status, Some(301 | 308 | 410)));
        for url in departed.filter_map(|hop| Url::parse(&hop.url).ok()) {
            if let Some(entry) =
                self.store.entry_at(&url).await?.filter(|entry| !entry.record.state.is_withdrawn())
            {
                self.edit(&entry.record.id, |draft| self.refetch(draft)).await?;
            }
        }
        Ok(())
    }

    /// The URL that was typed. Where its scheme is a guess that could be either, the host decides.
    pub(super) async fn url_in(&self, principal: &Principal, typed: &str) -> Result<Url> {
        let address = Address::parse_argument(typed)?;
        let [secure, plain] = &address.schemes(self.fetcher.policy())[..] else {
            return Ok(address.url);
        };
        if !principal.has(Scope::Publish) {
            self.spend_on_site(secure)?;
        }
        let ask = |url: &Url| {
            self.fetcher.send(Request::new(Method::HEAD, url.clone(), principal.reach(), 0))
        };
        let is_plain = ask(secure).await.is_err() && ask(plain).await.is_ok();
        Ok(if is_plain { plain.clone() } else { address.url })
    }

    pub(super) async fn is_over_quota(&self, site: &str) -> Result<bool> {
        Ok(self.store.count_of_site(site).await? >= self.settings.site_quota.into())
    }

    pub(super) async fn refuse_over_quota(&self, site: &str) -> Result<()> {
        if self.is_over_quota(site).await? {
            return Err(Error::Forbidden(format!(
                "{site} has reached the quota of {} listings for one site. Ask the operator to add more.",
                self.settings.site_quota
            )));
        }
        Ok(())
    }

    pub(super) async fn refuse_blocked(&self, url: &Url) -> Result<()> {
        let host = host_of(url);
        if self.store.is_blocked(host).await? {
            return Err(Error::Forbidden(format!("The operator has blocked {host}.")));
        }
        Ok(())
    }
}

impl Inspection {
    /// The listable card, or the refusal that a submitter gets.
    pub(super) fn into_served(self) -> Result<(Downloaded, Served)> {
        match (self.page, self.error) {
            (Some(page), _) if self.report.listable => {
                let served = Served::of(&page, self.report);
                Ok((page, served))
            }
            (_, Some(error)) if error.is_local() => Err(Error::Unavailable(error.to_string())),
            _ => Err(Error::Unlistable(Box::new(self.report))),
        }
    }
}
