//! What an operator watches: readiness, and how far the crawl is behind.

use super::Result;
use crate::model::{Clock, CrawlLoad};
use crate::store::Store;

/// Reports on the state of the node and the crawl. It changes nothing.
pub struct Monitoring {
    pub(super) store: Store,
    pub(super) clock: Clock,
}

impl Monitoring {
    /// Fails unless the database answers.
    pub async fn check_ready(&self) -> Result<()> {
        Ok(self.store.last_sequence().await.map(drop)?)
    }

    /// Measures how far the crawl is behind, over all nodes.
    pub async fn crawl_load(&self) -> Result<CrawlLoad> {
        Ok(self.store.crawl_load(self.clock.now()).await?)
    }
}
