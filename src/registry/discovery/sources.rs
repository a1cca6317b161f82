//! The operator's sources, crawled again each refresh interval.

use url::Url;

use super::documents::{Directory, read_directory};
use super::manifests::MAX_DOCUMENT_BYTES;
use crate::fetch::{Download, Downloaded};
use crate::model::{DiscoveredKind, DiscoveredUrl, Principal, Reach, Scope, Source, hash_of};
use crate::registry::address::Address;
use crate::registry::draft::plausible_id;
use crate::registry::{Error, Registry, Result};

const LIST_PAGE_ROWS: usize = 100;
/// Ends a source that never does. A feed goes on from its cursor at the next crawl.
const MAX_PAGES: usize = 2000;
/// The operator chose the source, so its URLs are free of the site quota.
const SCOPE: Option<Scope> = Some(Scope::Admin);

impl Registry {
    /// A manifest, a domain that has one, a change feed or a list of agents. It is crawled at once.
    pub async fn add_source(&self, principal: &Principal, typed: &str) -> Result<Source> {
        crate::registry::require_admin(principal)?;
        let url = self.url_in(principal, typed).await?;
        let id = hash_of(url.as_str())[..12].to_owned();
        self.store.add_source(&id, url.as_str()).await?;
        self.audit(&principal.name(), "add-source", &id).await?;
        Ok(Source { id, url: url.into(), cursor: None, crawled_at: None, outcome: None })
    }

    /// The listings that it gave stay.
    pub async fn remove_source(&self, principal: &Principal, id: &str) -> Result<()> {
        crate::registry::require_admin(principal)?;
        let was_there = self.store.remove_source(plausible_id(id)?).await?;
        self.audit_removal(principal, was_there, "remove-source", id).await
    }

    pub async fn sources(&self, principal: &Principal) -> Result<Vec<Source>> {
        crate::registry::require_admin(principal)?;
        Ok(self.store.sources().await?)
    }

    /// Crawls one source that is due. False if there was none.
    pub async fn crawl_due_source(&self) -> Result<bool> {
        let now = self.clock.now();
        let due = self.store.take_due_sources(now, now + self.settings.refresh_interval, 1).await?;
        let Some(mut source) = due.into_iter().next() else { return Ok(false) };
        source.outcome = Some(match self.crawl_source(&mut source).await {
            Ok(found) => format!("It gave {found} URLs."),
            Err(error) => error.to_string(),
        });
        source.crawled_at = Some(now);
        self.store.finish_source(&source).await?;
        Ok(true)
    }

    async fn crawl_source(&self, source: &mut Source) -> Result<usize> {
        let url = Url::parse(&source.url).map_err(anyhow::Error::from)?;
        let permitted = self.fetcher.policy().check_url(&url, Reach::Internal);
        permitted.map_err(|refusal| Error::Unprocessable(refusal.to_string()))?;
        let mut page = if Address::from(url.clone()).is_origin() {
            let manifest = self.find_manifest(&url, Reach::Internal).await;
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
                    let leads = self.leads_of_manifest(page, SCOPE).await;
                    self.store.add_leads(&leads, stale).await?;
                    return Ok(leads.len());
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
            let leads: Vec<DiscoveredUrl> = cards
                .into_iter()
                .map(|url| self.lead(url, DiscoveredKind::Card, &page, SCOPE))
                .collect();
            self.store.add_leads(&leads, stale).await?;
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
