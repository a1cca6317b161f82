//! Recording when each API key was last used.

use std::time::Duration;

use quick_cache::sync::Cache;

use crate::model::{ApiKey, Time};
use crate::store::Store;

const KEYS_REMEMBERED: usize = 4096;
/// A database that is slow to write must not hold up a read for longer.
const LONGEST_WAIT: Duration = Duration::from_millis(250);

/// Writes a key's last use at most once a minute from each node.
pub(super) struct KeyUse {
    store: Store,
    /// The minute in which each key's use was last written.
    written: Cache<String, i64>,
}

impl KeyUse {
    /// Starts with no use written.
    pub fn new(store: Store) -> Self {
        Self { store, written: Cache::new(KEYS_REMEMBERED) }
    }

    /// Records a use. A failure is only logged, as reads go on while the database is full.
    pub async fn record(&self, key: &ApiKey, now: Time) {
        let minute = now.timestamp() / 60;
        if self.written.get(&key.id) == Some(minute) {
            return;
        }
        self.written.insert(key.id.clone(), minute);
        let (store, id) = (self.store.clone(), key.id.clone());
        let write = tokio::spawn(async move {
            if let Err(error) = store.set_key_used(&id, now).await {
                tracing::warn!(%error, "cannot record the use of a key");
            }
        });
        _ = tokio::time::timeout(LONGEST_WAIT, write).await;
    }
}
