//! Sources, and the URLs that discovery finds and tries.

use serde::Serialize;
use url::Url;
use utoipa::ToSchema;

use super::{ListingState, Scope, Time, word_enum};

/// A manifest, change feed or list of agents that is crawled on schedule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Source {
    pub id: String,
    #[schema(value_type = String)]
    pub url: Url,
    #[serde(skip)]
    pub cursor: Option<String>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub crawled_at: Option<Time>,
    /// What the last crawl found or why it failed, and how many of the URLs failed.
    pub outcome: Option<String>,
    /// The last crawl could not read it, or one of its nested catalogs.
    pub failed: bool,
    pub urls: UrlCounts,
}

impl Source {
    /// Returns whether it, or any URL that it names, is failing.
    pub fn needs_attention(&self) -> bool {
        self.failed || self.urls.failed > 0
    }
}

/// How many of a source's URLs have each outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct UrlCounts {
    /// They gave a card, and have a listing.
    pub found: i64,
    pub failed: i64,
    /// They are still to be tried.
    pub waiting: i64,
}

impl UrlCounts {
    /// Returns how many URLs the source names.
    pub fn total(&self) -> i64 {
        self.found + self.failed + self.waiting
    }
}

word_enum! {
    /// What became of a URL that a source names. The stored words sort in this order.
    pub enum UrlOutcome { Failed, Found, Waiting }
}

/// One URL that a source names, and what became of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceUrl {
    pub url: String,
    pub outcome: UrlOutcome,
    /// The id and the present state of the listing that it gave.
    pub listing: Option<(String, ListingState)>,
    pub problem: Option<String>,
    pub tried_at: Option<Time>,
}

/// What one try of a discovered URL came to.
#[derive(Clone, Debug, Default)]
pub struct UrlAttempt {
    pub at: Time,
    pub listing_id: Option<String>,
    pub problem: Option<String>,
    /// A block covers its host.
    pub is_blocked: bool,
    pub retry_at: Option<Time>,
}

word_enum! {
    /// What a discovered URL is expected to serve. `Submission` is a card that someone
    /// submitted while its host did not answer in time.
    pub enum DiscoveredKind { Card, Manifest, Submission }
}

/// A discovered URL that is still to be tried.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiscoveredUrl {
    pub url: Url,
    pub kind: DiscoveredKind,
    /// It was named from an allowed internal network, so it may lead into one.
    pub internal: bool,
    /// The site whose manifest named it, unless the operator chose the source.
    pub found_on: Option<String>,
    /// The scope of whoever set off the discovery.
    pub scope: Option<Scope>,
    pub found_at: Time,
    /// The sample requests that the manifest gives for it, if the manifest may speak for it.
    pub representative_queries: Option<Vec<String>>,
}
