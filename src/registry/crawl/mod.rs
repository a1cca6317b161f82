//! Keeping listings true. A visit fetches the card if it is due, probes the endpoint, and sets the
//! next due time. `jobs` decides when visits run.

mod health;
mod refetch;
mod robots;
mod schedule;
mod witnesses;

use std::time::Duration;

use self::health::Omen;
use self::refetch::Fetched;
pub(super) use self::robots::DISALLOWED;
use super::draft::ListingEdit;
use super::{Registry, Result};
use crate::fetch::{FetchError, REQUESTS_PER_HOST};
use crate::model::{
    CrawlLoad, CrawlState, HealthStatus, Interface, ListingState, StoredListing, Time, host_of,
};
use crate::store::{Save, Saved};

/// A visit makes one request at a time.
pub const VISITS_PER_HOST: usize = REQUESTS_PER_HOST;

/// A retired listing is erased when its card has been gone this long.
const FORGET_AFTER: Duration = Duration::from_secs(365 * 24 * 3600);

/// What one node remembers between visits.
#[derive(Default)]
pub(super) struct Crawler {
    robots: robots::RobotsCache,
    /// For public and for internal listings: either network can fail without the other.
    witnesses: [witnesses::Witnesses; 2],
}

/// What a visit showed about the card's host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostSignal {
    Answered,
    TimedOut,
    /// It sent `Retry-After`.
    AskedToWait(Duration),
    Nothing,
}

/// Why a leased listing goes back unvisited.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Postponement {
    /// Its host has a long queue, or asked for a pause.
    HostBusy,
    HostTimesOut,
}

impl Registry {
    pub async fn lease_due(
        &self,
        node: u64,
        lease: Duration,
        limit: usize,
    ) -> Result<Vec<CrawlState>> {
        let now = self.clock.now();
        Ok(self.store.lease_due(node, now, now + lease, limit).await?)
    }

    /// Renews this node's leases, or with no time gives them up.
    pub async fn extend_leases(&self, node: u64, lease: Duration) -> Result<()> {
        Ok(self.store.extend_leases(node, self.clock.now() + lease).await?)
    }

    pub async fn crawl_load(&self) -> Result<CrawlLoad> {
        Ok(self.store.crawl_load(self.clock.now()).await?)
    }

    /// Visits a leased listing, up to the write that ends the lease.
    pub async fn visit(&self, mut watch: CrawlState) -> Result<(HostSignal, VisitResult)> {
        let health_before = watch.status.health.status;
        // A node that starts during an outage has no other way to know whom to ask.
        if watch.status.fetch_problem.is_none() {
            self.witnesses(&watch).remember(&watch.memory.card_url);
        }
        let is_due = !watch.memory.probe_pending || watch.memory.fetch_due_at <= self.clock.now();
        let fetched = if is_due { Some(self.fetch_again(&watch).await) } else { None };
        let signal = fetched.as_ref().map_or(HostSignal::Nothing, |fetched| fetched.signal(&watch));
        let omen = fetched.as_ref().map_or(Omen::None, Fetched::omen);

        // Most visits find no change, and never load the large record.
        if fetched.as_ref().is_none_or(|fetched| fetched.leaves_record_alone(&watch)) {
            if let Some(Fetched::Unchanged(page)) = &fetched {
                self.note_fetched(&mut watch, page);
            }
            self.check_health(&mut watch, omen).await;
            return Ok((signal, self.watch_only(watch, health_before).await?));
        }
        let record = self.draft(&watch.listing_id).await?.record;
        let mut draft = ListingEdit::from(StoredListing { record, watch });
        if let Some(fetched) = fetched {
            draft = self.apply_fetch(draft, fetched).await?;
        }
        self.check_health(&mut draft.watch, omen).await;
        Ok((signal, VisitResult(draft.into_save(self.clock.now()))))
    }

    /// Gives a leased listing back, to be visited no sooner than `until`.
    pub async fn postpone(
        &self,
        mut watch: CrawlState,
        until: Time,
        why: Postponement,
    ) -> Result<()> {
        let health_before = watch.status.health.status;
        if why == Postponement::HostTimesOut {
            let problem =
                "Requests to its host keep timing out, so the crawler waits before it tries again.";
            watch.status.fetch_problem = Some(problem.to_owned());
            // Nothing shows that this endpoint is down, but its old `up` is no longer believable.
            if health_before.is_answering() && watch.probes_card_host() {
                watch.forget_health(Some(problem.to_owned()));
            }
        }
        self.expire_health(&mut watch);
        watch.due_at = Some(until);
        self.finish_visit(self.watch_only(watch, health_before).await?).await
    }

    /// A conflict means that a submission or an owner got there first, with newer facts.
    pub async fn finish_visit(&self, VisitResult(save): VisitResult) -> Result<()> {
        let (id, revision) = (save.watch.listing_id.clone(), save.watch.revision);
        let (now, memory) = (self.clock.now(), &save.watch.memory);
        let is_forgotten =
            memory.retired && memory.missing_since.is_some_and(|since| since + FORGET_AFTER <= now);
        match self.store.save(save).await? {
            Saved::Conflict => self.store.abandon_lease(&id, revision).await?,
            Saved::Done if is_forgotten => self.store.remove(&id, now).await?,
            Saved::Done => {}
        }
        Ok(())
    }

    async fn watch_only(
        &self,
        watch: CrawlState,
        health_before: HealthStatus,
    ) -> Result<VisitResult> {
        let is_news = watch.status.health.status != health_before
            && self.store.state(&watch.listing_id).await? == Some(ListingState::Listed);
        let announce_at = is_news.then(|| self.clock.now());
        Ok(VisitResult(Save { watch, record: None, version: None, announce_at, site_quota: None }))
    }

    fn witnesses(&self, watch: &CrawlState) -> &witnesses::Witnesses {
        &self.crawler.witnesses[usize::from(watch.memory.internal)]
    }
}

/// A visit's findings, still to be stored. The host is free for its next visit meanwhile.
pub struct VisitResult(Save);

impl CrawlState {
    fn probes_card_host(&self) -> bool {
        let endpoint = self.memory.probe_target.as_ref().and_then(Interface::http_url);
        endpoint.is_some_and(|endpoint| host_of(&endpoint) == host_of(&self.memory.card_url))
    }
}

impl Fetched {
    fn signal(&self, watch: &CrawlState) -> HostSignal {
        match self {
            // Only a first refusal pauses the host, or one tenant could keep its neighbours waiting.
            Self::Refused(page) if watch.memory.fetch_failures == 0 => {
                page.asked_to_wait().map_or(HostSignal::Answered, HostSignal::AskedToWait)
            }
            Self::Unchanged(_) | Self::Changed(_) | Self::Refused(_) => HostSignal::Answered,
            Self::Failed(FetchError::Timeout(_)) => HostSignal::TimedOut,
            Self::Failed(_) | Self::Disallowed => HostSignal::Nothing,
        }
    }

    fn omen(&self) -> Omen {
        match self {
            Self::Refused(page) if page.status == 429 => Omen::RateLimited,
            Self::Failed(FetchError::Timeout(_)) => Omen::Hung,
            _ => Omen::None,
        }
    }

    fn leaves_record_alone(&self, watch: &CrawlState) -> bool {
        matches!(self, Self::Unchanged(_)) && !watch.memory.signed && !watch.memory.retired
    }
}
