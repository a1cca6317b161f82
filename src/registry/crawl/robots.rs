//! robots.txt (RFC 9309), which applies to whatever was discovered and not submitted.

use std::ops::Range;
use std::sync::Arc;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use texting_robots::Robot;
use url::Url;

use crate::fetch::{Download, Downloaded, FetchError, Fetcher};
use crate::model::{CLOCK_SKEW, Clock, Reach, Time, origin_of};
use crate::registry::Settings;

/// RFC 9309 asks crawlers to read at least this much.
const MAX_BYTES: usize = 500 * 1024;
/// A rule with `$` is compiled to a regular expression, which takes a thousand times its size.
const MAX_ANCHORED_RULES: usize = 256;
const BYTES_PER_ANCHORED_RULE: usize = 20 << 10;
const MAX_URL_BYTES: usize = 2048;
const USUAL_ORIGINS_KEPT: usize = 4096;
const CACHE_BYTES: u64 = 64 << 20;
/// The reason given for a card that robots.txt rules out.
pub(in crate::registry) const DISALLOWED: &str =
    "The site's robots.txt keeps the crawler from this card.";

type Key = (String, Reach);

/// Fetches and caches robots.txt files.
pub(in crate::registry) struct Robots {
    fetcher: Fetcher,
    clock: Clock,
    settings: Arc<Settings>,
    cache: Cache<Key, Arc<CachedFile>, ByMemory>,
}

#[derive(Clone)]
struct ByMemory;

impl Weighter<Key, Arc<CachedFile>> for ByMemory {
    fn weight(&self, _: &Key, fetched: &Arc<CachedFile>) -> u64 {
        1024 + fetched.rules.as_ref().map_or(0, |rules| rules.memory as u64)
    }
}

struct CachedFile {
    rules: Result<Rules, FetchError>,
    validity: Range<Time>,
}

/// The default, for a missing or unreadable file, allows everything.
#[derive(Default)]
struct Rules {
    robot: Option<Robot>,
    /// The manifest that an `Agentmap` line names, and the reach that the file may give it.
    agentmap: Option<(Url, Reach)>,
    /// An estimate, in bytes.
    memory: usize,
}

impl Rules {
    fn of(page: &Downloaded) -> Self {
        let is_break = |byte: &u8| b"\r\n".contains(byte);
        let mut file = page.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&page.body);
        // Half a rule would say something else than the whole.
        if page.body.len() >= MAX_BYTES {
            file = &file[..file.iter().rposition(is_break).unwrap_or(0)];
        }
        let agentmap = file.split(is_break).find_map(|line| {
            let (name, value) = str::from_utf8(line).ok()?.split_once(':')?;
            let url = value.split_whitespace().next().filter(|url| url.len() <= MAX_URL_BYTES)?;
            name.trim().eq_ignore_ascii_case("agentmap").then(|| page.url.join(url).ok())?
        });
        let agentmap = agentmap.map(|url| (url, Reach::following(page.internal)));
        Self { agentmap, ..Self::parse(file) }
    }

    fn parse(file: &[u8]) -> Self {
        let mut anchored = 0;
        let lines = file.split(|byte| b"\r\n".contains(byte)).filter(|line| {
            let is_anchored = line.contains(&b'$');
            anchored += usize::from(is_anchored);
            !is_anchored || anchored <= MAX_ANCHORED_RULES
        });
        let kept = lines.collect::<Vec<_>>().join(&b'\n');
        let memory = kept.len() * 10 + anchored.min(MAX_ANCHORED_RULES) * BYTES_PER_ANCHORED_RULE;
        Self { robot: Robot::new("agentdex", &kept).ok(), agentmap: None, memory }
    }

    fn allow(&self, url: &str) -> bool {
        self.robot.as_ref().is_none_or(|robot| robot.allowed(url))
    }
}

impl Robots {
    /// Makes an empty cache.
    pub fn new(fetcher: Fetcher, clock: Clock, settings: &Arc<Settings>) -> Self {
        let cache = Cache::with_weighter(USUAL_ORIGINS_KEPT, CACHE_BYTES, ByMemory);
        Self { fetcher, clock, settings: settings.clone(), cache }
    }

    /// Returns whether the crawler may fetch a URL. An error means that this cannot be known now.
    pub async fn allow(&self, url: &Url, reach: Reach) -> Result<bool, FetchError> {
        let file = self.cached(url, reach).await?;
        Ok(file.rules.as_ref().map_err(Clone::clone)?.allow(url.as_str()))
    }

    /// Returns the manifest that an origin's file names now, and the reach with which to fetch it.
    pub async fn agentmap(&self, origin: &Url, reach: Reach) -> Option<(Url, Reach)> {
        self.read_robots(origin, reach).await.ok()?.agentmap
    }

    async fn cached(&self, url: &Url, reach: Reach) -> Result<Arc<CachedFile>, FetchError> {
        let (cache, key) = (&self.cache, (origin_of(url), reach));
        let now = self.clock.now();
        cache.remove_if(&key, |fetched| !fetched.validity.contains(&now));
        let read = async {
            let rules = self.read_robots(url, reach).await;
            // One caller's limit says nothing about the file, so it is not cached.
            if let Err(FetchError::SiteLimit) = rules {
                return Err(FetchError::SiteLimit);
            }
            let lifetime = if rules.is_ok() {
                self.settings.longest_back_off()
            } else {
                self.settings.short_retry()
            };
            Ok::<_, FetchError>(Arc::new(CachedFile {
                rules,
                validity: now - CLOCK_SKEW..self.clock.now() + lifetime,
            }))
        };
        cache.get_or_insert_async(&key, read).await
    }

    async fn read_robots(&self, url: &Url, reach: Reach) -> Result<Rules, FetchError> {
        let file = url.join("/robots.txt").map_err(|_| FetchError::Scheme)?;
        let download = Download { truncates: true, ..Download::new(&file, reach, MAX_BYTES) };
        match self.fetcher.download(download, &mut Vec::new()).await {
            Ok(page) if page.is_success() => Ok(Rules::of(&page)),
            Ok(page) if page.status >= 500 || page.status == 429 => {
                Err(FetchError::Connection(format!("robots.txt answers {}", page.status)))
            }
            Err(error) if error.is_unreachable() || error.is_local() || error.is_refusal() => {
                Err(error)
            }
            _ => Ok(Rules::default()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anchored_rules_past_the_limit_are_dropped_and_plain_ones_kept() {
        let anchored: String =
            (0..=MAX_ANCHORED_RULES).map(|at| format!("Disallow: /{at}$\r\n")).collect();
        let rules = Rules::parse(format!("User-agent: *\r\n{anchored}Disallow: /plain").as_bytes());
        let allowed = ["/0", "/0/a", "/255", "/256", "/plain/a"].map(|path| rules.allow(path));
        assert_eq!(allowed, [false, true, false, true, false]);
    }
}
