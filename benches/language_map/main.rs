//! Fits the map from the multilingual models into the English model's space, and writes it to
//! `src/index/embedding/language_map.bin`: `cargo bench --bench language_map -- SET`.
//!
//! It learns from English alone: the words of the English model's vocabulary, and the sentences of a
//! relevance set. The multilingual models give a translation nearly the same vector.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agentdex::index::{EVERY_TOKEN, FullModels, ModelFiles, ModelPool, Models};
use clap::Parser;
use serde_json::Value;

const OUTPUT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/index/embedding/language_map.bin");
/// What the squares of the weights count for, beside the squared errors.
const RIDGE: f64 = 0.5;

#[derive(Parser)]
struct Arguments {
    /// A folder that holds agents.jsonl and queries.jsonl
    set: PathBuf,
    /// Where the models are kept or downloaded to
    #[arg(long, default_value = concat!(env!("CARGO_TARGET_TMPDIR"), "/model"))]
    model_dir: PathBuf,
    /// Passed by cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Arguments { set, model_dir, .. } = Arguments::parse();
    let (hub, client) = (&"https://huggingface.co".parse()?, &reqwest::Client::new());
    let files = ModelFiles { folder: &model_dir, hub, client, progress: &|it| println!("{it}") };
    let (models, full) = (Models::obtain(&files).await?, FullModels::obtain(&files).await?);
    models.full.get_or_init(|| full);

    let texts = texts(&set, &model_dir)?;
    println!("fitting on {} texts", texts.len());
    let pool = ModelPool::start(&Arc::new(models), 1);
    let pairs = pool.run(move |models| {
        let pair = |text: &String| {
            let unmapped = models.full()?.unmapped(&[text], EVERY_TOKEN)?.remove(0);
            Ok((unmapped, models.embed(&[text], false, EVERY_TOKEN)?.remove(0).0))
        };
        texts.iter().map(pair).collect::<anyhow::Result<Vec<_>>>()
    });
    let mut pairs = pairs.await.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    pairs.retain(|(_, english)| !english.is_empty());
    let bfloat16 = |x: f64| ((((x as f32).to_bits() + 0x8000) >> 16) as u16).to_le_bytes();
    let bytes: Vec<u8> = ridge_regression(&pairs).into_iter().flat_map(bfloat16).collect();
    Ok(std::fs::write(OUTPUT, bytes)?)
}

fn texts(set: &Path, model_dir: &Path) -> anyhow::Result<BTreeSet<String>> {
    let values = |path: PathBuf| {
        let text = std::fs::read_to_string(path)?;
        let values = serde_json::Deserializer::from_str(&text).into_iter();
        anyhow::Ok(values.collect::<Result<Vec<Value>, _>>()?)
    };
    let [tokenizer, cards, queries] =
        [model_dir.join("tokenizer.json"), set.join("agents.jsonl"), set.join("queries.jsonl")]
            .map(values);
    let (tokenizer, cards, queries) = (tokenizer?, cards?, queries?);
    let pieces = tokenizer.iter().filter_map(|it| it["model"]["vocab"].as_object()).flatten();
    let words =
        pieces.map(|it| it.0.as_str()).filter(|it| it.bytes().all(|b| b.is_ascii_alphabetic()));
    let skills = cards.iter().filter_map(|card| card["skills"].as_array()).flatten();
    let descriptions = skills.filter_map(|skill| skill["description"].as_str());
    let tasks = queries.iter().filter_map(|query| query["q"].as_str());
    let sentences = tasks.flat_map(|task| task.split_inclusive(". ")).map(str::trim);
    let texts = words.chain(descriptions).chain(sentences);
    Ok(texts.filter(|text| text.len() > 2).map(str::to_owned).collect())
}

/// Returns a matrix with one row for each input, and a last for the bias.
fn ridge_regression(pairs: &[(Vec<f32>, Vec<f32>)]) -> Vec<f64> {
    let add = |sum: &mut [f64], other: &[f64], factor: f64| {
        sum.iter_mut().zip(other).for_each(|(sum, x)| *sum += factor * x);
    };
    let (inputs, outputs) = (pairs[0].0.len(), pairs[0].1.len());
    // The normal equations, with their right sides appended.
    let mut equations = vec![vec![0.0; inputs + 1 + outputs]; inputs + 1];
    for (input, output) in pairs {
        let sample =
            Vec::from_iter(input.iter().chain(&[1.0]).chain(output).map(|&x| f64::from(x)));
        equations.iter_mut().zip(&sample).for_each(|(row, &x)| add(row, &sample, x));
    }
    (0..inputs).for_each(|at| equations[at][at] += RIDGE);
    // Gauss-Jordan elimination, which needs no pivoting for a positive definite matrix.
    for at in 0..=inputs {
        let pivot: Vec<f64> = equations[at].iter().map(|x| x / equations[at][at]).collect();
        for row in &mut equations {
            let factor = -row[at];
            add(row, &pivot, factor);
        }
        equations[at] = pivot;
    }
    equations.iter().flat_map(|row| &row[inputs + 1..]).copied().collect()
}
