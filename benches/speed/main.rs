//! CPU a request through every API, beside bare Meilisearch: `cargo bench --bench speed`.

mod catalog;
mod costly;
mod meilisearch;
mod row;
#[path = "../support/mod.rs"]
mod support;
mod teams;
mod truth;
mod work;

use std::path::{Path, PathBuf};

use catalog::{Models, Setup};
use clap::Parser;
use meilisearch::Meilisearch;
use serde_json::json;
use support::cards::Generator;
use support::process::cpu_of_all;

#[derive(Parser)]
struct Arguments {
    /// Catalog sizes. Loaded data is kept for the next run.
    #[arg(long, value_delimiter = ',', default_value = "1000,10000")]
    sizes: Vec<usize>,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Requests for each row of the table.
    #[arg(long, default_value_t = 2000)]
    requests: usize,
    #[arg(long, default_value = "small")]
    models: Models,
    /// Where the models are kept [default: in the data folder].
    #[arg(long)]
    model_dir: Option<PathBuf>,
    /// Embed every card, in place of lending it the vectors of others.
    #[arg(long)]
    real_vectors: bool,
    /// Also load the cards into 200 teams, and search with one team's key.
    #[arg(long, conflicts_with = "database_url")]
    teams: bool,
    /// Compare with Meilisearch on these cards, one a line, and measure nothing else.
    #[arg(long, requires = "queries", conflicts_with_all = ["sizes", "teams"])]
    cards: Option<PathBuf>,
    /// Distinct queries for those cards, one a line. The first fifth warms up.
    #[arg(long, requires = "cards")]
    queries: Option<PathBuf>,
    /// The Meilisearch binary. With none, there is no row to compare with.
    #[arg(long)]
    meilisearch: Option<PathBuf>,
    /// Run agentdex on this empty PostgreSQL and on Meilisearch, and count their CPU as its own.
    #[arg(long, requires_all = ["real_vectors", "meilisearch"])]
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
    let generator = Generator::new(arguments.seed);
    if let Some(file) = &arguments.cards {
        let folder = arguments.data.join(file.file_stem().unwrap_or_default());
        return measure(&arguments, &generator, &lines(file)?, &folder).await;
    }
    for &size in &arguments.sizes {
        let folder = arguments.data.join(format!("{}-{size}", arguments.seed));
        measure(&arguments, &generator, &generator.cards(size), &folder).await?;
    }
    Ok(())
}

fn lines(file: &Path) -> anyhow::Result<Vec<String>> {
    Ok(std::fs::read_to_string(file)?.lines().map(str::to_owned).collect())
}

async fn measure(
    arguments: &Arguments,
    generator: &Generator,
    cards: &[String],
    folder: &Path,
) -> anyhow::Result<()> {
    let peer = match &arguments.meilisearch {
        Some(binary) => Some(Meilisearch::start(binary, &folder.join("meilisearch"), cards).await?),
        None => None,
    };
    let mut setup = Setup {
        models: arguments.models,
        model_dir: arguments.model_dir.clone().unwrap_or_else(|| arguments.data.join("model")),
        donors: (!arguments.real_vectors).then(|| folder.join("donors")),
        flags: Vec::new(),
    };
    let mut name = if arguments.real_vectors { "real-vectors" } else { "agentdex" };
    let mirror = arguments.database_url.as_ref().zip(peer.as_ref());
    if let Some((url, peer)) = mirror {
        setup.flags =
            vec![format!("--database-url={url}"), format!("--meili-url={}", peer.process.base)];
        name = "node";
    }
    let registry = setup.start(&folder.join(name), cards, |_| json!({})).await?;
    if let Some(peer) = &peer {
        peer.process.settle().await;
    }
    let has_stand_ins = setup.donors.is_some() && setup.models != Models::None;
    let (size, truth) = (cards.len(), &truth::Truth::of(cards, has_stand_ins));
    let cpu = || match mirror {
        Some((_, peer)) => registry.process.cpu() + peer.process.cpu() + cpu_of_all("postgres"),
        None => registry.process.cpu(),
    };
    println!(
        "\n| {size} agents | CPU ms | Of the row compared with | p50 ms | p99 ms |\n|---|---|---|---|---|"
    );
    let bench = work::Bench {
        registry: &registry,
        peer: peer.as_ref(),
        cpu: &cpu,
        generator,
        truth,
        agents: size,
        requests: arguments.requests,
    };
    if let Some(file) = &arguments.queries {
        let queries = lines(file)?;
        let (warm_up, queries) = queries.split_at(queries.len() / 5);
        bench.warm_up(warm_up).await?;
        return bench.compare("The given queries", queries).await;
    }
    bench.run().await?;
    println!(
        "\nSearchable {:.1} s after a restart, and by meaning after {:.1} s. Resident: {} MB.",
        registry.process.start_time.as_secs_f64(),
        registry.settled_after.as_secs_f64(),
        registry.process.resident_mb(),
    );
    peer.iter().for_each(|it| println!("Meilisearch: {} MB.", it.process.resident_mb()));
    if arguments.teams {
        let with_teams =
            setup.start(&folder.join(format!("{name}-teams")), cards, teams::placement).await?;
        let queries = Generator::new(arguments.seed + 1).english_queries(arguments.requests);
        teams::compare([&registry, &with_teams], &queries, truth).await?;
    }
    Ok(())
}
