//! One crawl of a leased listing, from the lease to the write that ends it.

use std::sync::Arc;
use std::time::Duration;

use super::prober::HostCondition;
use super::refresher::Refetched;
use super::schedule::{forget_future_times, is_fetch_due, note_fetched};
use super::{OutageDetector, Prober, Refresher};
use crate::fetch::{FetchError, REQUESTS_PER_HOST};
use crate::model::{
    Actor, Clock, CrawlState, CrawlStatus, ListingState, StoredListing, Visibility,
};
use crate::registry::edit::{Editor, ListingEdit, health_event};
use crate::registry::{Result, Settings};
use crate::store::{Admission, Save, Saved, Store};

/// How many crawls of one host run at once. A crawl makes one request at a time.
pub const CRAWLS_PER_HOST: usize = REQUESTS_PER_HOST;
/// A retired listing is erased when its card has been gone this long.
const FORGET_AFTER: Duration = Duration::from_secs(365 * 24 * 3600);

/// What a crawl showed about the card's host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostFeedback {
    Answered,
    TimedOut,
    /// It sent `Retry-After`.
    AskedToWait(Duration),
    Nothing,
}

/// Why a leased listing goes back uncrawled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Postponement {
    /// Its host has a long queue, or asked for a pause.
    HostBusy,
    HostTimesOut,
}

/// What a crawl found, still to be stored. The host is free for its next crawl meanwhile.
pub struct FinishedCrawl(Save);

/// Leases due listings, and crawls them.
pub struct Crawler {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) clock: Clock,
    pub(in crate::registry) settings: Arc<Settings>,
    pub(in crate::registry) editor: Arc<Editor>,
    pub(in crate::registry) refresher: Arc<Refresher>,
    pub(in crate::registry) prober: Arc<Prober>,
    pub(in crate::registry) outages: Arc<OutageDetector>,
}

impl Crawler {
    /// Leases up to `limit` due listings to a node.
    pub async fn lease_due(
        &self,
        node: u64,
        lease: Duration,
        limit: usize,
    ) -> Result<Vec<CrawlState>> {
        let now = self.clock.now();
        let mut leased = self.store.lease_due(node, now, now + lease, limit).await?;
        leased.iter_mut().for_each(|crawl| forget_future_times(crawl, &self.settings, now));
        Ok(leased)
    }

    /// Renews a node's leases, or with no time gives them up.
    pub async fn extend_leases(&self, node: u64, lease: Duration) -> Result<()> {
        let now = self.clock.now();
        Ok(self.store.extend_leases(node, now, now + lease).await?)
    }

    /// Returns how much longer pauses of its host may hold a listing back. One tenant of a host
    /// must not keep its neighbours from their refreshes.
    pub fn patience(&self, crawl: &CrawlState) -> Duration {
        let intervals = if crawl.memory.fetch_failures == 0 { 2 } else { 4 };
        let deadline = crawl.memory.fetch_due_at + self.settings.refresh_interval * intervals;
        (deadline - self.clock.now()).to_std().unwrap_or_default()
    }

    /// Crawls a leased listing, up to the write that ends the lease.
    pub async fn crawl(&self, mut crawl: CrawlState) -> Result<(HostFeedback, FinishedCrawl)> {
        let before = crawl.status.clone();
        crawl.postponed_from = None;
        // A node that starts during an outage has no other way to know whom to ask.
        if crawl.status.fetch_problem.is_none() {
            self.outages.remember_host(&crawl);
        }
        let is_due = is_fetch_due(&crawl, &self.settings, self.clock.now());
        let fetched = if is_due { Some(self.refresher.fetch(&crawl).await) } else { None };
        let feedback = fetched.as_ref().map_or(HostFeedback::Nothing, |it| feedback_of(it, &crawl));
        let condition = fetched.as_ref().map_or(HostCondition::Normal, condition_of);

        // Most crawls find no change, and never load the large record.
        let memory = &crawl.memory;
        let needs_record =
            memory.signed || memory.retired || memory.has_extended_card && memory.team.is_some();
        let fetched = match fetched {
            Some(Refetched::Unchanged(page)) if !needs_record => {
                note_fetched(&mut crawl, &page, &self.settings, self.clock.now());
                None
            }
            other => other,
        };
        let Some(fetched) = fetched else {
            self.prober.check_health(&mut crawl, condition).await;
            return Ok((feedback, self.without_record(crawl, &before).await?));
        };
        let record = self.editor.open(&crawl.listing_id).await?.record;
        let edit = ListingEdit::from(StoredListing { record, crawl });
        let mut edit = self.refresher.apply(edit, fetched).await?;
        self.prober.check_health(&mut edit.crawl, condition).await;
        let save = edit.into_save(&Actor::registry(), &self.settings, self.clock.now());
        Ok((feedback, FinishedCrawl(save)))
    }

    /// Gives a leased listing back, to be crawled after a delay. It counts as overdue meanwhile.
    pub async fn postpone(
        &self,
        mut crawl: CrawlState,
        delay: Duration,
        why: Postponement,
    ) -> Result<()> {
        let before = crawl.status.clone();
        if why == Postponement::HostTimesOut {
            let problem =
                "Requests to its host keep timing out, so the crawler waits before it tries again.";
            crawl.status.fetch_problem = Some(problem.to_owned());
            // Nothing shows that this endpoint is down, but its old `up` is no longer believable.
            if before.health.status.is_answering() && crawl.probes_card_host() {
                crawl.forget_health(Some(problem.to_owned()));
            }
        }
        self.prober.expire_health(&mut crawl);
        let until = self.clock.now() + delay;
        crawl.postponed_from = Some(crawl.memory.fetch_due_at).filter(|&due_at| due_at < until);
        crawl.due_at = Some(until);
        self.finish(self.without_record(crawl, &before).await?).await
    }

    /// Stores what a crawl found. After a conflict it stores nothing, because a submission or an
    /// owner got there first, with newer facts.
    pub async fn finish(&self, FinishedCrawl(save): FinishedCrawl) -> Result<()> {
        let (id, revision) = (save.crawl.listing_id.clone(), save.crawl.revision);
        let (now, memory) = (self.clock.now(), &save.crawl.memory);
        let is_forgotten =
            memory.retired && memory.missing_since.is_some_and(|since| since + FORGET_AFTER <= now);
        match self.store.save(save).await? {
            Saved::Conflict | Saved::Refused(_) => self.store.abandon_lease(&id, revision).await?,
            Saved::Done if is_forgotten => self.store.erase(&id, revision + 1, now).await?,
            Saved::Done => {}
        }
        Ok(())
    }

    async fn without_record(
        &self,
        crawl: CrawlState,
        before: &CrawlStatus,
    ) -> Result<FinishedCrawl> {
        let (id, at, mut events) = (&crawl.listing_id, self.clock.now(), Vec::new());
        let is_announced = crawl.status.differs_for_search(before)
            && self.store.state(&Visibility::Everything, id).await? == Ok(ListingState::Listed);
        if is_announced
            && let Some(kind) = health_event(before.health.status, crawl.status.health.status)
        {
            events.push(Actor::registry().caused(kind, id, at));
        }
        Ok(FinishedCrawl(Save {
            is_announced,
            admission: Admission::default(),
            record: None,
            replaced_card: None,
            concealed_from: None,
            merged: None,
            at,
            crawl,
            events,
        }))
    }
}

fn feedback_of(fetched: &Refetched, crawl: &CrawlState) -> HostFeedback {
    match fetched {
        // Only a listing's first refusal pauses the host, or one tenant could keep it paused.
        Refetched::Refused(page) if crawl.memory.fetch_failures == 0 => {
            page.asked_to_wait().map_or(HostFeedback::Answered, HostFeedback::AskedToWait)
        }
        Refetched::Unchanged(_) | Refetched::Changed(_) | Refetched::Refused(_) => {
            HostFeedback::Answered
        }
        Refetched::Failed(FetchError::Timeout(_)) => HostFeedback::TimedOut,
        Refetched::Failed(_) | Refetched::Disallowed => HostFeedback::Nothing,
    }
}

fn condition_of(fetched: &Refetched) -> HostCondition {
    match fetched {
        Refetched::Refused(page) if page.status == 429 => HostCondition::RateLimited,
        Refetched::Failed(FetchError::Timeout(_)) => HostCondition::Hung,
        _ => HostCondition::Normal,
    }
}
