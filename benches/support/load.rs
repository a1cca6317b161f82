//! Sending requests and timing them.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::ensure;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::{Client, RequestBuilder};

pub static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    let client = agentdex::fetch::trusted_client().no_proxy().no_gzip();
    // The servers close a connection after five idle seconds, which can cross with a request.
    client.pool_idle_timeout(Duration::from_secs(2)).build().expect("a plain client")
});

/// The body of a successful answer.
pub async fn fetch(request: RequestBuilder) -> anyhow::Result<Bytes> {
    let answer = request.send().await?;
    let (status, url, body) = (answer.status(), answer.url().clone(), answer.bytes().await?);
    ensure!(status.is_success(), "{url} answered {status}: {}", String::from_utf8_lossy(&body));
    Ok(body)
}

pub async fn fetch_json(request: RequestBuilder) -> anyhow::Result<serde_json::Value> {
    Ok(serde_json::from_slice(&fetch(request).await?)?)
}

/// Sends the requests over so many connections, and hands each body to `check` with its place.
pub async fn send_all(
    requests: impl Iterator<Item = RequestBuilder>,
    connections: usize,
    mut check: impl FnMut(usize, Bytes),
) -> anyhow::Result<Latencies> {
    let timed = |(at, request)| async move {
        let started = Instant::now();
        fetch(request).await.map(|body| (at, body, started.elapsed()))
    };
    let mut answers = stream::iter(requests.enumerate()).map(timed).buffer_unordered(connections);
    let mut latencies = Vec::new();
    while let Some((at, body, took)) = answers.try_next().await? {
        check(at, body);
        latencies.push(took);
    }
    latencies.sort();
    Ok(Latencies(latencies))
}

/// In rising order.
pub struct Latencies(Vec<Duration>);

impl Latencies {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn percentile_ms(&self, percent: usize) -> f64 {
        self.0
            .get(self.0.len() * percent / 100)
            .map_or(f64::NAN, |took| took.as_secs_f64() * 1000.0)
    }
}

pub fn ms_each(total: Duration, count: usize) -> f64 {
    total.as_secs_f64() * 1000.0 / count as f64
}
