//! Relevance through the HTTP API: `cargo bench --bench relevance -- SET...`.

mod measure;
mod set;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

use anyhow::ensure;
use clap::Parser;
use measure::{Calibration, mean};
use set::Set;
use support::publisher::Publisher;
use support::registry::Registry;

const LEAST_OWN_NAME: f64 = 0.99;
const LEAST_MISTYPED_NAME: f64 = 0.95;

#[derive(Parser)]
struct Arguments {
    /// Folders that hold agents.jsonl and queries.jsonl
    sets: Vec<PathBuf>,
    /// Where the model is kept or downloaded to
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/model"))]
    model_dir: String,
    /// Fail below these nDCG@5 figures, one a set, or when names miss their targets
    #[arg(long, value_delimiter = ',')]
    at_least: Vec<f64>,
    /// Measure names on a fraction of the set, and leave out keywords and routing
    #[arg(long)]
    quick: bool,
    /// Passed by cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    let mut misses = Vec::new();
    for (at, folder) in arguments.sets.iter().enumerate() {
        let set = Set::read(folder)?;
        println!("\n{}: {} agents, {} queries", set.name, set.cards.len(), set.queries.len());
        let missed = run(&set, &arguments, arguments.at_least.get(at).copied()).await?;
        misses.extend(missed.into_iter().map(|miss| format!("{}: {miss}", set.name)));
    }
    ensure!(arguments.at_least.is_empty() || misses.is_empty(), "too low: {}", misses.join("; "));
    Ok(())
}

/// Prints the set's figures, and returns those that miss their targets.
async fn run(set: &Set, arguments: &Arguments, least: Option<f64>) -> anyhow::Result<Vec<String>> {
    let mut misses = Vec::new();
    let mut report = |what: &str, figure: f64, least: f64| {
        println!("  {what:<52} {figure:.3}");
        misses.extend((figure.is_nan() || figure < least).then(|| format!("{what} {figure:.3}")));
    };
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let publisher = Publisher::start(set.cards.clone())?;
    let settings = ["--no-probes", "--refresh-interval=1day", "--model-dir", &arguments.model_dir];
    let registry = Registry::start(folder.path(), &settings).await?;
    registry.load(&publisher.urls()).await?;
    registry.wait_until_indexed(set.cards.len()).await?;

    let step = if arguments.quick { 5 } else { 1 };
    let hybrid = measure::gains(&registry, set.queries.iter(), "hybrid").await?;
    report("nDCG@5", mean(&hybrid), least.unwrap_or(0.0));
    let names: Vec<&str> = set.names.iter().map(String::as_str).step_by(step).collect();
    let own = measure::found_by_name(&registry, &names, str::to_owned, 1).await?;
    report("first for its own name", own, LEAST_OWN_NAME);
    let mistyped = measure::found_by_name(&registry, &names, set::mistyper(), 3).await?;
    report("in the top three for its name with one typo", mistyped, LEAST_MISTYPED_NAME);
    if !arguments.quick {
        let keyword = measure::gains(&registry, set.queries.iter(), "keyword").await?;
        report("nDCG@5 with mode=keyword", mean(&keyword), 0.0);
        print!("{}", Calibration::measure(&registry, &set.queries).await?);
    }
    Ok(misses)
}
