//! Fitting the figures of `src/index/routing/calibration.rs`, and testing them on held-out tasks.

use agentdex::index::lead;
use serde_json::json;

use crate::catalog::Catalog;
use crate::measure::{mean, print_calibration};
use crate::set::Labelled;

const CANDIDATES_FITTED: usize = 3;
const FOLDS: usize = 5;
/// A task on real cards counts as much as so many of toole's, which has far more and vaguer labels.
const REAL_WEIGHT: f64 = 8.0;
/// The share of the tasks that nobody can do that are to get no candidate.
const REFUSED_SHARE: f64 = 0.9;

/// One task's best candidates, offered or not.
pub struct Sample {
    is_english: bool,
    is_real: bool,
    has_answer: bool,
    /// For each: 1, its score and its lead; and whether it is right.
    candidates: Vec<([f64; 3], bool)>,
}

/// Routes the tasks that have one step or no answer.
pub async fn samples(
    catalog: &Catalog,
    queries: &[Labelled],
    is_real: bool,
) -> anyhow::Result<Vec<Sample>> {
    let mut samples = Vec::new();
    for query in queries.iter().filter(|it| it.kind != "steps" && it.kind != "keywords") {
        let request = json!({"task": query.q, "includeWeak": true, "limit": CANDIDATES_FITTED});
        let mut found = catalog.route(&request).await?.candidates;
        found.sort_by(|a, b| b.score.total_cmp(&a.score));
        let (scores, right) = (Vec::from_iter(found.iter().map(|it| it.score)), query.right());
        let candidates = found.iter().enumerate().map(|(at, it)| {
            (
                [1.0, it.score.into(), lead(&scores, at).into()],
                right.contains(&catalog.label_of(it)),
            )
        });
        let (is_english, has_answer) = (query.is_english(), !right.is_empty());
        samples.push(Sample { is_english, is_real, has_answer, candidates: candidates.collect() });
    }
    Ok(samples)
}

/// Prints the figures for English tasks and for others, and what they give on held-out real tasks.
pub fn print(samples: &[Sample]) {
    for (name, is_english) in [("English", true), ("other languages", false)] {
        let samples = Vec::from_iter(samples.iter().filter(|it| it.is_english == is_english));
        let (weights, least_score) = fit(&samples);
        println!("\n{name}: weights: {weights:.1?}, least_score: {least_score:.3}");
        let mut held_out = Vec::new();
        for fold in 0..FOLDS {
            let part = |is_held| {
                let numbered = samples.iter().copied().enumerate();
                numbered.filter(move |(at, _)| (at % FOLDS == fold) == is_held).map(|it| it.1)
            };
            let (weights, least_score) = fit(&Vec::from_iter(part(false)));
            held_out.extend(part(true).filter(|it| it.is_real).map(|sample| {
                let first = sample.candidates.first().filter(|it| it.0[1] >= least_score);
                (sample.has_answer, first.map(|it| (chance(weights, it.0) as f32, it.1)))
            }));
        }
        let firsts =
            |has_answer| held_out.iter().filter(move |it| it.0 == has_answer).map(|it| it.1);
        let offered = Vec::from_iter(held_out.iter().filter_map(|it| it.1));
        println!(
            "  held out, on real cards: right first {:.2}, refused {:.2}, right at .7 or more {:.2}",
            mean(firsts(true).map(|first| first.is_some_and(|it| it.1))),
            mean(firsts(false).map(|first| first.is_none())),
            mean(offered.iter().filter(|it| it.0 >= 0.7).map(|it| it.1)),
        );
        print_calibration(&offered);
    }
}

fn chance(weights: [f64; 3], features: [f64; 3]) -> f64 {
    1.0 / (1.0 + (-weights.iter().zip(features).map(|(a, b)| a * b).sum::<f64>()).exp())
}

/// Returns the weights of a logistic regression, and the least score to offer.
fn fit(samples: &[&Sample]) -> ([f64; 3], f64) {
    let unanswerable = samples.iter().filter(|it| it.is_real && !it.has_answer);
    let best = unanswerable.map(|it| it.candidates.first().map_or(0.0, |first| first.0[1]));
    let mut best: Vec<f64> = best.collect();
    best.sort_by(f64::total_cmp);
    let refused = (best.len() as f64 * REFUSED_SHARE) as usize;
    let least_score = best[refused - 1].midpoint(best[refused]);

    // Newton's method, one weight at a time.
    let mut weights = [0.0; 3];
    for at in (0..3).cycle().take(1800) {
        let (mut slope, mut curvature) = (0.0, 0.0);
        for sample in samples {
            let weight = if sample.is_real { REAL_WEIGHT } else { 1.0 };
            for &(features, is_right) in &sample.candidates {
                let chance = chance(weights, features);
                slope += weight * (f64::from(is_right) - chance) * features[at];
                curvature += weight * chance * (1.0 - chance) * features[at].powi(2);
            }
        }
        weights[at] += slope / curvature;
    }
    (weights, least_score)
}
