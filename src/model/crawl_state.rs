//! A listing's crawl state, as it is stored.

use serde::{Deserialize, Deserializer, Serialize};
use url::Url;

use super::{Finding, Health, Interface, SignatureVerdict, Team, Time, UptimeLog, host_of};

/// The small part of a listing, rewritten at each crawl. A crawl that finds no change needs no more.
#[derive(Clone, Debug)]
pub struct CrawlState {
    pub listing_id: String,
    /// Rises with every write and lease; a write made from an older one is refused. 0 is unsaved.
    pub revision: i64,
    /// When a worker should next fetch or probe; none for a listing that is left alone.
    pub due_at: Option<Time>,
    /// When a fetch that has been put off was due.
    pub postponed_from: Option<Time>,
    pub status: CrawlStatus,
    pub memory: CrawlMemory,
    pub uptime: UptimeLog,
}

impl CrawlState {
    /// Returns the state of a listing that has not been crawled yet.
    pub fn new(listing_id: String, card_url: Url, now: Time) -> Self {
        Self {
            listing_id,
            revision: 0,
            due_at: Some(now),
            postponed_from: None,
            status: CrawlStatus::default(),
            memory: CrawlMemory::new(card_url, now),
            uptime: UptimeLog::default(),
        }
    }

    /// Sets the health back to `unchecked`, with the reason if there is one.
    pub fn forget_health(&mut self, evidence: Option<String>) {
        self.status.health = Health { evidence, ..Health::default() };
        (self.status.probe_findings, self.memory.silent_since) = (Vec::new(), None);
    }

    /// Returns the URL at which each refresh starts.
    pub fn fetch_url(&self) -> &Url {
        self.status.redirected_from.as_ref().unwrap_or(&self.memory.card_url)
    }

    /// Sets the interfaces to probe, and forgets what was known of any other.
    pub fn set_probe_targets(&mut self, targets: Vec<Interface>) {
        if !self.memory.probe_targets.iter().all(|old| targets.contains(old)) {
            let Health { mut interfaces, checked_at, .. } = std::mem::take(&mut self.status.health);
            // A failure of the interfaces that stay says nothing about the agent's new ones.
            interfaces.retain(|it| targets.contains(&it.interface) && it.status.is_answering());
            self.forget_health(None);
            self.status.health = Health::best_of(interfaces, checked_at);
        }
        self.memory.probe_targets = targets;
    }

    /// Returns whether a probed endpoint is on the host that serves the card.
    pub fn probes_card_host(&self) -> bool {
        let mut endpoints = self.memory.probe_targets.iter().filter_map(Interface::http_url);
        endpoints.any(|endpoint| host_of(&endpoint) == host_of(&self.memory.card_url))
    }
}

/// What crawling has shown, for readers of the listing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CrawlStatus {
    pub fetched_at: Time,
    pub fetch_problem: Option<String>,
    /// The URL on another origin that is fetched, and leads to the card by a temporary redirect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub redirected_from: Option<Url>,
    pub health: Health,
    /// Faults that only calling the endpoints shows.
    #[serde(alias = "probe_finding", deserialize_with = "list_or_one")]
    pub probe_findings: Vec<Finding>,
    /// Its URL has given no listable card for half a refresh interval.
    #[serde(default)]
    pub is_stale: bool,
}

impl CrawlStatus {
    /// Returns whether search would show or route the listing differently than with `other`.
    pub fn differs_for_search(&self, other: &Self) -> bool {
        let [own, others] = [self, other]
            .map(|status| status.health.interfaces.iter().map(|it| (it.status, &it.call_as)));
        (self.is_stale, self.health.status) != (other.is_stale, other.health.status)
            || !own.eq(others)
    }
}

/// Reads a list that the first stored format kept as one value or null.
fn list_or_one<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored<T> {
        List(Vec<T>),
        One(Option<T>),
    }
    Ok(match Stored::deserialize(from)? {
        Stored::List(list) => list,
        Stored::One(one) => one.into_iter().collect(),
    })
}

/// What the crawler carries from one crawl to the next.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CrawlMemory {
    pub card_url: Url,
    pub internal: bool,
    /// The listing's team, whose fetch profiles apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub team: Option<Team>,
    /// The card's URL as a publisher gave it, without which no stored credential is sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vouched_url: Option<Url>,
    /// The card takes a stored credential, so a refresh does not first ask without one.
    #[serde(default)]
    pub is_protected: bool,
    /// The listing follows a Kubernetes Service, which alone may serve its card.
    #[serde(default)]
    pub refuses_redirects: bool,
    /// Found through a source and never submitted, so robots.txt applies.
    pub discovered: bool,
    /// A hash of the stored bytes, for origins that send no validator.
    pub body_hash: String,
    pub validators: Validators,
    /// The verdict rests on keys, which can change while the card does not.
    pub signed: bool,
    pub retired: bool,
    #[serde(alias = "probe_target", deserialize_with = "list_or_one")]
    pub probe_targets: Vec<Interface>,
    /// The card describes a way to authenticate, so a refusal by the endpoint is to be expected.
    #[serde(default)]
    pub has_scheme: bool,
    /// The card announces an extended card, which can change while the card does not.
    #[serde(default)]
    pub has_extended_card: bool,
    /// The next crawl is for a probe, and fetches only if `fetch_due_at` has come.
    pub probe_pending: bool,
    pub fetch_due_at: Time,
    pub fetch_failures: u32,
    /// The first of the current run of failed fetches.
    pub missing_since: Option<Time>,
    /// When an interface gave no answer, until the next probe settles whether it is down.
    pub silent_since: Option<Time>,
    /// What the operator approved, for as long as the record has another address or key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approved: Option<Box<ApprovedSource>>,
}

/// Where an approved card was served, and who vouched for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApprovedSource {
    pub card_url: Url,
    pub signature: SignatureVerdict,
}

impl CrawlMemory {
    /// Returns the memory of a card that is due now.
    pub fn new(card_url: Url, now: Time) -> Self {
        Self {
            card_url,
            internal: false,
            team: None,
            vouched_url: None,
            is_protected: false,
            refuses_redirects: false,
            discovered: false,
            body_hash: String::new(),
            validators: Validators::default(),
            signed: false,
            retired: false,
            probe_targets: Vec::new(),
            has_scheme: false,
            has_extended_card: false,
            probe_pending: false,
            fetch_due_at: now,
            fetch_failures: 0,
            missing_since: None,
            silent_since: None,
            approved: None,
        }
    }
}

/// The headers that make a request conditional.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Validators {
    pub etag: Option<String>,
    pub last_modified: Option<String>,
}
