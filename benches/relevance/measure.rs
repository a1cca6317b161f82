//! The measures, each taken from a running registry's answers.

use std::fmt;

use agentdex::model::search::{AgentResult, Results, RouteAnswer};
use serde_json::json;

use crate::set::Labelled;
use crate::support::load::fetch;
use crate::support::registry::Registry;

const DEPTH: usize = 5;

pub fn mean(figures: &[f64]) -> f64 {
    figures.iter().sum::<f64>() / figures.len() as f64
}

async fn search(registry: &Registry, q: &str, mode: &str) -> anyhow::Result<Vec<String>> {
    let parameters = [("q", q), ("mode", mode), ("limit", &DEPTH.to_string())];
    let body = fetch(registry.get("/api/v1/agents").query(&parameters)).await?;
    let page: Results<AgentResult> = serde_json::from_slice(&body)?;
    Ok(page.results.into_iter().map(|result| result.agent.name).collect())
}

/// Each query's normalised discounted cumulative gain at rank 5.
pub async fn gains(
    registry: &Registry,
    queries: impl Iterator<Item = &Labelled>,
    mode: &str,
) -> anyhow::Result<Vec<f64>> {
    let discount = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
    let mut gains = Vec::new();
    for query in queries {
        let found = search(registry, &query.q, mode).await?;
        let ranks = query.relevant.iter().filter_map(|it| found.iter().position(|name| name == it));
        let ideal: f64 = (0..query.relevant.len().min(DEPTH)).map(discount).sum();
        gains.push(ranks.map(discount).sum::<f64>() / ideal);
    }
    Ok(gains)
}

/// The share of agents that are among the first `depth` results for their name as it is `typed`.
pub async fn found_by_name(
    registry: &Registry,
    names: &[&str],
    mut typed: impl FnMut(&str) -> String,
    depth: usize,
) -> anyhow::Result<f64> {
    let mut hits = 0;
    for name in names {
        let found = search(registry, &typed(name), "hybrid").await?;
        hits += usize::from(found.iter().take(depth).any(|it| it == name));
    }
    Ok(hits as f64 / names.len() as f64)
}

/// How often route's candidates are right, by the confidence that it gives them.
#[derive(Default)]
pub struct Calibration {
    /// For each fifth of the range: the candidates, their summed confidence, and the right ones.
    bands: [(usize, f64, usize); 5],
    unanswered: usize,
}

impl Calibration {
    pub async fn measure(registry: &Registry, queries: &[Labelled]) -> anyhow::Result<Self> {
        let mut calibration = Self::default();
        for query in queries {
            let body = fetch(registry.post("/api/v1/route", &json!({"task": query.q}))).await?;
            let RouteAnswer { candidates } = serde_json::from_slice(&body)?;
            calibration.unanswered += usize::from(candidates.is_empty());
            for candidate in candidates {
                let band = &mut calibration.bands[((candidate.confidence * 5.0) as usize).min(4)];
                band.0 += 1;
                band.1 += f64::from(candidate.confidence);
                band.2 += usize::from(query.relevant.contains(&candidate.name));
            }
        }
        Ok(calibration)
    }
}

impl fmt::Display for Calibration {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "  route gave no candidate for {} tasks", self.unanswered)?;
        writeln!(out, "  confidence  candidates  mean confidence  share right")?;
        for (band, &(count, confidence, right)) in self.bands.iter().enumerate() {
            let (from, all) = (band as f64 / 5.0, count.max(1) as f64);
            let (to, confidence, right) = (from + 0.2, confidence / all, right as f64 / all);
            writeln!(
                out,
                "  {from:.1} to {to:.1}  {count:>10}  {confidence:>15.2}  {right:>11.2}"
            )?;
        }
        Ok(())
    }
}
