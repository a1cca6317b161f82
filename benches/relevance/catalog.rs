//! A running registry with a set's cards, whose answers name agents by their labels.

use std::collections::HashMap;
use std::time::Duration;

use agentdex::model::search::{AgentResult, Candidate, Results, RouteAnswer};
use anyhow::Context;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::set::LabelledCard;
use crate::support::load::{CLIENT, fetch, fetch_json};
use crate::support::publisher::Publisher;
use crate::support::registry::{Registry, TOKEN};

pub struct Catalog {
    pub registry: Registry,
    /// Each listing's label, by its id.
    labels: HashMap<String, String>,
    publishers: Vec<Publisher>,
    _folder: TempDir,
}

impl Catalog {
    pub async fn start(flags: &[&str]) -> anyhow::Result<Self> {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
        let flags = [&["--no-probes", "--refresh-interval=1day"], flags].concat();
        let registry = Registry::start(folder.path(), &flags).await?;
        registry.wait_until_indexed(0).await?;
        Ok(Self { registry, labels: HashMap::new(), publishers: Vec::new(), _folder: folder })
    }

    /// Lists cards in the place of any with their labels, and waits until they are embedded.
    pub async fn list(&mut self, cards: &[LabelledCard]) -> anyhow::Result<()> {
        for id in self.ids_of(&Vec::from_iter(cards.iter().map(|card| &*card.label))) {
            let url = self.registry.process.url(&format!("/api/v1/agents/{id}"));
            fetch(CLIENT.delete(url).bearer_auth(TOKEN)).await?;
            self.labels.remove(&id);
        }
        let publisher = Publisher::start(cards.iter().map(|card| card.text.clone()).collect())?;
        for (url, card) in publisher.urls().iter().zip(cards) {
            let listing = fetch_json(self.registry.post("/api/v1/agents", &json!({"url": url})));
            let listing = listing.await.with_context(|| card.label.clone())?;
            let id = listing["id"].as_str().context("a listing has no id")?;
            self.labels.insert(id.to_owned(), card.label.clone());
        }
        self.publishers.push(publisher);
        self.registry.wait_until_indexed(self.labels.len()).await
    }

    pub fn ids_of(&self, labels: &[&str]) -> Vec<String> {
        let listed = self.labels.iter().filter(|(_, label)| labels.contains(&label.as_str()));
        listed.map(|(id, _)| id.clone()).collect()
    }

    pub fn label_of(&self, candidate: &Candidate) -> &str {
        &self.labels[&candidate.agent_id]
    }

    /// Returns the labels of the first five results.
    pub async fn search(&self, q: &str, mode: &str) -> anyhow::Result<Vec<&str>> {
        let parameters = [("q", q), ("mode", mode), ("limit", "5")];
        let body = fetch(self.registry.get("/api/v1/agents").query(&parameters)).await?;
        let page: Results<AgentResult> = serde_json::from_slice(&body)?;
        Ok(page.results.iter().map(|result| &*self.labels[&result.agent.id]).collect())
    }

    pub async fn route(&self, request: &Value) -> anyhow::Result<RouteAnswer> {
        Ok(serde_json::from_slice(&fetch(self.registry.post("/api/v1/route", request)).await?)?)
    }

    /// Returns what some work gives, and the CPU time that the registry spent meanwhile.
    pub async fn timed<T>(
        &self,
        work: impl Future<Output = anyhow::Result<T>>,
    ) -> anyhow::Result<(T, Duration)> {
        let before = self.registry.process.cpu();
        Ok((work.await?, self.registry.process.cpu() - before))
    }
}
