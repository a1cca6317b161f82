//! Holding deliveries back during a burst of changes that many subscriptions follow.
//!
//! No node could keep up with those deliveries, and trying would take the CPU from the changes
//! themselves. The backlog goes at full speed once the burst is over.

use std::time::{Duration, Instant};

/// The least time between two looks at the load.
const SAMPLE_TIME: Duration = Duration::from_millis(100);
/// The entries a second in the log that make a burst. A registration writes three.
const BURST_RATE: f64 = 100.0;
/// So many subscriptions can follow a burst at full speed.
const FEW_SUBSCRIPTIONS: i64 = 64;

/// What the latest look at the load showed.
#[derive(Default)]
pub(super) struct Pace {
    /// When that was, and the number of the newest event then.
    sample: Option<(Instant, i64)>,
    pub is_overloaded: bool,
}

impl Pace {
    /// Returns whether it is time for another look.
    pub fn is_stale(&self, now: Instant) -> bool {
        self.sample.is_none_or(|(at, _)| now - at >= SAMPLE_TIME)
    }

    /// Takes in the newest event's number, and how many subscriptions have events waiting.
    pub fn observe(&mut self, now: Instant, last_event: i64, waiting: i64) {
        let earlier = self.sample.replace((now, last_event));
        let rate = earlier
            .map_or(0.0, |(at, event)| (last_event - event) as f64 / (now - at).as_secs_f64());
        self.is_overloaded = rate >= BURST_RATE && waiting > FEW_SUBSCRIPTIONS;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_burst_that_many_follow_holds_deliveries_back_and_only_while_it_lasts() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let loads = [(9000, 1000), (9003, 1000), (9500, 5), (9900, 1000), (9900, 1000)];
        let overloaded = (0..).zip(loads).map(|(second, (last_event, waiting))| {
            pace.observe(start + Duration::from_secs(second), last_event, waiting);
            pace.is_overloaded
        });
        assert_eq!(Vec::from_iter(overloaded), [false, false, false, true, false]);
    }
}
