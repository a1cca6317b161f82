//! The four kinds of work that nodes share: listings, discovered URLs, sources and owners' proofs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use url::Url;

use super::dispatcher::Queue;
use super::hosts::{Turn, Urgency, Wait};
use crate::model::{CrawlState, DiscoveredUrl, Owner, Source};
use crate::registry::{Claims, Crawler, Discovery, Result, Sources};

/// A crashed node's listings come due again after this long. A live node renews its leases.
pub(super) const LEASE: Duration = Duration::from_secs(12);

/// The listings that are due for a crawl.
pub(super) struct DueListings {
    crawler: Arc<Crawler>,
    /// The name on this node's leases.
    node: AtomicU64,
}

impl DueListings {
    /// Makes the queue of a node with no lease yet.
    pub fn new(crawler: Arc<Crawler>) -> Self {
        Self { crawler, node: AtomicU64::new(rand::random()) }
    }

    /// Lets this node's leases run for so much longer.
    pub async fn extend_leases(&self, lease: Duration) -> Result<()> {
        self.crawler.extend_leases(self.node.load(Ordering::Relaxed), lease).await
    }
}

impl Queue for DueListings {
    type Item = CrawlState;
    const BATCH: usize = 256;
    const MOST_RUNNING: usize = 512;

    async fn take_due(&self, limit: usize) -> Result<Vec<CrawlState>> {
        self.crawler.lease_due(self.node.load(Ordering::Relaxed), LEASE, limit).await
    }

    fn url(crawl: &CrawlState) -> &Url {
        crawl.fetch_url()
    }

    fn urgency(&self, crawl: &CrawlState) -> Urgency {
        // The probe that settles whether an agent is down must not wait for its host to recover.
        Urgency {
            patience: self.crawler.patience(crawl),
            ignores_timeouts: crawl.memory.probe_pending
                && (crawl.memory.silent_since.is_some() || crawl.status.health.evidence.is_none()),
        }
    }

    async fn run(&self, crawl: CrawlState, turn: Turn) -> Result<()> {
        let (feedback, finished) = self.crawler.crawl(crawl).await?;
        turn.end(feedback);
        self.crawler.finish(finished).await
    }

    async fn postpone(&self, crawl: CrawlState, wait: Wait) -> Result<()> {
        self.crawler.postpone(crawl, wait.delay, wait.why).await
    }

    /// Some lease now has no crawl behind it. Under a new name this node no longer renews it.
    fn lost_item(&self) {
        self.node.store(rand::random(), Ordering::Relaxed);
    }
}

impl Queue for Arc<Discovery> {
    type Item = DiscoveredUrl;
    const BATCH: usize = 64;
    const MOST_RUNNING: usize = 128;

    async fn take_due(&self, limit: usize) -> Result<Vec<DiscoveredUrl>> {
        Discovery::take_due(self, limit).await
    }

    fn url(found: &DiscoveredUrl) -> &Url {
        &found.url
    }

    fn urgency(&self, found: &DiscoveredUrl) -> Urgency {
        Urgency { patience: self.patience(found), ignores_timeouts: false }
    }

    async fn run(&self, found: DiscoveredUrl, turn: Turn) -> Result<()> {
        self.follow(&found).await.map(|feedback| turn.end(feedback))
    }

    async fn postpone(&self, found: DiscoveredUrl, wait: Wait) -> Result<()> {
        Discovery::postpone(self, &found, Some(wait.delay)).await
    }
}

impl Queue for Arc<Sources> {
    type Item = Source;
    const BATCH: usize = 4;
    const MOST_RUNNING: usize = 4;

    async fn take_due(&self, limit: usize) -> Result<Vec<Source>> {
        Sources::take_due(self, limit).await
    }

    fn url(source: &Source) -> &Url {
        &source.url
    }

    fn urgency(&self, _: &Source) -> Urgency {
        Urgency::NOW
    }

    async fn run(&self, source: Source, _turn: Turn) -> Result<()> {
        self.crawl(source).await
    }

    async fn postpone(&self, source: Source, wait: Wait) -> Result<()> {
        Sources::postpone(self, &source, wait.delay).await
    }
}

impl Queue for Arc<Claims> {
    type Item = Owner;
    const BATCH: usize = 32;
    const MOST_RUNNING: usize = 64;

    async fn take_due(&self, limit: usize) -> Result<Vec<Owner>> {
        Claims::take_due(self, limit).await
    }

    fn url(owner: &Owner) -> &Url {
        &owner.origin
    }

    fn urgency(&self, _: &Owner) -> Urgency {
        Urgency::NOW
    }

    async fn run(&self, owner: Owner, _turn: Turn) -> Result<()> {
        self.recheck(&owner).await.map(drop)
    }

    async fn postpone(&self, owner: Owner, wait: Wait) -> Result<()> {
        Claims::postpone(self, &owner, wait.delay).await
    }
}
