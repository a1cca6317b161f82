//! A registry to test, publishers for it to crawl, and cards for them to serve.

mod app;
mod cards;
pub mod certificates;
mod dns;
mod process;
mod publisher;
mod response;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use app::{ADMIN_TOKEN, TestApp, User, fresh_postgres};
pub use cards::card;
pub use dns::FakeDns;
pub use process::{Process, agentdex};
pub use publisher::{CARD_PATH, PROOF_PATH, Publisher, Reply};
pub use response::Response;

pub const WEEK: Duration = Duration::from_secs(7 * 24 * 3600);

/// The text of all files under one of the project's folders.
pub fn sources_under(folder: &str) -> String {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let text = |path: PathBuf| match path.is_dir() {
        true => sources_under(path.to_str().unwrap()),
        false => String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned(),
    };
    entries.map(text).collect()
}

/// Waits for something that a background worker brings about.
pub async fn eventually(what: &str, holds: impl AsyncFn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    while !holds().await {
        assert!(Instant::now() < deadline, "it never happened: {what}");
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
