//! CPU a request through every API, beside bare Meilisearch: `cargo bench --bench speed`.

mod meilisearch;
mod row;
#[path = "../support/mod.rs"]
mod support;
mod truth;
mod work;

use std::path::{Path, PathBuf};

use clap::Parser;
use meilisearch::Meilisearch;
use support::cards::Generator;
use support::process::cpu_of_all;
use support::publisher::Publisher;
use support::registry::Registry;

#[derive(Parser)]
struct Arguments {
    /// Catalog sizes. Loaded data is kept for the next run; embedding 100,000 agents takes hours.
    #[arg(long, value_delimiter = ',', default_value = "1000,10000")]
    sizes: Vec<usize>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Requests for each row of the table.
    #[arg(long, default_value_t = 2000)]
    requests: usize,
    /// Measure without the model.
    #[arg(long)]
    no_semantic: bool,
    /// The Meilisearch binary.
    #[arg(long, default_value = "meilisearch")]
    meilisearch: PathBuf,
    /// Run agentdex on this empty PostgreSQL and on Meilisearch, and count their CPU as its own.
    #[arg(long)]
    database_url: Option<String>,
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/speed"))]
    data: PathBuf,
    /// Passed by cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    for &size in &arguments.sizes {
        measure(&arguments, size, &arguments.data.join(format!("{}-{size}", arguments.seed)))
            .await?;
    }
    Ok(())
}

async fn measure(arguments: &Arguments, size: usize, folder: &Path) -> anyhow::Result<()> {
    let generator = Generator::new(arguments.seed);
    let cards = generator.cards(size);
    let peer = Meilisearch::start(&arguments.meilisearch, &folder.join("meilisearch")).await?;

    // An English search uses only the small model, and the others would take hours over the cards.
    let flags = ["--no-probes", "--refresh-interval=30days", "--models=small"];
    let mut flags = flags.map(str::to_owned).to_vec();
    flags.push(if arguments.no_semantic {
        "--no-semantic".to_owned()
    } else {
        format!("--model-dir={}", arguments.data.join("model").display())
    });
    if let Some(url) = &arguments.database_url {
        flags.extend([
            format!("--database-url={url}"),
            format!("--meili-url={}", peer.process.base),
        ]);
    }
    let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
    let data_dir = folder.join(if arguments.database_url.is_some() { "node" } else { "agentdex" });
    let loading = Registry::start(&data_dir, &flags).await?;
    // Agents that an earlier run loaded may still be waiting to be indexed.
    let stats = loading.stats().await?;
    if stats["agents"] == 0 && stats["backlog"] == 0 {
        loading.load(&Publisher::start(cards.clone())?.urls()).await?;
    }
    peer.load(&cards).await?;
    loading.wait_until_indexed(size).await?;
    loading.process.settle().await;
    drop(loading);

    let registry = Registry::start(&data_dir, &flags).await?;
    registry.wait_until_indexed(size).await?;
    tokio::join!(registry.process.settle(), peer.process.settle());
    let cpu = || match arguments.database_url {
        Some(_) => registry.process.cpu() + peer.process.cpu() + cpu_of_all("postgres"),
        None => registry.process.cpu(),
    };
    println!(
        "\n| {size} agents | CPU ms | Of Meilisearch's | p50 ms | p99 ms |\n|---|---|---|---|---|"
    );
    let bench = work::Bench {
        registry: &registry,
        peer: &peer,
        cpu: &cpu,
        generator,
        truth: truth::Truth::of(&cards),
        agents: size,
        requests: arguments.requests,
    };
    bench.run().await?;
    println!(
        "\nSemantic search is {}. Searchable {:.1} s after a restart. Resident: {} MB; Meilisearch {} MB.",
        registry.stats().await?["semantic"],
        registry.process.start_time.as_secs_f64(),
        registry.process.resident_mb(),
        peer.process.resident_mb(),
    );
    Ok(())
}
