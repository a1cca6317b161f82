//! Relevance through the HTTP API: `cargo bench --bench relevance -- SET...`.

mod catalog;
mod fit;
mod measure;
mod set;
#[path = "../support/mod.rs"]
mod support;

use std::path::{Path, PathBuf};

use anyhow::ensure;
use catalog::Catalog;
use clap::Parser;
use measure::{Routed, found_within, gain, mean};
use set::{Labelled, LabelledCard, read_lines};
use support::load::ms_each;

const LANGUAGES: [&str; 5] = ["ru", "zh", "es", "de", "ja"];

#[derive(Parser)]
struct Arguments {
    /// Folders that hold queries.jsonl. One named toole is also asked the queries in ../languages
    sets: Vec<PathBuf>,
    /// Where the models are kept or downloaded to
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/model"))]
    model_dir: String,
    /// Which models the registry runs
    #[arg(long, default_value = "full", value_parser = ["full", "small", "none"])]
    models: String,
    /// Fail when a figure misses its target
    #[arg(long)]
    check: bool,
    /// Measure names on a fraction of the set, and leave out mode=keyword
    #[arg(long)]
    quick: bool,
    /// Fit route's confidence on real-cards and toole, and measure nothing else
    #[arg(long)]
    fit: bool,
    /// Passed by cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

/// Prints figures, and keeps those that miss their targets.
#[derive(Default)]
struct Report {
    misses: Vec<String>,
}

impl Report {
    fn figure(&mut self, what: &str, figure: f64, least: f64) {
        println!("  {what:<60} {figure:.3}");
        self.misses
            .extend((figure.is_nan() || figure < least).then(|| format!("{what} {figure:.3}")));
    }

    /// Costs have no target here, because they depend on the machine and the build.
    fn cost(&self, what: &str, figure: f64) {
        println!("  {what:<60} {figure:.1}");
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let arguments = Arguments::parse();
    let flags = match &*arguments.models {
        "none" => vec!["--no-semantic"],
        set => vec!["--models", set, "--model-dir", &arguments.model_dir],
    };
    let (mut report, mut samples) = (Report::default(), Vec::new());
    for folder in &arguments.sets {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let (cards, mut queries) =
            (set::cards(folder)?, read_lines(&folder.join("queries.jsonl"))?);
        println!("\n{name}: {} agents, {} queries", cards.len(), queries.len());
        let mut catalog = Catalog::start(&flags).await?;
        let (before, languages) = (catalog.registry.process.cpu(), folder.join("../languages"));
        catalog.list(&cards).await?;
        let listing = ms_each(catalog.registry.process.cpu() - before, cards.len());
        report.cost("CPU ms to list and embed a card", listing);

        let is_real = !folder.join("agents.jsonl").exists();
        if arguments.fit {
            queries.extend(set::unanswerable()?);
            for file in ["queries.jsonl", "none.jsonl"].iter().filter(|_| name == "toole") {
                queries.extend(read_lines(&languages.join(file))?);
            }
            samples.extend(fit::samples(&catalog, &queries, is_real).await?);
        } else if is_real {
            routing(&catalog, &queries, &mut report).await?;
        } else {
            let least = [("toole", 0.710), ("seal", 0.906)].into_iter().find(|it| it.0 == name);
            let (figure, cpu) = catalog.timed(gain(&catalog, &queries, "hybrid")).await?;
            report.figure("nDCG@5", figure, least.map_or(0.0, |it| it.1));
            report.cost("CPU ms a search", ms_each(cpu, queries.len()));
            if !arguments.quick {
                let figure = gain(&catalog, &queries, "keyword").await?;
                report.figure("nDCG@5 with mode=keyword", figure, 0.0);
            }
            names(&catalog, &cards, if arguments.quick { 5 } else { 1 }, &mut report).await?;
            if name == "toole" {
                foreign_queries(&catalog, &languages, &mut report).await?;
                foreign_cards(&mut catalog, &cards, &queries, &mut report).await?;
            }
        }
        report.cost("MB resident", catalog.registry.process.resident_mb() as f64);
    }
    if arguments.fit {
        fit::print(&samples);
    }
    ensure!(!arguments.check || report.misses.is_empty(), "too low: {}", report.misses.join("; "));
    Ok(())
}

async fn names(
    catalog: &Catalog,
    cards: &[LabelledCard],
    step: usize,
    report: &mut Report,
) -> anyhow::Result<()> {
    let (names, mut mistype) = (cards.iter().step_by(step).map(|it| &*it.label), set::mistyper());
    let own = found_within(catalog, names.clone().map(|it| (it.to_owned(), vec![it])), 1).await?;
    report.figure("first for its own name", own, 0.99);
    let mistyped = found_within(catalog, names.map(|it| (mistype(it), vec![it])), 3).await?;
    report.figure("in the top three for its name with one typo", mistyped, 0.95);
    Ok(())
}

async fn routing(
    catalog: &Catalog,
    queries: &[Labelled],
    report: &mut Report,
) -> anyhow::Result<()> {
    let (routed, cpu) = catalog.timed(measure::route_all(catalog, queries)).await?;
    let of = |kind: &'static str| routed.iter().filter(move |it| it.query.kind == kind);
    let tasks = |is_english| of("task").filter(move |it| it.query.is_english() == is_english);
    report.figure("route: right agent first", mean(tasks(true).map(Routed::is_right)), 0.62);
    let foreign = mean(tasks(false).map(Routed::is_right));
    report.figure("route: the same, tasks in other languages", foreign, 0.5);
    let refused = mean(of("none").map(|it| it.first.is_none()));
    report.figure("route: tasks that nobody can do get no candidate", refused, 0.8);
    let firsts = Vec::from_iter(of("task").chain(of("none")).filter_map(|it| it.first));
    let confident = mean(firsts.iter().filter(|it| it.0 >= 0.7).map(|it| it.1));
    report.figure("route: right when confidence is .7 or more", confident, 0.85);
    let steps = mean(of("steps").map(|it| it.has_every_step));
    report.figure("route: every step of a task gets its agent", steps, 0.6);
    report.figure(
        "route: keywords, right agent first",
        mean(of("keywords").map(Routed::is_right)),
        0.0,
    );
    let keywords = of("keywords").map(|it| (it.query.q.clone(), it.query.right()));
    report.figure(
        "search: keywords, right agent first",
        found_within(catalog, keywords, 1).await?,
        0.9,
    );
    report.cost("CPU ms a route", ms_each(cpu, queries.len()));
    measure::print_calibration(&firsts);
    Ok(())
}

async fn foreign_queries(
    catalog: &Catalog,
    folder: &Path,
    report: &mut Report,
) -> anyhow::Result<()> {
    let tasks: Vec<Labelled> = read_lines(&folder.join("queries.jsonl"))?;
    let (before, mut gains) = (catalog.registry.process.cpu(), Vec::new());
    for language in LANGUAGES {
        let figure = gain(catalog, tasks.iter().filter(|it| it.lang == language), "hybrid").await?;
        report.figure(&format!("nDCG@5 in {language}"), figure, 0.5);
        gains.push(figure);
    }
    let foreign = tasks.iter().filter(|it| !it.is_english()).count();
    let cost = ms_each(catalog.registry.process.cpu() - before, foreign);
    report.figure("nDCG@5, the mean of those languages", mean(gains), 0.57);
    report.cost("CPU ms a search in those languages", cost);
    let keywords: Vec<Labelled> = read_lines(&folder.join("keywords.jsonl"))?;
    let figure = gain(catalog, keywords.iter().filter(|it| !it.is_english()), "hybrid").await?;
    report.figure("nDCG@5 for keywords in those languages", figure, 0.75);

    let none: Vec<Labelled> = read_lines(&folder.join("none.jsonl"))?;
    let refused =
        mean(measure::route_all(catalog, &none).await?.iter().map(|it| it.first.is_none()));
    report.figure("route: tasks that nobody can do get no candidate", refused, 0.8);
    Ok(())
}

/// Describes a quarter of the agents anew in other languages, and asks for those in English.
async fn foreign_cards(
    catalog: &mut Catalog,
    cards: &[LabelledCard],
    queries: &[Labelled],
    report: &mut Report,
) -> anyhow::Result<()> {
    let translated = set::translated(cards)?;
    catalog.list(&translated).await?;
    let is_for_them = |query: &&Labelled| translated.iter().any(|it| query.right() == [&it.label]);
    let figure = gain(catalog, queries.iter().filter(is_for_them), "hybrid").await?;
    report.figure("nDCG@5 of English tasks for cards in those languages", figure, 0.58);
    Ok(())
}
