//! One place on a page, from which a result is built once the index's lock is released.

use std::sync::Arc;

use crate::index::corpus::{Corpus, IndexedAgent};
use crate::index::slots::Slot;
use crate::model::HealthStatus;
use crate::model::search::{AgentResult, SkillResult};

/// An agent or a skill that was picked for a page. It shares the agent with the corpus.
pub struct Hit {
    agent: Arc<IndexedAgent>,
    health: HealthStatus,
    /// The units of the agent's matching skills, or the one unit of the skill that was picked.
    pub(super) units: Vec<usize>,
    /// The score to show, and whether the match is doubtful. A plain list has neither.
    pub(super) relevance: Option<(f32, bool)>,
}

impl Hit {
    pub(super) fn new(corpus: &Corpus, slot: Slot, units: Vec<usize>) -> Self {
        let (agent, health) = (corpus.agent(slot).clone(), corpus.health(slot));
        Self { agent, health, units, relevance: None }
    }

    /// Builds the result of a search for agents.
    pub fn into_agent(self) -> AgentResult {
        let (summary, (score, weak)) = (self.agent.summary(), self.relevance.unzip());
        let skills = self.units.iter().map(|&unit| summary.skill(unit).summary());
        let matched_skills = score.map(|_| skills.collect());
        AgentResult { agent: summary.agent(self.health), score, weak, matched_skills }
    }

    /// Builds the result of a search for skills.
    pub fn into_skill(self) -> SkillResult {
        let (summary, (score, weak)) = (self.agent.summary(), self.relevance.unzip());
        SkillResult {
            skill: summary.skill(self.units[0]).summary(),
            agent_id: summary.id.to_owned(),
            agent: summary.agent(self.health),
            score,
            weak,
        }
    }
}
