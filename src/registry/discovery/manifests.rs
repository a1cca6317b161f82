//! Finding an origin's manifest and walking its nested catalogs.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashSet;
use url::Url;

use super::documents::{Directory, MAX_DEPTH, linked_manifest, manifest_in_header, read_directory};
use crate::fetch::{Download, Downloaded, Fetcher};
use crate::model::{Clock, DiscoveredKind, DiscoveredUrl, Reach, Report, Scope, site_of};
use crate::registry::Settings;
use crate::registry::crawl::Robots;
use crate::registry::fetch_limits::FetchLimits;

const MANIFEST_PATHS: [&str; 2] = ["/.well-known/ard.json", "/.well-known/ai-catalog.json"];
pub(super) const MAX_DOCUMENT_BYTES: usize = 8 << 20;
const MAX_CATALOGS: usize = 50;

/// Fetches manifests, and finds the URLs that they name.
pub(in crate::registry) struct Manifests {
    pub clock: Clock,
    pub settings: Arc<Settings>,
    pub fetcher: Fetcher,
    pub robots: Arc<Robots>,
    pub limits: Arc<FetchLimits>,
}

impl Manifests {
    /// Returns a URL as one that a document has just named.
    pub(super) fn discovered(
        &self,
        url: Url,
        kind: DiscoveredKind,
        named_by: &Downloaded,
        scope: Option<Scope>,
    ) -> DiscoveredUrl {
        let found_on = (scope != Some(Scope::Admin)).then(|| site_of(&named_by.url).to_owned());
        DiscoveredUrl {
            url,
            kind,
            internal: named_by.internal,
            found_on,
            scope,
            found_at: self.clock.now(),
            representative_queries: None,
        }
    }

    /// Returns the cards that an origin's manifest names.
    pub(super) async fn urls_of_origin(&self, origin: &DiscoveredUrl) -> Vec<DiscoveredUrl> {
        match self.find(&origin.url, Reach::following(origin.internal)).await {
            Some(page) => self.urls_in(page, origin.scope).await,
            None => Vec::new(),
        }
    }

    /// Returns an origin's manifest, from a well-known path, robots.txt or a link on its home page.
    pub(super) async fn find(&self, origin: &Url, reach: Reach) -> Option<Downloaded> {
        for path in MANIFEST_PATHS {
            if let Some(page) = self.manifest_at(&origin.join(path).ok()?, reach).await {
                return Some(page);
            }
        }
        if let Some((url, reach)) = self.robots.agentmap(origin, reach).await
            && let Some(page) = self.manifest_at(&url, reach).await
        {
            return Some(page);
        }
        let home = self.served(&origin.join("/").ok()?, reach).await?;
        let in_header =
            home.links.as_deref().and_then(|links| manifest_in_header(links, &home.url));
        let linked = in_header
            .or_else(|| linked_manifest(&String::from_utf8_lossy(&home.body), &home.url))?;
        let reach = Reach::following(home.internal);
        // The page may be large, and the next fetch slow.
        drop(home);
        self.manifest_at(&linked, reach).await
    }

    /// Returns the cards that a manifest and its nested catalogs name.
    pub(super) async fn urls_in(
        &self,
        root: Downloaded,
        scope: Option<Scope>,
    ) -> Vec<DiscoveredUrl> {
        let site = site_of(&root.url).to_owned();
        // A stranger's manifest gets no more requests sent to other sites than submitting would.
        let may_fetch = |url: &Url| {
            scope >= Some(Scope::Publish)
                || site_of(url) == site
                || self.limits.charge_site(url).is_ok()
        };
        let most = if scope == Some(Scope::Admin) {
            usize::MAX
        } else {
            self.settings.site_quota as usize
        };

        let mut seen = HashSet::from_iter([root.url.clone()]);
        let (mut urls, mut catalogs_read) = (Vec::new(), 0);
        let mut waiting: VecDeque<(Url, bool, usize)> = VecDeque::new();
        let mut current = Some((root, 1));
        loop {
            if let Some((page, depth)) = current.take()
                && let Some(Directory::Manifest { cards, catalogs, mut queries, .. }) =
                    read_directory(&page.body, &page.url)
            {
                let fresh = cards
                    .into_iter()
                    .filter(|url| seen.insert(url.clone()))
                    .take(most - urls.len())
                    .filter(may_fetch);
                let found: Vec<DiscoveredUrl> = fresh
                    .map(|url| DiscoveredUrl {
                        representative_queries: speaks_for(&page.url, &url)
                            .then(|| queries.remove(&url).unwrap_or_default()),
                        ..self.discovered(url, DiscoveredKind::Card, &page, scope)
                    })
                    .collect();
                urls.extend(found);
                let nested = catalogs
                    .into_iter()
                    .take(MAX_CATALOGS)
                    .filter(|url| depth < MAX_DEPTH && seen.insert(url.clone()));
                waiting.extend(nested.map(|url| (url, page.internal, depth + 1)));
            }
            let Some((url, internal, depth)) =
                waiting.pop_front().filter(|_| catalogs_read < MAX_CATALOGS)
            else {
                return urls;
            };
            catalogs_read += 1;
            let reach = Reach::following(internal);
            if self.robots.allow(&url, reach).await == Ok(true) {
                current = self.served(&url, reach).await.map(|page| (page, depth));
            }
        }
    }

    async fn manifest_at(&self, url: &Url, reach: Reach) -> Option<Downloaded> {
        self.served(url, reach).await.filter(is_manifest)
    }

    async fn served(&self, url: &Url, reach: Reach) -> Option<Downloaded> {
        let download = Download::new(url, reach, MAX_DOCUMENT_BYTES);
        self.fetcher.download(download, &mut Vec::new()).await.ok().filter(Downloaded::is_success)
    }
}

/// Returns whether a manifest is by the publisher of a card: it is the origin's own, or lies in the
/// card's folder or above it. On a shared host, a neighbour's is neither.
fn speaks_for(manifest: &Url, card: &Url) -> bool {
    let folder = manifest.path().rsplit_once('/').map_or("", |(folder, _)| folder);
    let is_above = card.path().strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'));
    manifest.origin() == card.origin() && (folder == "/.well-known" || is_above)
}

pub(super) fn is_manifest(page: &Downloaded) -> bool {
    matches!(read_directory(&page.body, &page.url), Some(Directory::Manifest { .. }))
}

/// Returns the refusal for a manifest that leads to no card.
pub(super) fn why_no_cards(manifest: &Downloaded) -> Report {
    let fault = match read_directory(&manifest.body, &manifest.url) {
        Some(Directory::Manifest { inline_cards: 1.., .. }) => {
            "holds its cards inline, in `data`. A listing is what a card's own URL serves: serve \
             each card, and name it in its entry's `url`"
        }
        _ => {
            "names no A2A card. Add an entry with the type application/a2a-agent-card+json and \
             the card's `url`"
        }
    };
    Report::refusal("no-card-in-manifest", format!("The manifest at {} {fault}.", manifest.url))
}
