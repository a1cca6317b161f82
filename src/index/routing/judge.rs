//! Scoring a shortlist for a task, by the best evidence that this node has for each agent.

use std::sync::Arc;

use foldhash::HashMap;

use super::backing::Backing;
use super::calibration::{Calibration, lead};
use crate::index::embedding::{
    Cosines, Embedder, Familiarity, StoredVectors, TaskVectors, skill_description,
};
use crate::index::error::Result;
use crate::index::hash::fingerprint;
use crate::index::page::Shortlisted;
use crate::index::query::QueryPlan;
use crate::index::rank::{NAMESAKE_SHARE, PLACES_PER_SITE};
use crate::model::search::{Candidate, SkillSummary};

/// The card's share in a skill's cosines.
const CARD_SHARE: f32 = 0.3;
/// The weights of the search's strength and of the multilingual cosine, beside 1 for the cosine of
/// the larger English model.
const ENGLISH_WEIGHTS: (f32, f32) = (0.5, 0.75);
/// The multilingual cosine's share where the larger model cannot read the task or the skill.
const MULTILINGUAL_SHARE: f32 = 0.6;
/// A score is at most so many times the cosine of the descriptions alone, so that names, tags and
/// examples can support a match but cannot make one.
const BEYOND_DESCRIPTION: f32 = 2.0;
/// Unrelated texts reach this cosine, so descriptions that are no nearer support nothing beyond it.
const UNRELATED_COSINE: f32 = 0.2;
/// Without the reranker's vectors, the descriptions of so many doubted agents are embedded.
const DESCRIPTIONS_EMBEDDED: usize = 3;
/// How many tokens are read of each. For a step it is one agent, and half as many tokens.
const DESCRIPTION_TOKENS: usize = 48;
/// What an unchecked agent's score counts for, so that an equally good one that works comes first.
const UNCHECKED_SHARE: f32 = 0.95;
/// The most that a deprecated agent scores, as a share of its successor's score.
const REPLACED_SHARE: f32 = 0.9;

/// The likeliest agents for a task, or for one step of it.
pub struct Shortlist {
    /// The task or the step.
    pub text: String,
    pub(in crate::index) is_step: bool,
    pub(in crate::index) plan: QueryPlan,
    /// Nothing unless the reranker's models are loaded, and can read the task.
    pub(in crate::index) task: Option<TaskVectors>,
    pub(in crate::index) entries: Vec<Shortlisted>,
}

/// A shortlisted agent with its score and confidence.
pub struct Judged {
    pub candidate: Candidate,
    /// What the agent and the chosen skill say of themselves.
    pub description: String,
    pub skill: Option<SkillSummary>,
    /// Whether it fits well enough to be offered.
    pub is_fitting: bool,
}

struct Scored {
    entry: Shortlisted,
    unit: usize,
    score: f32,
    calibration: Calibration,
}

impl Shortlist {
    /// Returns the agents whose vectors the reranker can use: each id, with its passages' digest.
    pub fn wanted_vectors(&self) -> impl Iterator<Item = (&str, u64)> {
        let entries = self.entries.iter().filter(|_| self.task.is_some());
        entries.map(|entry| (&*entry.agent.id, entry.agent.passages))
    }

    /// Scores the agents, and returns them with the best first. `vectors` has the reranker's
    /// vectors by their digest.
    pub(in crate::index) async fn judge(
        mut self,
        vectors: &HashMap<u64, Arc<StoredVectors>>,
        embedder: &Embedder,
    ) -> Result<Vec<Judged>> {
        let (mut scored, mut may_embed) =
            (Vec::new(), if self.is_step { 1 } else { DESCRIPTIONS_EMBEDDED });
        for entry in std::mem::take(&mut self.entries) {
            scored.push(match self.task.as_ref().zip(vectors.get(&entry.agent.passages)) {
                Some((task, vectors)) => self.rerank(entry, task, vectors),
                None => self.by_search(entry, embedder, &mut may_embed).await?,
            });
        }
        for it in scored.iter_mut().filter(|_| self.is_step) {
            it.calibration = it.calibration.for_step();
        }
        yield_to_earlier(&mut scored);
        yield_to_successors(&mut scored);
        scored.sort_by(|a, b| b.score.total_cmp(&a.score));
        let scores: Vec<f32> = scored.iter().map(|it| it.score).collect();
        let mut ranked: Vec<_> =
            (0..).map(|at| lead(&scores, at)).take(scores.len()).zip(scored).collect();
        ranked.sort_by(|a, b| b.1.merit().total_cmp(&a.1.merit()));

        // Those that fit come first. Among them a site's surplus comes later, and a copy last, so that
        // words added to it take no task from a third agent.
        let successors: HashMap<u64, Vec<u64>> = ranked
            .iter()
            .map(|(_, it)| (fingerprint(it.entry.agent.listing_id()), it.entry.successors.clone()))
            .collect();
        let mut places = HashMap::<u64, usize>::default();
        let judged = ranked.into_iter().map(|(lead, it)| {
            let place = places.entry(it.entry.agent.site).and_modify(|it| *it += 1).or_default();
            let is_surplus = *place >= PLACES_PER_SITE && !it.entry.candidate.standing.official;
            let agent = &it.entry.agent;
            // Only the original can make its copy a successor.
            let is_copy = agent.copy_of.is_some_and(|original| {
                successors.get(&original).is_none_or(|named| !named.contains(&agent.replica_key))
            });
            ((!it.fits(), is_copy, it.fits() && is_surplus), it.judged(lead))
        });
        let mut judged = Vec::from_iter(judged);
        judged.sort_by_key(|it| it.0);
        Ok(judged.into_iter().map(|it| it.1).collect())
    }

    fn rerank(&self, entry: Shortlisted, task: &TaskVectors, vectors: &StoredVectors) -> Scored {
        let cosines = |unit: usize| {
            let cosines = vectors.cosines(unit, task, &self.plan.embedding);
            let description = cosines.description * entry.agent.units[unit].credit.sqrt();
            Cosines { description, ..cosines }
        };
        let card = cosines(0);
        let scores = entry.units.iter().map(|&(unit, strength)| {
            let (score, calibration) = reranked_score(card, cosines(unit), strength);
            (unit, score, calibration)
        });
        let best = scores.reduce(|best, other| if other.1 > best.1 { other } else { best });
        let (unit, score, calibration) = best.expect("a shortlisted agent has a unit");
        Scored { entry, unit, score, calibration }
    }

    /// Takes the search's own strength, as far as the agent's descriptions back it up.
    async fn by_search(
        &self,
        entry: Shortlisted,
        embedder: &Embedder,
        may_embed: &mut usize,
    ) -> Result<Scored> {
        let ((unit, _), strength) = (entry.units[0], entry.strength);
        let calibration = if entry.has_vectors { Calibration::SMALL } else { Calibration::WORDS };
        let backing = Backing::of(&entry, &self.plan);
        let mut allowed = strength * backing.share;
        if !entry.has_vectors || self.plan.is_jargon {
            // Words cannot tell an honest tag from a stuffed one, so it is offered, but last.
            allowed =
                allowed.max(if backing.is_beyond_name { calibration.least_score } else { 0.0 });
        } else if allowed < strength && strength >= calibration.least_score && *may_embed > 0 {
            *may_embed -= 1;
            let described = self.description_cosine(&entry, unit, embedder).await?;
            allowed = allowed.max(supported_by(described));
        }
        Ok(Scored { entry, unit, score: strength.min(allowed), calibration })
    }

    async fn description_cosine(
        &self,
        entry: &Shortlisted,
        unit: usize,
        embedder: &Embedder,
    ) -> Result<f32> {
        let (skill, mut highest) = (entry.skill(unit), 0.0f32);
        let skill =
            skill.as_ref().map(|it| skill_description(&entry.name, &it.name, &it.description));
        for text in skill.into_iter().chain([&*entry.description]) {
            let models = embedder.models();
            let is_foreign = models.is_some_and(|it| it.is_foreign(text, |_| Familiarity::Unknown));
            let tokens = DESCRIPTION_TOKENS / if self.is_step { 2 } else { 1 };
            let embeddings = embedder.embed(vec![text.to_owned()], is_foreign, tokens).await?;
            highest = highest.max(embeddings[0].cosine(&self.plan.embedding));
        }
        Ok(highest)
    }
}

/// Where an earlier listing fits, leaves out its copies and keeps its namesakes below it, unless they
/// are its successors. Scoring again would otherwise undo what ranking did.
fn yield_to_earlier(scored: &mut Vec<Scored>) {
    let fitting = scored.iter().filter(|it| it.fits());
    let fitting: HashMap<u64, (f32, Vec<u64>)> = fitting
        .map(|it| {
            (fingerprint(it.entry.agent.listing_id()), (it.score, it.entry.successors.clone()))
        })
        .collect();
    scored.retain_mut(|Scored { entry: Shortlisted { agent, .. }, score, .. }| {
        let earlier =
            |id: Option<u64>| fitting.get(&id?).filter(|it| !it.1.contains(&agent.replica_key));
        if let Some((earlier, _)) = earlier(agent.namesake_of) {
            *score = score.min(earlier * NAMESAKE_SHARE);
        }
        earlier(agent.copy_of).is_none()
    });
}

/// Keeps a deprecated agent below those of its successors that fit, and still on offer.
fn yield_to_successors(scored: &mut [Scored]) {
    let fitting = scored.iter().filter(|it| it.fits());
    let fitting: HashMap<u64, f32> =
        fitting.map(|it| (it.entry.agent.replica_key, it.score)).collect();
    for it in scored {
        let later = it.entry.successors.iter().rev().filter_map(|key| fitting.get(key));
        let below = later.fold(f32::INFINITY, |below, &later| below.min(later) * REPLACED_SHARE);
        it.score = it.score.min(below.max(it.calibration.least_score));
    }
}

fn reranked_score(card: Cosines, skill: Cosines, strength: f32) -> (f32, Calibration) {
    let mix = |card: f32, skill: f32| CARD_SHARE * card + (1.0 - CARD_SHARE) * skill;
    // Granite gives unrelated texts a cosine of about a half.
    let multilingual = 2.0 * mix(card.multilingual, skill.multilingual) - 1.0;
    let (score, calibration) = match skill.large {
        Some(large) => {
            let (large, weights) = (mix(card.large.unwrap_or(large), large), ENGLISH_WEIGHTS);
            let sum = large + weights.0 * strength + weights.1 * multilingual;
            (sum / (1.0 + weights.0 + weights.1), Calibration::ENGLISH)
        }
        None => {
            let score = MULTILINGUAL_SHARE * multilingual + (1.0 - MULTILINGUAL_SHARE) * strength;
            (score, Calibration::FOREIGN)
        }
    };
    (score.min(supported_by(card.description.max(skill.description))), calibration)
}

/// Returns the highest score that descriptions with this cosine allow.
fn supported_by(cosine: f32) -> f32 {
    if cosine < UNRELATED_COSINE { cosine } else { BEYOND_DESCRIPTION * cosine }
}

impl Scored {
    fn fits(&self) -> bool {
        self.score >= self.calibration.least_score
    }

    fn merit(&self) -> f32 {
        let works = self.entry.candidate.health.status.is_answering();
        self.score * if works { 1.0 } else { UNCHECKED_SHARE }
    }

    fn judged(self, lead: f32) -> Judged {
        let is_fitting = self.fits();
        let skill = self.entry.skill(self.unit);
        let Self { entry: Shortlisted { candidate, description, .. }, score, calibration, .. } =
            self;
        Judged {
            candidate: Candidate {
                skill_id: skill.as_ref().map(|skill| skill.id.clone()),
                skill_name: skill.as_ref().map(|skill| skill.name.clone()),
                score: (score.max(0.0) * 1e4).round() / 1e4,
                confidence: calibration.confidence(score, lead),
                ..candidate
            },
            description,
            skill,
            is_fitting,
        }
    }
}
