//! The measures, each taken from a running registry's answers.

use agentdex::model::search::RouteStep;
use serde_json::json;

use crate::catalog::Catalog;
use crate::set::Labelled;

/// Returns the mean of some figures, or the share of some outcomes that are true.
pub fn mean<T: Into<f64>>(figures: impl IntoIterator<Item = T>) -> f64 {
    let figures: Vec<f64> = figures.into_iter().map(Into::into).collect();
    figures.iter().sum::<f64>() / figures.len() as f64
}

/// Returns the mean normalised discounted cumulative gain at rank 5.
pub async fn gain(
    catalog: &Catalog,
    queries: impl IntoIterator<Item = &Labelled>,
    mode: &str,
) -> anyhow::Result<f64> {
    let discount = |rank: usize| 1.0 / (rank as f64 + 2.0).log2();
    let mut gains = Vec::new();
    for query in queries {
        let (found, right) = (catalog.search(&query.q, mode).await?, query.right());
        let ranks = right.iter().filter_map(|it| found.iter().position(|label| label == it));
        let ideal: f64 = (0..right.len().min(5)).map(discount).sum();
        gains.push(ranks.map(discount).sum::<f64>() / ideal);
    }
    Ok(mean(gains))
}

/// Returns the share of queries that have a right agent among their first `depth` results.
pub async fn found_within<'a>(
    catalog: &Catalog,
    queries: impl Iterator<Item = (String, Vec<&'a str>)>,
    depth: usize,
) -> anyhow::Result<f64> {
    let mut outcomes = Vec::new();
    for (typed, right) in queries {
        let found = catalog.search(&typed, "hybrid").await?;
        outcomes.push(found.iter().take(depth).any(|it| right.contains(it)));
    }
    Ok(mean(outcomes))
}

/// What `route` answered to one query.
pub struct Routed<'a> {
    pub query: &'a Labelled,
    /// The first candidate's confidence, and whether it is right.
    pub first: Option<(f32, bool)>,
    /// Whether each labelled step has a right agent first in a step of the answer, in order.
    pub has_every_step: bool,
}

impl Routed<'_> {
    pub fn is_right(&self) -> bool {
        self.first.is_some_and(|(_, is_right)| is_right)
    }
}

pub async fn route_all<'a>(
    catalog: &Catalog,
    queries: &'a [Labelled],
) -> anyhow::Result<Vec<Routed<'a>>> {
    let mut routed = Vec::new();
    for query in queries {
        let answer = catalog.route(&json!({"task": query.q})).await?;
        let first = answer.candidates.first();
        let first = first.map(|it| (it.confidence, query.right().contains(&catalog.label_of(it))));
        let best = |step: &RouteStep| Some(json!(catalog.label_of(step.candidates.first()?)));
        let mut best = answer.steps.iter().filter_map(best);
        let has_every_step = query.right_by_step().all(|right| best.any(|it| right.contains(&it)));
        routed.push(Routed { query, first, has_every_step });
    }
    Ok(routed)
}

/// Prints how often first candidates are right, by the confidence that they were given.
pub fn print_calibration(firsts: &[(f32, bool)]) {
    println!("  confidence  first candidates  mean confidence  share right");
    for (from, to) in [(0.0, 0.4), (0.4, 0.7), (0.7, 0.9), (0.9, 1.001)] {
        let band = || firsts.iter().filter(|it| (from..to).contains(&it.0));
        let (confidence, right) = (mean(band().map(|it| it.0)), mean(band().map(|it| it.1)));
        println!(
            "  {from:.1} to {to:.1}  {:>16}  {confidence:>15.2}  {right:>11.2}",
            band().count()
        );
    }
}
