//! Filling a data folder with cards and their vectors. What an earlier run left there is kept.

use std::path::{Path, PathBuf};

use agentdex::index::VectorKind;
use clap::ValueEnum;
use serde_json::{Value, json};

use crate::support::publisher::Publisher;
use crate::support::registry::Registry;
use crate::support::vectors::stand_in;

/// So many cards are embedded for real.
const DONORS: usize = 100;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Models {
    None,
    Small,
    Full,
}

/// How the registries of one run are started.
pub struct Setup {
    pub models: Models,
    pub model_dir: PathBuf,
    /// The folder of the registry whose vectors stand in for all others', unless all are to be real.
    pub donors: Option<PathBuf>,
    /// Further flags of `serve`.
    pub flags: Vec<String>,
}

impl Setup {
    /// Starts a registry that holds the cards, and waits until it is idle. `placement` gives further
    /// members of each card's registration.
    pub async fn start(
        &self,
        folder: &Path,
        cards: &[String],
        placement: impl Fn(usize) -> Value,
    ) -> anyhow::Result<Registry> {
        self.load(folder, cards, placement).await?;
        if let Some(donors) = self.donors.as_ref().filter(|_| self.models != Models::None) {
            self.embed_donors(donors, &cards[..DONORS.min(cards.len())]).await?;
            stand_in(folder, donors, VectorKind::Index).await?;
            if self.models == Models::Full {
                stand_in(folder, donors, VectorKind::Reranker).await?;
            }
        }
        let registry = self.run(folder, self.models, cards.len()).await?;
        registry.process.settle().await;
        Ok(registry)
    }

    async fn load(
        &self,
        folder: &Path,
        cards: &[String],
        placement: impl Fn(usize) -> Value,
    ) -> anyhow::Result<()> {
        let registry = self.run(folder, Models::None, 0).await?;
        // Agents that an earlier run loaded may still be waiting to be indexed.
        let stats = registry.stats().await?;
        if stats["agents"] == 0 && stats["backlog"] == 0 {
            registry.load(&Publisher::start(cards.to_vec())?.urls(), placement).await?;
        }
        registry.wait_until_indexed(cards.len()).await?;
        registry.process.settle().await;
        Ok(())
    }

    /// Prints what the small model's vectors cost, unless they are there already.
    async fn embed_donors(&self, folder: &Path, cards: &[String]) -> anyhow::Result<()> {
        if !folder.exists() {
            self.load(folder, cards, |_| json!({})).await?;
            let embedding = self.run(folder, Models::Small, cards.len()).await?.process.cpu();
            let starting = self.run(folder, Models::Small, cards.len()).await?.process.cpu();
            let rate = cards.len() as f64 / (embedding - starting).as_secs_f64();
            println!("Embedding for search: {rate:.0} agents a CPU second.");
        }
        self.run(folder, self.models, cards.len()).await.map(drop)
    }

    /// Starts a registry, and waits until it has indexed its agents if it is to have any.
    async fn run(&self, folder: &Path, models: Models, agents: usize) -> anyhow::Result<Registry> {
        let model_dir = format!("--model-dir={}", self.model_dir.display());
        let mut flags = vec!["--no-probes", "--refresh-interval=30days", "--rate-limit=1000000"];
        flags.extend(match models {
            Models::None => vec!["--no-semantic"],
            Models::Small => vec!["--models=small", &model_dir],
            Models::Full => vec!["--models=full", &model_dir],
        });
        flags.extend(self.flags.iter().map(String::as_str));
        let mut registry = Registry::start(folder, &flags).await?;
        if agents > 0 {
            registry.wait_until_indexed(agents).await?;
            registry.settled_after = registry.process.started.elapsed();
        }
        Ok(registry)
    }
}
