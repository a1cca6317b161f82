//! Finding an origin's manifest and walking its nested catalogs.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashSet;
use serde::de::IgnoredAny;
use url::Url;

use super::documents::{
    Directory, MAX_DEPTH, Skipped, linked_manifest, manifest_in_header, read_directory,
};
use crate::fetch::{Download, Downloaded, Fetcher};
use crate::model::format::JsonLimits;
use crate::model::{
    Clock, DiscoveredKind, DiscoveredUrl, Reach, Report, Scope, lies_under, site_of, without_bom,
};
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
            Ok(page) => {
                self.urls_in(page, origin.scope, &mut Vec::new(), &mut Skipped::default()).await
            }
            Err(_) => Vec::new(),
        }
    }

    /// Returns an origin's manifest, from a well-known path, robots.txt or a link on its home page.
    /// If there is none, it says what stood in the way.
    pub(super) async fn find(&self, origin: &Url, reach: Reach) -> Result<Downloaded, String> {
        let (mut problems, absent) = (Vec::new(), "No manifest was found on this domain.");
        let found = self.look_for(origin, reach, &mut problems).await;
        found.ok_or_else(|| problems.into_iter().next().unwrap_or_else(|| absent.to_owned()))
    }

    async fn look_for(
        &self,
        origin: &Url,
        reach: Reach,
        problems: &mut Vec<String>,
    ) -> Option<Downloaded> {
        for path in MANIFEST_PATHS {
            if let Some(page) = self.manifest_at(&origin.join(path).ok()?, reach, problems).await {
                return Some(page);
            }
        }
        if let Some((url, reach)) = self.robots.agentmap(origin, reach).await
            && let Some(page) = self.manifest_at(&url, reach, problems).await
        {
            return Some(page);
        }
        let home = self.served(&origin.join("/").ok()?, reach).await.ok()?;
        let in_header =
            home.links.as_deref().and_then(|links| manifest_in_header(links, &home.url));
        let linked = in_header
            .or_else(|| linked_manifest(&String::from_utf8_lossy(&home.body), &home.url))?;
        let reach = Reach::following(home.internal);
        // The page may be large, and the next fetch slow.
        drop(home);
        self.manifest_at(&linked, reach, problems).await
    }

    /// Returns the cards that a manifest and its nested catalogs name. Each catalog that cannot be
    /// read adds to `problems`, and each entry with no usable URL to `all_skipped`.
    pub(super) async fn urls_in(
        &self,
        root: Downloaded,
        scope: Option<Scope>,
        problems: &mut Vec<String>,
        all_skipped: &mut Skipped,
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
                && let Some(Directory::Manifest { cards, catalogs, mut queries, skipped, .. }) =
                    read_directory(&page.body, &page.url)
            {
                all_skipped.add(skipped);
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
            let catalog = match self.robots.allow(&url, reach).await {
                Ok(true) => self.served(&url, reach).await.map_err(|miss| miss.problem),
                Ok(false) => Err(format!("robots.txt forbids fetching {url}.")),
                Err(error) => Err(format!("{url} could not be fetched. {error}")),
            };
            match catalog {
                Ok(page) if is_manifest(&page) => current = Some((page, depth)),
                Ok(page) => problems.push(why_unreadable(&page)),
                Err(problem) => problems.push(problem),
            }
        }
    }

    /// Returns the manifest at a URL where there may be none. Any other failure adds to `problems`,
    /// in which a faulty manifest comes first.
    async fn manifest_at(
        &self,
        url: &Url,
        reach: Reach,
        problems: &mut Vec<String>,
    ) -> Option<Downloaded> {
        match self.served(url, reach).await {
            Ok(page) if is_manifest(&page) => return Some(page),
            // Many sites answer every path with their home page.
            Ok(page) if is_meant_as_json(&page) => problems.insert(0, why_unreadable(&page)),
            Err(miss) if !miss.is_absent => problems.push(miss.problem),
            _ => {}
        }
        None
    }

    async fn served(&self, url: &Url, reach: Reach) -> Result<Downloaded, Unserved> {
        let download = Download::new(url, reach, MAX_DOCUMENT_BYTES);
        let (problem, is_absent) = match self.fetcher.download(download, &mut Vec::new()).await {
            Ok(page) if page.is_success() => return Ok(page),
            Ok(page) => {
                (format!("{url} answers {}.", page.status), matches!(page.status, 404 | 410))
            }
            Err(error) => (format!("{url} could not be fetched. {error}"), false),
        };
        Err(Unserved { problem, is_absent })
    }
}

/// Why a URL gave no document.
struct Unserved {
    problem: String,
    /// Its server says that there is none.
    is_absent: bool,
}

/// Returns whether a manifest is by the publisher of a card: it is the origin's own, or lies in the
/// card's folder or above it. On a shared host, a neighbour's is neither.
fn speaks_for(manifest: &Url, card: &Url) -> bool {
    let folder = manifest.path().rsplit_once('/').map_or("", |(folder, _)| folder);
    let folder = folder.strip_suffix("/.well-known").unwrap_or(folder);
    manifest.origin() == card.origin() && lies_under(card, folder)
}

pub(super) fn is_meant_as_json(page: &Downloaded) -> bool {
    matches!(without_bom(&page.body).trim_ascii_start(), [b'{' | b'[', ..])
}

/// Says why a document cannot be read as a manifest.
pub(super) fn why_unreadable(Downloaded { url, body, .. }: &Downloaded) -> String {
    if let Err(excess) = JsonLimits::DIRECTORY.check(body) {
        return format!("{url} cannot be read: {excess}.");
    }
    match serde_json::from_slice::<IgnoredAny>(without_bom(body)) {
        Err(error) => format!("{url} is not valid JSON: {error}."),
        Ok(_) => format!("{url} has no list named `entries`, which a manifest needs."),
    }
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
