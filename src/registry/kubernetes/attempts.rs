//! When each marked Service is fetched, and what came of it. No I/O.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::marks::WantedListing;
use super::objects::ServiceName;

const SHORTEST_WAIT: Duration = Duration::from_secs(2);
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// This node's latest attempt to list each Service.
#[derive(Default)]
pub(super) struct Attempts(BTreeMap<ServiceName, Attempt>);

struct Attempt {
    wanted: WantedListing,
    first_tried: Instant,
    /// None while it runs, and once it has succeeded.
    retry_at: Option<Instant>,
    /// The listing's id, or why there is none.
    outcome: Option<Result<String, String>>,
}

impl Attempts {
    /// Returns whether a Service is new, has changed or is due again, and if so counts it as running.
    pub fn start_if_due(&mut self, wanted: &WantedListing) -> bool {
        let now = Instant::now();
        match self.of(wanted) {
            Some(attempt) => attempt.retry_at.take_if(|due| *due <= now).is_some(),
            None => {
                let attempt = Attempt {
                    wanted: wanted.clone(),
                    first_tried: now,
                    retry_at: None,
                    outcome: None,
                };
                self.0.insert(wanted.service.clone(), attempt);
                true
            }
        }
    }

    /// Records an outcome, and returns whether it is news. A failure waits a tenth of the time that
    /// the Service has been failing, so a pod that is starting is found soon after it is ready.
    pub fn finish(&mut self, wanted: &WantedListing, outcome: Result<String, String>) -> bool {
        let Some(attempt) = self.of(wanted) else { return false };
        let wait = (attempt.first_tried.elapsed() / 10).clamp(SHORTEST_WAIT, LONGEST_WAIT);
        attempt.retry_at = outcome.is_err().then(|| Instant::now() + wait);
        attempt.outcome.replace(outcome) != attempt.outcome
    }

    /// Returns the id of the listing that was made, or why none was.
    pub fn outcome(&mut self, wanted: &WantedListing) -> Option<Result<String, String>> {
        self.of(wanted)?.outcome.clone()
    }

    /// Keeps only the attempts that `is_current` accepts, given the id of the listing that each made.
    /// A Service that is forgotten, and still marked, is listed afresh.
    pub fn retain(&mut self, is_current: impl Fn(&ServiceName, Option<&String>) -> bool) {
        self.0.retain(|name, it| is_current(name, it.outcome.iter().flatten().next()));
    }

    fn of(&mut self, wanted: &WantedListing) -> Option<&mut Attempt> {
        self.0.get_mut(&wanted.service).filter(|attempt| attempt.wanted == *wanted)
    }
}
