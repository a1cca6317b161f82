//! The time, from a clock that tests can move.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use chrono::{DateTime, Utc};

/// An instant in UTC.
pub type Time = DateTime<Utc>;

/// The system's time in whole milliseconds, which is what the database keeps.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    ahead_millis: Arc<AtomicI64>,
}

impl Clock {
    /// Returns the present time.
    pub fn now(&self) -> Time {
        time_from_millis(Utc::now().timestamp_millis() + self.ahead_millis.load(Ordering::Relaxed))
    }

    /// Moves this clock and all its clones forward.
    pub fn advance(&self, by: Duration) {
        self.ahead_millis.fetch_add(by.as_millis() as i64, Ordering::Relaxed);
    }

    /// Moves this clock and all its clones back.
    pub fn set_back(&self, by: Duration) {
        self.ahead_millis.fetch_sub(by.as_millis() as i64, Ordering::Relaxed);
    }
}

/// Returns the time so many milliseconds after 1970.
pub fn time_from_millis(millis: i64) -> Time {
    DateTime::from_timestamp_millis(millis).unwrap_or_default()
}

/// How far ahead of this node's clock a stored time may be before it counts as a wrong clock's.
pub const CLOCK_SKEW: Duration = Duration::from_secs(5);
