//! Crawl speed against loopback publishers: `cargo bench --bench crawl`.

#[path = "../../tests/it/support/certificates.rs"]
mod certificates;
mod https;
#[path = "../support/mod.rs"]
mod support;

use std::cell::Cell;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use clap::Parser;
use https::HttpsPublisher;
use serde_json::json;
use support::cards::Generator;
use support::load::{ms_each, send_all};
use support::publisher::Publisher;
use support::registry::{BINARY, Registry, open_store};

/// The most agents that are served over HTTPS.
const SIGNED_AGENTS: usize = 5000;

#[derive(Parser)]
struct Arguments {
    #[arg(long, default_value_t = 100_000)]
    agents: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Passed by cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Arguments { agents, seed, .. } = Arguments::parse();
    let generator = Generator::new(seed);
    let publisher = Publisher::start(generator.cards(agents))?;
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    println!(
        "| Work, {agents} agents | Time | A second | CPU ms each | Resident | Keyword search meanwhile |"
    );
    println!("|---|---|---|---|---|---|");

    let registry = Registry::start(
        folder.path(),
        &["--no-semantic", "--no-probes", "--refresh-interval=1day"],
    )
    .await?;
    let meter = Meter::start(&registry);
    registry.load(&publisher.urls(), |_| json!({})).await?;
    registry.wait_until_indexed(agents).await?;
    meter.print("First fetch: judged, stored and indexed", agents, "");
    registry.process.settle().await;
    drop(registry);

    let round =
        Round { folder: folder.path(), publisher: &publisher, queries: generator.queries(40_000) };
    round.run("Unchanged refresh", Probes::Off, 0).await?;
    round.run("Unchanged refresh, under search", Probes::Off, 16).await?;
    round.run("Unchanged refresh and first probe", Probes::On, 0).await?;
    round.run("Unchanged refresh and probe", Probes::On, 0).await?;
    anyhow::ensure!(publisher.probes() as usize >= agents, "endpoints were not probed");
    over_https(&generator, agents.min(SIGNED_AGENTS)).await?;
    publisher.make_network_bad();
    round.run("The same at 200 ms, with 5% of hosts hanging", Probes::On, 1).await
}

async fn over_https(generator: &Generator, agents: usize) -> anyhow::Result<()> {
    let publisher = HttpsPublisher::start(generator, agents)?;
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let (roots, data, site) =
        (folder.path().join("roots.pem"), folder.path().join("data"), &publisher.site);
    std::fs::write(&roots, publisher.authority.certificate.to_pem()?)?;
    let start = async || {
        let mut command = Command::new(BINARY);
        command.env("SSL_CERT_FILE", &roots).env_remove("SSL_CERT_DIR");
        Registry::start_with(command, &data, &["--no-semantic", "--refresh-interval=1day"]).await
    };
    let wait_for_probes = async |count: usize| {
        while site.probes.load(Relaxed) < count {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    let registry = start().await?;
    registry.load(&publisher.urls(), |_| json!({})).await?;
    wait_for_probes(agents).await;
    registry.process.settle().await;
    anyhow::ensure!(registry.stats().await?["verified"] == agents, "cards were not verified");
    drop(registry);

    make_all_due(&data).await?;
    site.connections.store(0, Relaxed);
    site.probes.store(0, Relaxed);
    let registry = start().await?;
    // Crawling begins before the registry answers, so its start is counted too.
    let meter =
        Meter { registry: &registry, started: registry.process.started, cpu: Duration::ZERO };
    wait_for_probes(agents).await;
    let connections = site.connections.load(Relaxed) as f64 / agents as f64;
    let work = format!(
        "Refresh and probe of {agents} signed cards over HTTPS, on {connections:.1} new connections each"
    );
    meter.print(&work, agents, "");
    Ok(())
}

#[derive(PartialEq)]
enum Probes {
    On,
    Off,
}

/// One refresh of every listing that answers.
struct Round<'a> {
    folder: &'a Path,
    publisher: &'a Publisher,
    queries: Vec<String>,
}

impl Round<'_> {
    async fn run(&self, work: &str, probes: Probes, searchers: usize) -> anyhow::Result<()> {
        make_all_due(self.folder).await?;
        let before = self.publisher.fetches();
        let responsive: Vec<usize> =
            (0..before.len()).filter(|&number| self.publisher.is_responsive(number)).collect();
        let left = || {
            let now = self.publisher.fetches();
            responsive.iter().filter(|&&number| now[number] == before[number]).count()
        };
        let arguments = ["--no-semantic", "--refresh-interval=1day", "--no-probes"];
        let registry =
            Registry::start(self.folder, &arguments[..if probes == Probes::On { 2 } else { 3 }])
                .await?;
        let (meter, measured, is_done) = (Meter::start(&registry), left(), Cell::new(false));

        let refreshed = async {
            while left() > 0 {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            is_done.set(true);
        };
        let queries = self.queries.iter().cycle().take_while(|_| searchers > 0 && !is_done.get());
        let searches = queries
            .map(|q| registry.get("/api/v1/agents?mode=keyword&facets=true").query(&[("q", q)]));
        let searched = tokio::join!(refreshed, send_all(searches, searchers.max(1), |_, _| {})).1?;
        let [p50, p99] = [50, 99].map(|percent| searched.percentile_ms(percent));
        let meanwhile = format!(
            "{} on {searchers} connections, p50 {p50:.1} ms, p99 {p99:.1} ms",
            searched.count()
        );
        meter.print(work, measured, if searchers > 0 { &meanwhile } else { "" });
        registry.process.settle().await;
        Ok(())
    }
}

/// As if a refresh interval had passed while the registry was stopped.
async fn make_all_due(folder: &Path) -> anyhow::Result<()> {
    let store = open_store(folder).await?;
    store.cap_due_times(agentdex::model::Time::default()).await?;
    store.close().await;
    Ok(())
}

struct Meter<'a> {
    registry: &'a Registry,
    started: Instant,
    cpu: Duration,
}

impl<'a> Meter<'a> {
    fn start(registry: &'a Registry) -> Self {
        Self { registry, started: Instant::now(), cpu: registry.process.cpu() }
    }

    /// Searches share the process, so with them there is no CPU figure for the crawl alone.
    fn print(self, work: &str, count: usize, searches: &str) {
        let (process, seconds) = (&self.registry.process, self.started.elapsed().as_secs_f64());
        let cpu = if searches.is_empty() {
            format!("{:.2}", ms_each(process.cpu() - self.cpu, count))
        } else {
            String::new()
        };
        println!(
            "| {work} | {seconds:.0} s | {:.0} | {cpu} | {} MB | {searches} |",
            count as f64 / seconds,
            process.resident_mb()
        );
    }
}
