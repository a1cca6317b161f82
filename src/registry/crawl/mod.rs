//! Keeping listings true. One crawl of a listing fetches its card if that is due, probes its
//! endpoint, and sets the next due time. `jobs` decides when crawls run.

mod crawler;
mod extended_cards;
mod outages;
mod prober;
mod rechecks;
mod refresher;
mod robots;
mod schedule;

pub use crawler::{CRAWLS_PER_HOST, Crawler, FinishedCrawl, HostFeedback, Postponement};
pub(super) use extended_cards::ExtendedCards;
pub(super) use outages::OutageDetector;
pub(super) use prober::Prober;
pub use rechecks::Rechecks;
pub(super) use refresher::Refresher;
pub(super) use robots::{DISALLOWED, Robots};
pub(super) use schedule::{note_fetched, schedule_probe_now};
