//! Which of the operator's fetch profiles a piece of work may use.

use url::Url;

use crate::model::{CrawlState, Team, base_path};

/// On whose behalf requests are made.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ProfileAccess {
    /// The teams whose profiles apply, beside those of no team.
    pub teams: Vec<Team>,
    /// A card's URL, as a caller with the `publish` scope gave it. Stored credentials go to its
    /// origin alone, so no card, manifest or redirect can choose who gets one.
    pub vouched_url: Option<Url>,
}

impl ProfileAccess {
    /// The access of an anonymous caller: no credential, and nothing of a team's.
    pub const NONE: Self = Self { teams: Vec::new(), vouched_url: None };

    /// Returns the access of a listing's own crawls. It has no credential once a redirect has moved
    /// the listing from the place that a publisher gave.
    pub fn of(crawl: &CrawlState) -> Self {
        let vouched_url =
            crawl.memory.vouched_url.clone().filter(|url| is_same_place(url, crawl.fetch_url()));
        Self { teams: crawl.memory.team.iter().cloned().collect(), vouched_url }
    }

    /// Returns the same access, but for the credentials.
    pub fn without_credential(&self) -> Self {
        Self { teams: self.teams.clone(), vouched_url: None }
    }

    /// Returns the access for the URLs that a card names. A card that a redirect fetched from
    /// another origin is a stranger's.
    pub fn for_card_at(&self, card_url: &Url) -> Self {
        if self.vouches_for(card_url) { self.clone() } else { self.without_credential() }
    }

    /// Returns the URL that is vouched for, if it is one of this card's well-known spellings.
    pub fn vouched_url_at(&self, card_url: &Url) -> Option<&Url> {
        self.vouched_url.as_ref().filter(|url| is_same_place(url, card_url))
    }

    pub(super) fn vouches_for(&self, url: &Url) -> bool {
        self.vouched_url.as_ref().is_some_and(|vouched| vouched.origin() == url.origin())
    }
}

fn is_same_place(one: &Url, other: &Url) -> bool {
    (one.origin(), base_path(one), one.query()) == (other.origin(), base_path(other), other.query())
}
