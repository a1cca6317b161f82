//! One place on a page, from which a result is built once the index's lock is released.

use std::sync::Arc;

use crate::index::corpus::{Corpus, IndexedAgent};
use crate::index::json::{add_member, write, write_array};
use crate::index::slots::Slot;
use crate::model::HealthStatus;
use crate::model::search::{AgentResult, Results};

/// The room that is made for the JSON of one result, and for that of the facets.
const USUAL_RESULT_BYTES: usize = 2000;
const USUAL_FACET_BYTES: usize = 12_000;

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
        let skills = self.units.iter().map(|&unit| summary.skill(unit));
        let matched_skills = score.map(|_| skills.collect());
        AgentResult { agent: summary.agent(self.health), score, weak, matched_skills }
    }

    /// Returns a page of [`AgentResult`]s as JSON.
    pub fn agents_json(page: Results<Self>) -> Vec<u8> {
        page_json(page, |hit, json| {
            let summary = hit.agent.summary();
            summary.write_agent(hit.health, json);
            hit.add_relevance(json);
            if hit.relevance.is_some() {
                add_member(json, "matchedSkills", |json| {
                    write_array(&hit.units, json, |&unit, json| summary.write_skill(unit, json));
                });
            }
        })
    }

    /// Returns a page of [`crate::model::search::SkillResult`]s as JSON.
    pub fn skills_json(page: Results<Self>) -> Vec<u8> {
        page_json(page, |hit, json| {
            let summary = hit.agent.summary();
            summary.write_skill(hit.units[0], json);
            add_member(json, "agentId", |json| write(hit.agent.listing_id(), json));
            add_member(json, "agent", |json| summary.write_agent(hit.health, json));
            hit.add_relevance(json);
        })
    }

    fn add_relevance(&self, json: &mut Vec<u8>) {
        if let Some((score, is_weak)) = self.relevance {
            add_member(json, "score", |json| write(&score, json));
            add_member(json, "weak", |json| write(&is_weak, json));
        }
    }
}

fn page_json(page: Results<Hit>, write_hit: impl Fn(&Hit, &mut Vec<u8>)) -> Vec<u8> {
    let mut json = Vec::with_capacity(page.results.len() * USUAL_RESULT_BYTES + USUAL_FACET_BYTES);
    json.extend_from_slice(br#"{"results":"#);
    write_array(&page.results, &mut json, write_hit);
    json.push(b'}');
    add_member(&mut json, "total", |json| write(&page.total, json));
    add_member(&mut json, "nextCursor", |json| write(&page.next_cursor, json));
    if let Some(facets) = &page.facets {
        add_member(&mut json, "facets", |json| write(facets, json));
    }
    json
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::index::corpus::AnalysedDocument;
    use crate::model::search::{SearchDocument, SkillDocument, SkillResult};

    #[test]
    fn the_json_of_a_page_is_that_of_its_types() {
        let text = "A \"quoted\" \\ text\n with } and 天气";
        let skill = |id: &str| SkillDocument { id: id.into(), name: text.into(), ..<_>::default() };
        let (id, skills) = ("sky".into(), vec![skill("rain"), skill("wind")]);
        let document = SearchDocument { id, description: text.into(), skills, ..<_>::default() };
        let mut corpus = Corpus::default();
        corpus.insert(AnalysedDocument::of(&document));
        corpus.set_health(0, HealthStatus::Down);
        let parsed = |json: &[u8]| serde_json::from_slice::<Value>(json).unwrap();
        for (count, relevance) in [(0, None), (1, None), (2, Some((0.1234, true)))] {
            let page = || Results {
                results: (0..count)
                    .map(|_| Hit { relevance, ..Hit::new(&corpus, 0, vec![2, 1]) })
                    .collect(),
                total: 7,
                next_cursor: relevance.map(|_| "next".into()),
                facets: relevance.map(|_| <_>::default()),
                terms: Vec::new(),
            };
            let agents = serde_json::to_vec(&page().map(Hit::into_agent)).unwrap();
            assert_eq!(parsed(&Hit::agents_json(page())), parsed(&agents));

            let skills = page().map(|hit| {
                let skill = hit.agent.summary().skill(2);
                let AgentResult { agent, score, weak, .. } = hit.into_agent();
                assert_eq!((&*skill.id, &*agent.description), ("wind", text));
                SkillResult { skill, agent_id: agent.id.clone(), agent, score, weak }
            });
            let skills = serde_json::to_vec(&skills).unwrap();
            assert_eq!(parsed(&Hit::skills_json(page())), parsed(&skills));
        }
    }
}
