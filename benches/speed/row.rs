//! One row of the table: sending its requests, checking the answers, and printing what they cost.

use std::time::Duration;

use anyhow::ensure;
use reqwest::RequestBuilder;
use serde_json::Value;

use crate::support::load::{ms_each, send_all};

const CONNECTIONS: usize = 1;
/// A ranking may now and then prefer a near word, or a near meaning, to the word itself.
const RIGHT_PERCENT: usize = 99;

pub struct Meter<'a> {
    pub cpu: &'a dyn Fn() -> Duration,
    /// The CPU ms a request of the row to compare with.
    pub peer_ms: Option<f64>,
}

impl Meter<'_> {
    /// Prints one row, and returns its CPU ms a request. Answers are checked after the clock stops.
    pub async fn row(
        &self,
        work: &str,
        requests: impl Iterator<Item = RequestBuilder>,
        is_right: impl Fn(usize, &Value) -> bool,
    ) -> anyhow::Result<f64> {
        let (before, mut bodies) = ((self.cpu)(), Vec::new());
        let latencies = send_all(requests, CONNECTIONS, |at, body| bodies.push((at, body))).await?;
        let (all, ms) = (bodies.len(), ms_each((self.cpu)() - before, bodies.len()));

        let parsed = |body: &[u8]| {
            serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into())
        };
        let right = bodies.iter().filter(|(at, body)| is_right(*at, &parsed(body))).count();
        ensure!(right * 100 >= all * RIGHT_PERCENT, "{work}: {right} of {all} answers were right");
        let share = self.peer_ms.map(|peer| format!("{:.2}", ms / peer)).unwrap_or_default();
        let [p50, p99] = [50, 99].map(|percent| latencies.percentile_ms(percent));
        println!("| {work} | {ms:.3} | {share} | {p50:.2} | {p99:.2} |");
        Ok(ms)
    }
}
