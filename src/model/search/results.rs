//! What a search finds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Filter;
use crate::model::{
    AuthKind, Deprecation, HealthStatus, Interface, KeyBinding, Placement, SignatureStatus,
    Standing, Time, word_enum,
};

/// One page of matches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Results<T> {
    pub results: Vec<T>,
    /// The number of matches on all pages.
    pub total: usize,
    /// Null on the last page.
    pub next_cursor: Option<String>,
    /// For each filter, its commonest values among all the matches: at most 100.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<BTreeMap<String, Vec<FacetValue>>>)]
    pub facets: Option<Facets>,
    /// The analysed words that were looked for, completions and corrections included.
    #[serde(skip)]
    pub terms: Vec<String>,
}

impl<T> Results<T> {
    /// Converts each result, and keeps the rest of the page.
    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Results<U> {
        let Self { results, total, next_cursor, facets, terms } = self;
        let results = results.into_iter().map(convert).collect();
        Results { results, total, next_cursor, facets, terms }
    }
}

/// For each filter, its commonest values among the matches.
pub type Facets = BTreeMap<Filter, Vec<FacetValue>>;

/// One value of a filter, and how many matches have it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FacetValue {
    pub value: String,
    pub count: usize,
}

/// An agent that a search found.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentResult {
    #[serde(flatten)]
    pub agent: AgentSummary,
    /// Relevance to the query, from 0 to 1. It says nothing about trust.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
    /// The match is doubtful.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weak: Option<bool>,
    /// The skills that fit the query best, at most three.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matched_skills: Option<Vec<SkillSummary>>,
}

/// A skill that a search found, with its agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SkillResult {
    #[serde(flatten)]
    pub skill: SkillSummary,
    pub agent_id: String,
    pub agent: AgentSummary,
    /// Relevance to the query, from 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f32>,
    /// The match is doubtful.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weak: Option<bool>,
}

/// Enough of a listing to choose it and call it. Long descriptions are cut short.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentSummary {
    pub id: String,
    pub name: String,
    pub description: String,
    /// The agent's own version.
    pub version: String,
    pub card_url: String,
    pub host: String,
    /// The organisation that the card names: self-declared.
    pub provider: Option<String>,
    pub supported_interfaces: Vec<Interface>,
    /// The commonest tags of its skills, at most twelve.
    pub tags: Vec<String>,
    pub skill_count: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deprecation: Option<Deprecation>,
    pub signature: SignatureSummary,
    pub health: HealthSummary,
    /// Its URL has given no listable card for half a refresh interval, so this is the last good one.
    pub stale: bool,
    pub auth: Vec<AuthKind>,
    /// The preferred endpoint is on another site than the card, so it may be a copy of another's card.
    pub endpoint_elsewhere: bool,
    #[serde(flatten)]
    pub standing: Standing,
    #[serde(flatten)]
    pub placement: Placement,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Time,
    #[schema(value_type = String, format = DateTime)]
    pub updated_at: Time,
    /// The ids of its first skills, for directory entries.
    #[serde(skip)]
    pub skill_ids: Vec<String>,
    /// A few of its skills' sample requests, for directory entries.
    #[serde(skip)]
    pub examples: Vec<String>,
}

/// What checking the card's signature found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SignatureSummary {
    pub status: SignatureStatus,
    pub binding: Option<KeyBinding>,
    pub verified: bool,
}

/// What the latest probe found. The listing has the evidence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct HealthSummary {
    pub status: HealthStatus,
}

/// A skill as results show it. A long description or list of tags is cut short.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SkillSummary {
    pub id: String,
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
}

word_enum! {
    pub enum SuggestionKind { Agent, Skill, Tag }
}

/// A completion of what someone has typed so far.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Suggestion {
    pub kind: SuggestionKind,
    pub text: String,
    /// The agent that has this name or skill.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent_id: Option<String>,
}

word_enum! {
    /// Which models a node runs: `small` reads English, and `full` also other languages.
    pub enum ModelSet { Small, Full }
}

word_enum! {
    /// `loading`: the model is not there yet, and search goes by words alone.
    pub enum SemanticState { Ready, Loading, Off }
}

/// Counts of the listed agents, and the state of the index.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    pub agents: usize,
    pub skills: usize,
    pub hosts: usize,
    /// Agents whose card is signed with the publisher's own key.
    pub verified: usize,
    /// Agents whose endpoint answered the latest probe.
    pub answering: usize,
    /// Listings not yet fully indexed, embedded and compared with the others.
    pub backlog: usize,
    /// Every model is loaded, and nothing is left to index or embed.
    pub settled: bool,
    pub semantic: SemanticState,
    /// While a model is missing: how far the download is, or why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub semantic_detail: Option<String>,
}
