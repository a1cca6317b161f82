//! A registry to test, publishers for it to crawl, and cards for them to serve.

mod app;
mod cards;
mod dns;
mod process;
mod publisher;
mod response;

use std::time::{Duration, Instant};

pub use app::{ADMIN_TOKEN, TestApp, User, fresh_postgres};
pub use cards::card;
pub use process::{Process, agentdex};
pub use publisher::{CARD_PATH, Publisher, Reply};
pub use response::Response;

/// Waits for something that a background worker brings about.
pub async fn eventually(what: &str, holds: impl AsyncFn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds().await {
        assert!(Instant::now() < deadline, "it never happened: {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
