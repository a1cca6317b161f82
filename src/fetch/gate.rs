//! Caps the requests that one host has to serve at once.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub const REQUESTS_PER_HOST: usize = 4;

#[derive(Default)]
pub(super) struct HostGate(Mutex<HashMap<String, Weak<Semaphore>>>);

impl HostGate {
    pub async fn enter(&self, host: &str) -> OwnedSemaphorePermit {
        self.slots(host.trim_end_matches('.')).acquire_owned().await.expect("never closed")
    }

    fn slots(&self, host: &str) -> Arc<Semaphore> {
        let mut hosts = self.0.lock();
        if let Some(slots) = hosts.get(host).and_then(Weak::upgrade) {
            return slots;
        }
        // Idle hosts go instead of the table growing; the room left keeps such sweeps rare.
        if hosts.len() == hosts.capacity() {
            hosts.retain(|_, slots| slots.strong_count() > 0);
            let busy = hosts.len();
            hosts.reserve(busy);
        }
        let slots = Arc::new(Semaphore::new(REQUESTS_PER_HOST));
        hosts.insert(host.to_owned(), Arc::downgrade(&slots));
        slots
    }
}
