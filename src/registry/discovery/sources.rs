//! The operator's sources, crawled again each refresh interval.

use std::sync::Arc;
use std::time::Duration;

use url::{Position, Url};

use super::Manifests;
use super::documents::{Directory, Skipped, read_directory};
use super::manifests::{MAX_DOCUMENT_BYTES, is_meant_as_json, why_no_cards, why_unreadable};
use crate::fetch::{Download, Downloaded, Fetcher};
use crate::judge::Address;
use crate::model::format::JsonLimits;
use crate::model::{
    Action, Actor, AuditDetails, Clock, DiscoveredKind, DiscoveredUrl, Event, ListQuery, Paged,
    Principal, Reach, Scope, Source, SourceUrl, Time, UrlCounts, hash_of,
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
        self.store
            .add_source(url.as_str(), self.event(principal, Action::AddSource, &id, &url))
            .await?;
        self.get(principal, &id).await
    }

    /// Has a source crawled at once, and each of its URLs that gave no card tried again.
    pub async fn crawl_now(&self, principal: &Principal, id: &str) -> Result<()> {
        let url = self.get(principal, id).await?.url;
        Ok(self.store.retry_source(self.event(principal, Action::CrawlSource, id, &url)).await?)
    }

    /// Removes a source. The listings that it gave stay.
    pub async fn remove(&self, principal: &Principal, id: &str) -> Result<()> {
        let url = self.get(principal, id).await?.url;
        require_found(
            self.store.remove_source(self.event(principal, Action::RemoveSource, id, &url)).await?,
        )
    }

    /// Returns a page of sources, each with its last outcome.
    pub async fn list(&self, principal: &Principal, offset: u32) -> Result<Vec<Source>> {
        require_admin(principal)?;
        Ok(self.store.sources(offset).await?.into_iter().map(with_url_outcomes).collect())
    }

    /// Returns one source in the same way.
    pub async fn get(&self, principal: &Principal, id: &str) -> Result<Source> {
        require_admin(principal)?;
        self.store.source(plausible_id(id)?).await?.map(with_url_outcomes).ok_or(Error::NotFound)
    }

    /// Returns a page of a source's URLs with what became of each, the failed ones first.
    pub async fn urls(
        &self,
        principal: &Principal,
        source: &Source,
        query: &ListQuery,
    ) -> Result<Paged<SourceUrl>> {
        require_admin(principal)?;
        let total = match query.words.is_empty() {
            true => source.urls.total(),
            false => self.store.source_url_count(&source.id, &query.words).await?,
        };
        let (most, offset) = (ListQuery::PAGE_SIZE.into(), query.offset_within(total));
        Ok(Paged {
            rows: self.store.source_urls(&source.id, &query.words, most, offset).await?,
            offset,
            total,
        })
    }

    fn event(&self, principal: &Principal, action: Action, id: &str, url: &Url) -> Event {
        // The log is kept for good, and a query may hold a token.
        let details = AuditDetails::named(&url[..Position::AfterPath]);
        Actor::of(principal).did_with(action, id, details, self.clock.now())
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
        let mut skipped = Skipped::default();
        let outcome = self.queue_urls(&mut source, &mut skipped).await;
        source.failed = outcome.is_err();
        let outcome = outcome.unwrap_or_else(|error| error.to_string());
        source.outcome = Some(skipped.sentence().map(|it| it + " ").unwrap_or_default() + &outcome);
        Ok(self.store.finish_source(&source).await?)
    }

    /// Reads a source to its end, and says what it gave.
    async fn queue_urls(&self, source: &mut Source, all_skipped: &mut Skipped) -> Result<String> {
        let url = source.url.clone();
        let permitted = self.fetcher.policy().check_url(&url, Reach::Internal);
        permitted.map_err(|refusal| Error::Unprocessable(refusal.to_string()))?;
        let mut page = if Address::from(url.clone()).is_origin() {
            self.manifests.find(&url, Reach::Internal).await.map_err(Error::Unprocessable)?
        } else {
            self.source_page(
                source,
                with_query(&url, source.cursor.iter().map(|cursor| ("cursor", cursor.clone()))),
            )
            .await?
        };
        let stale = self.clock.now() - self.settings.longest_back_off();
        let (mut found, mut offset, mut previous, mut is_feed) = (0, 0, None, false);
        let first_cursor = source.cursor.clone();
        for _ in 0..MAX_PAGES {
            let (cards, next_query, next_cursor) = match read_directory(&page.body, &page.url) {
                Some(Directory::Manifest { .. }) => {
                    return self.queue_manifest(source, page, stale, all_skipped).await;
                }
                Some(Directory::Feed { cards, rows, next_cursor, skipped }) => {
                    all_skipped.add(skipped);
                    is_feed = true;
                    let is_further = rows > 0 && next_cursor != source.cursor;
                    let query = next_cursor
                        .clone()
                        .filter(|_| is_further)
                        .map(|cursor| vec![("cursor", cursor)]);
                    (cards, query, next_cursor)
                }
                Some(Directory::List { cards, rows, skipped }) => {
                    let entries = Some((cards.clone(), skipped.clone()));
                    // A server that ignores `offset` sends the same page again.
                    if rows == 0 || entries == previous {
                        break;
                    }
                    (offset, previous) = (offset + rows, entries);
                    all_skipped.add(skipped);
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
                    let why =
                        if is_meant_as_json(&page) { why_unreadable(&page) } else { String::new() };
                    let problem =
                        format!("It is not a manifest, a change feed or a list of agents. {why}");
                    return Err(Error::Unprocessable(problem.trim_end().to_owned()));
                }
            };
            found += cards.len();
            let urls: Vec<DiscoveredUrl> = cards
                .into_iter()
                .map(|url| self.manifests.discovered(url, DiscoveredKind::Card, &page, SCOPE))
                .collect();
            self.store.add_source_urls(&source.id, &urls, stale).await?;
            source.cursor = next_cursor;
            let Some(query) = next_query else { break };
            page = self.source_page(source, with_query(&url, query)).await?;
        }
        match (is_feed, found) {
            // A source whose format has changed has not dropped the URLs that it gave before, and a
            // feed's entries are read again once they are mended.
            (_, 0) if all_skipped.count > 0 => {
                source.cursor = first_cursor;
                Err(Error::Unprocessable("It gave no URL.".to_owned()))
            }
            (true, 0) => Ok("The feed is up to date, and has nothing new.".to_owned()),
            (true, _) => {
                Ok(format!("The feed gave {} since the crawl before.", urls_in_words(found)))
            }
            (false, _) => self.finish_list(source, found).await,
        }
    }

    async fn queue_manifest(
        &self,
        source: &Source,
        page: Downloaded,
        stale: Time,
        skipped: &mut Skipped,
    ) -> Result<String> {
        let (emptiness, mut problems) = (why_no_cards(&page), Vec::new());
        let urls = self.manifests.urls_in(page, SCOPE, &mut problems, skipped).await;
        self.store.add_source_urls(&source.id, &urls, stale).await?;
        if let Some(problem) = problems.first() {
            let gave = urls_in_words(urls.len());
            return Err(Error::Unprocessable(format!(
                "It gave {gave}, but a nested catalog failed. {problem}"
            )));
        }
        if !urls.is_empty() {
            return self.finish_list(source, urls.len()).await;
        }
        if skipped.count == 0 {
            self.finish_list(source, 0).await?;
        }
        Err(Error::Unlistable(Box::new(emptiness)))
    }

    /// Ends the crawl of a source that names all its URLs each time, so any other is no longer its.
    async fn finish_list(&self, source: &Source, found: usize) -> Result<String> {
        self.store.forget_source_urls(&source.id, source.crawled_at.unwrap_or_default()).await?;
        Ok(format!("It gave {}.", urls_in_words(found)))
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

fn urls_in_words(count: usize) -> String {
    format!("{count} URL{}", if count == 1 { "" } else { "s" })
}

/// Adds to a crawl's outcome what became of the URLs, which are tried after it has ended.
fn with_url_outcomes(mut source: Source) -> Source {
    let (UrlCounts { found, failed, waiting }, total) = (source.urls, source.urls.total());
    // The last crawl of a feed, or one that failed, gave only some of them.
    let is_partial = source.cursor.is_some() || source.failed;
    let is_news = failed + waiting > 0 || is_partial && total > 0;
    if let Some(outcome) = source.outcome.as_mut().filter(|_| is_news) {
        let all = match is_partial {
            true => format!("the {} that it has named", urls_in_words(total as usize)),
            false => "those".to_owned(),
        };
        *outcome += &format!(" Of {all}, {found} gave a card");
        *outcome += &match waiting {
            0 => format!(" and {failed} failed."),
            _ => format!(", {failed} failed and {waiting} still wait to be tried."),
        };
    }
    source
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
