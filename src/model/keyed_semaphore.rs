//! A queue for each key, so that one key's backlog does not delay another's.

use std::hash::Hash;
use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A semaphore for each key, such as a host or a client's address. Idle keys are forgotten.
pub struct KeyedSemaphore<Key> {
    permits_per_key: usize,
    semaphores: Mutex<HashMap<Key, Weak<Semaphore>>>,
}

impl<Key: Hash + Eq> KeyedSemaphore<Key> {
    /// Returns one that lets each key hold this many permits at once.
    pub fn new(permits_per_key: usize) -> Self {
        Self { permits_per_key, semaphores: Mutex::default() }
    }

    /// Waits for one of the key's permits.
    pub async fn acquire(&self, key: Key) -> OwnedSemaphorePermit {
        self.semaphore(key).acquire_owned().await.expect("never closed")
    }

    fn semaphore(&self, key: Key) -> Arc<Semaphore> {
        let mut semaphores = self.semaphores.lock();
        if let Some(semaphore) = semaphores.get(&key).and_then(Weak::upgrade) {
            return semaphore;
        }
        // Idle keys go instead of the table growing; the room left keeps such sweeps rare.
        if semaphores.len() == semaphores.capacity() {
            semaphores.retain(|_, semaphore| semaphore.strong_count() > 0);
            let busy = semaphores.len();
            semaphores.reserve(busy);
        }
        let semaphore = Arc::new(Semaphore::new(self.permits_per_key));
        semaphores.insert(key, Arc::downgrade(&semaphore));
        semaphore
    }
}
