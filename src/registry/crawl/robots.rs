//! robots.txt (RFC 9309), which applies to whatever was discovered and not submitted.

use std::sync::Arc;

use quick_cache::sync::Cache;
use texting_robots::Robot;
use url::Url;

use crate::fetch::{Download, FetchError};
use crate::model::{Reach, Time, origin_of};
use crate::registry::Registry;

/// RFC 9309 asks crawlers to read at least this much.
const MAX_BYTES: usize = 500 * 1024;
const ORIGINS_KEPT: usize = 4096;
pub(in crate::registry) const DISALLOWED: &str =
    "The site's robots.txt keeps the crawler from this card.";

pub(super) struct RobotsCache(Cache<(String, Reach), Arc<Rules>>);

impl Default for RobotsCache {
    fn default() -> Self {
        Self(Cache::new(ORIGINS_KEPT))
    }
}

struct Rules {
    /// None when there is no file, which allows everything.
    robot: Result<Option<Robot>, FetchError>,
    expires_at: Time,
}

impl Registry {
    /// An error means that the rules cannot be known now, so nothing may be fetched.
    pub(in crate::registry) async fn robots_allow(
        &self,
        url: &Url,
        reach: Reach,
    ) -> Result<bool, FetchError> {
        let (cache, key) = (&self.crawler.robots.0, (origin_of(url), reach));
        cache.remove_if(&key, |rules| rules.expires_at <= self.clock.now());
        let read = async {
            let robot = self.read_robots(url, reach).await;
            let lifetime = if robot.is_ok() {
                self.settings.back_off(u32::MAX)
            } else {
                self.settings.short_retry()
            };
            Ok::<_, FetchError>(Arc::new(Rules { robot, expires_at: self.clock.now() + lifetime }))
        };
        let rules = cache.get_or_insert_async(&key, read).await?;
        Ok(rules
            .robot
            .as_ref()
            .map_err(Clone::clone)?
            .as_ref()
            .is_none_or(|robot| robot.allowed(url.as_str())))
    }

    async fn read_robots(&self, url: &Url, reach: Reach) -> Result<Option<Robot>, FetchError> {
        let file = url.join("/robots.txt").map_err(|_| FetchError::Scheme)?;
        match self.fetcher.download(Download::new(&file, reach, MAX_BYTES), &mut Vec::new()).await {
            Ok(page) if page.status >= 500 || page.status == 429 => {
                Err(FetchError::Connection(format!("robots.txt answers {}", page.status)))
            }
            Ok(page) => Ok(Robot::new("agentdex", &page.body).ok().filter(|_| page.is_success())),
            Err(error) if error.is_unreachable() || error.is_local() || error.is_refusal() => {
                Err(error)
            }
            Err(_) => Ok(None),
        }
    }
}
