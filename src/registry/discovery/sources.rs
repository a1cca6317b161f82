//! The operator's sources, crawled again each refresh interval.

use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::Manifests;
use super::documents::{Directory, read_directory};
use super::manifests::MAX_DOCUMENT_BYTES;
use crate::fetch::{Download, Downloaded, Fetcher};
use crate::judge::Address;
use crate::model::format::JsonLimits;
use crate::model::{
    Action, Actor, Clock, DiscoveredKind, DiscoveredUrl, Principal, Reach, Scope, Source, hash_of,
};
use crate::registry::input::{plausible_id, require_found, url_argument};
use crate::registry::{Error, Result, Settings, require_admin};
use crate::store::Store;

const LIST_PAGE_ROWS: usize = 100;
/// Ends a source that never does. A feed goes on from its cursor at the next crawl.
const MAX_PAGES: usize = 2000;
/// The operator chose the source, so its URLs are free of the site quota.
const SCOPE: Option<Scope> = Some(Scope::Admin);

/// Manages and crawls the operator's sources.
pub struct Sources {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) clock: Clock,
    pub(in crate::registry) settings: Arc<Settings>,
    pub(in crate::registry) fetcher: Fetcher,
    pub(in crate::registry) manifests: Arc<Manifests>,
}

impl Sources {
    /// Adds a manifest, a domain that has one, a change feed or a list of agents. It is due at once.
    pub async fn add(&self, principal: &Principal, typed: &str) -> Result<Source> {
        require_admin(principal)?;
        let url = url_argument(&self.fetcher, typed, principal.reach()).await?;
        let id = hash_of(url.as_str())[..12].to_owned();
        let event = Actor::of(principal).did(Action::AddSource, &id, self.clock.now());
        self.store.add_source(url.as_str(), event).await?;
        Ok(Source { id, url, cursor: None, crawled_at: None, outcome: None })
    }

    /// Removes a source. The listings that it gave stay.
    pub async fn remove(&self, principal: &Principal, id: &str) -> Result<()> {
        require_admin(principal)?;
        let event =
            Actor::of(principal).did(Action::RemoveSource, plausible_id(id)?, self.clock.now());
        require_found(self.store.remove_source(event).await?)
    }

    /// Returns a page of sources, each with its last outcome.
    pub async fn list(&self, principal: &Principal, offset: u32) -> Result<Vec<Source>> {
        require_admin(principal)?;
        Ok(self.store.sources(offset).await?)
    }

    /// Takes up to `limit` sources that are due.
    pub async fn take_due(&self, limit: usize) -> Result<Vec<Source>> {
        let now = self.clock.now();
        Ok(self
            .store
            .take_due_sources(now, now + self.settings.refresh_interval, limit as i64)
            .await?)
    }

    /// Has a source crawled after a delay.
    pub async fn postpone(&self, source: &Source, delay: Duration) -> Result<()> {
        Ok(self.store.reschedule_source(&source.id, self.clock.now() + delay).await?)
    }

    /// Crawls a source, and stores the outcome.
    pub async fn crawl(&self, mut source: Source) -> Result<()> {
        source.crawled_at = Some(self.clock.now());
        source.outcome = Some(match self.queue_urls(&mut source).await {
            Ok(found) => format!("It gave {found} URLs."),
            Err(error) => error.to_string(),
        });
        Ok(self.store.finish_source(&source).await?)
    }

    async fn queue_urls(&self, source: &mut Source) -> Result<usize> {
        let url = source.url.clone();
        let permitted = self.fetcher.policy().check_url(&url, Reach::Internal);
        permitted.map_err(|refusal| Error::Unprocessable(refusal.to_string()))?;
        let mut page = if Address::from(url.clone()).is_origin() {
            let manifest = self.manifests.find(&url, Reach::Internal).await;
            manifest.ok_or_else(|| {
                Error::Unprocessable("No manifest was found on this domain.".to_owned())
            })?
        } else {
            self.source_page(
                source,
                with_query(&url, source.cursor.iter().map(|cursor| ("cursor", cursor.clone()))),
            )
            .await?
        };
        let stale = self.clock.now() - self.settings.longest_back_off();
        let (mut found, mut offset, mut previous) = (0, 0, Vec::new());
        for _ in 0..MAX_PAGES {
            let (cards, next_query, next_cursor) = match read_directory(&page.body, &page.url) {
                Some(Directory::Manifest { .. }) => {
                    let urls = self.manifests.urls_in(page, SCOPE).await;
                    self.store.add_discovered_urls(&urls, stale, i64::MAX).await?;
                    return Ok(urls.len());
                }
                Some(Directory::Feed { cards, rows, next_cursor }) => {
                    let is_further = rows > 0 && next_cursor != source.cursor;
                    let query = next_cursor
                        .clone()
                        .filter(|_| is_further)
                        .map(|cursor| vec![("cursor", cursor)]);
                    (cards, query, next_cursor)
                }
                // A server that ignores `offset` sends the same page again.
                Some(Directory::List { cards, rows })
                    if rows == 0 || offset > 0 && cards == previous =>
                {
                    break;
                }
                Some(Directory::List { cards, rows }) => {
                    (offset, previous) = (offset + rows, cards.clone());
                    (
                        cards,
                        Some(vec![
                            ("limit", LIST_PAGE_ROWS.to_string()),
                            ("offset", offset.to_string()),
                        ]),
                        None,
                    )
                }
                None => {
                    return Err(Error::Unprocessable(
                        "It is not a manifest, a change feed or a list of agents.".to_owned(),
                    ));
                }
            };
            found += cards.len();
            let urls: Vec<DiscoveredUrl> = cards
                .into_iter()
                .map(|url| self.manifests.discovered(url, DiscoveredKind::Card, &page, SCOPE))
                .collect();
            self.store.add_discovered_urls(&urls, stale, i64::MAX).await?;
            source.cursor = next_cursor;
            let Some(query) = next_query else { break };
            page = self.source_page(source, with_query(&url, query)).await?;
        }
        Ok(found)
    }

    async fn source_page(&self, source: &mut Source, url: Url) -> Result<Downloaded> {
        let page = self
            .fetcher
            .download(Download::new(&url, Reach::Internal, MAX_DOCUMENT_BYTES), &mut Vec::new())
            .await;
        let page = page.map_err(|error| Error::Unprocessable(error.to_string()))?;
        // The feed no longer knows the cursor, so the next crawl starts from its beginning.
        if page.status == 410 {
            source.cursor = None;
        }
        if page.is_success() {
            let within_limits = JsonLimits::DIRECTORY.check(&page.body);
            within_limits
                .map_err(|excess| Error::Unprocessable(format!("It cannot be read: {excess}.")))?;
            Ok(page)
        } else {
            Err(Error::Unprocessable(format!("It answers {}.", page.status)))
        }
    }
}

/// The URL with these parameters in place of any of the same names.
fn with_query(url: &Url, pairs: impl IntoIterator<Item = (&'static str, String)>) -> Url {
    let pairs: Vec<_> = pairs.into_iter().collect();
    let mut changed = url.clone();
    if !pairs.is_empty() {
        let kept = url.query_pairs().filter(|(name, _)| pairs.iter().all(|(new, _)| new != name));
        changed.query_pairs_mut().clear().extend_pairs(kept).extend_pairs(&pairs);
    }
    changed
}
