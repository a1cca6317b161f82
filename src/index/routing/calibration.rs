//! From a candidate's score to the chance that it is right, and to whether it is offered at all.

/// A weaker rival than this, or none, counts as one of this score.
const WEAKEST_RIVAL: f32 = 0.25;
/// A greater lead says no more.
const GREATEST_LEAD: f32 = 0.15;
/// The share of the least score that one step of a task needs.
const STEP_SHARE: f32 = 0.85;

/// A logistic model for the scores that one set of models gives. The command
/// `cargo bench --bench relevance -- --fit` prints these figures.
#[derive(Clone, Copy)]
pub struct Calibration {
    /// The intercept, then the weights of the score and of the lead.
    weights: [f32; 3],
    /// The least score at which an agent is offered.
    pub least_score: f32,
}

impl Calibration {
    /// With no model. Its least score is set by hand: words cannot tell a task that nobody can do,
    /// and the fitted one would refuse most of the others too.
    pub const WORDS: Self = Self { weights: [-2.4, 2.3, 11.5], least_score: 0.2 };
    /// With the small model alone. Its least score is set by hand for the same reason.
    pub const SMALL: Self = Self { weights: [-2.5, 3.3, 8.8], least_score: 0.3 };
    /// With all models, for an English task and an English skill.
    pub const ENGLISH: Self = Self { weights: [-2.6, 5.5, 16.8], least_score: 0.305 };
    /// With all models, where either is in another language.
    pub const FOREIGN: Self = Self { weights: [-3.7, 7.6, 22.8], least_score: 0.282 };

    /// Returns the figures for one step of a task. A step leaves out what the rest of the task says,
    /// so a right agent scores a little less for it.
    pub fn for_step(self) -> Self {
        Self { least_score: self.least_score * STEP_SHARE, ..self }
    }

    /// Returns the chance that a candidate with this score and [`lead`] is right.
    pub fn confidence(self, score: f32, lead: f32) -> f32 {
        let [intercept, of_score, of_lead] = self.weights;
        let log_odds = intercept + of_score * score + of_lead * lead;
        (1e3 / (1.0 + (-log_odds).exp())).round() / 1e3
    }
}

/// Returns how far one of some scores, which are in falling order, is ahead of the best other.
pub fn lead(scores: &[f32], at: usize) -> f32 {
    let rival = scores.get(usize::from(at == 0)).copied().unwrap_or(0.0);
    (scores[at] - rival.max(WEAKEST_RIVAL)).min(GREATEST_LEAD)
}
