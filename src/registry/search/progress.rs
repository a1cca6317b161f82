//! How far the index has followed the database, which decides whether it may be searched.

use std::time::Duration;

use tokio::time::Instant;

/// A search is answered only if the index has every removal that is this old.
pub const MAX_LAG: Duration = Duration::from_secs(5);

/// What the indexer tells those who read the index.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    /// Every removal up to this change is applied, and every other change is applied or queued.
    pub followed: i64,
    /// Every change up to this one is applied.
    pub indexed: i64,
    /// The newest change that added or replaced an agent.
    pub last_insert: i64,
    /// Every change up to this one is compared with the other listings. It is none where that job does
    /// not run.
    pub compared: Option<i64>,
    /// How many listings are queued.
    pub queued: usize,
    /// When the latest read began that reached the end of the change rows, by the monotonic clock.
    pub current_at: Option<Instant>,
    /// Whether the latest read of the change rows failed.
    pub is_failing: bool,
}

impl Progress {
    /// Returns whether the index has every removal that was [`MAX_LAG`] old at that instant.
    pub fn is_fresh_at(&self, instant: Instant) -> bool {
        self.current_at.is_some_and(|current_at| instant <= current_at + MAX_LAG)
    }
}
