//! Routing: whom to call for a task.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Filters, HealthSummary, QueryError, parse_limit};
use crate::model::{AgentCard, AuthKind, Deprecation, Interface, Placement, Standing, word_enum};

/// The number of candidates, unless the caller asks for another.
pub const DEFAULT_ROUTE_LIMIT: usize = 5;
const MAX_EXCLUDED: usize = 1000;
const MEMBERS: [&str; 6] = ["task", "filters", "limit", "exclude", "includeCard", "includeWeak"];

/// A task for which an agent is wanted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Map<String, Value>", rename_all = "camelCase")]
pub struct RouteRequest {
    #[schema(example = "Will it rain in Lisbon on Friday?")]
    pub task: String,
    /// What the caller can speak and give: `binding`, `protocol`, `input`, `output`, `auth`, or any
    /// other search filter. An agent that needs no credential suits every `auth`.
    #[schema(required = false)]
    pub filters: Filters,
    #[schema(required = false, default = 5, minimum = 1, maximum = 100)]
    pub limit: usize,
    /// The ids of agents to leave out, such as those that a caller has already tried.
    #[schema(required = false, max_items = 1000)]
    pub exclude: Vec<String>,
    /// Gives each candidate its `card`. An answer has room for 1 MiB of cards up to 32 KiB, and
    /// 1 MiB of larger ones. A candidate whose card has no room is left out, unless it is the first.
    #[schema(required = false)]
    pub include_card: bool,
    /// Adds the shortlisted agents that fit too poorly to be offered, after those that fit.
    #[schema(required = false)]
    pub include_weak: bool,
}

impl RouteRequest {
    /// Makes a request with no filters and the default limit.
    pub fn new(task: impl Into<String>) -> Self {
        Self {
            task: task.into(),
            filters: Filters::default(),
            limit: DEFAULT_ROUTE_LIMIT,
            exclude: Vec::new(),
            include_card: false,
            include_weak: false,
        }
    }
}

impl TryFrom<Map<String, Value>> for RouteRequest {
    type Error = QueryError;

    fn try_from(members: Map<String, Value>) -> Result<Self, QueryError> {
        let mut request = Self::new("");
        for (name, value) in members {
            match (name.as_str(), value) {
                ("filters" | "limit" | "exclude" | "includeCard" | "includeWeak", Value::Null) => {}
                ("task", Value::String(task)) => request.task = task,
                ("filters", Value::Object(filters)) => {
                    request.filters = Some(filters).try_into()?
                }
                ("limit", limit) => request.limit = parse_limit(&limit.to_string())?,
                ("exclude", ids) => request.exclude = parse_ids(&ids)?,
                ("includeCard", Value::Bool(wanted)) => request.include_card = wanted,
                ("includeWeak", Value::Bool(wanted)) => request.include_weak = wanted,
                ("includeCard" | "includeWeak", other) => {
                    Err(QueryError::expected(&name, &other.to_string(), "true or false"))?;
                }
                ("task", other) => Err(QueryError::expected(&name, &other.to_string(), "text"))?,
                ("filters", other) => {
                    Err(QueryError::expected(&name, &other.to_string(), "an object"))?;
                }
                _ => Err(QueryError::unknown_name("member", &name, &MEMBERS))?,
            }
        }
        Ok(request)
    }
}

/// Reads one id, or a list of them.
fn parse_ids(given: &Value) -> Result<Vec<String>, QueryError> {
    let ids = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
    if ids.len() > MAX_EXCLUDED {
        return Err(QueryError(format!("`exclude` takes at most {MAX_EXCLUDED} ids.")));
    }
    let parse = |id: &Value| match id.as_str() {
        Some(id) => Ok(id.trim().to_owned()),
        None => Err(QueryError::expected("exclude", &id.to_string(), "a list of agent ids")),
    };
    ids.iter().map(parse).collect()
}

/// The agents that fit a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct RouteAnswer {
    /// The best first; empty when nothing fits.
    pub candidates: Vec<Candidate>,
    /// One for each step of the task, in order. A simple task has one.
    pub steps: Vec<RouteStep>,
    pub decided_by: DecidedBy,
    /// Why the operator's language model did not decide, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub router_error: Option<String>,
}

/// One step of a task, and the agents that fit it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RouteStep {
    /// The part of the task that asks for it.
    pub text: String,
    /// The best first; empty when nobody can do it.
    pub candidates: Vec<Candidate>,
}

word_enum! {
    /// Who chose the first candidate: the registry's own models, or the operator's language model.
    #[derive(Default)]
    pub enum DecidedBy { #[default] BuiltIn, Router }
}

/// An agent, skill and interface to call for a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    pub agent_id: String,
    pub name: String,
    /// The agent's own version.
    pub version: String,
    pub card_url: String,
    /// Identifies the version of the card that this answer rests on.
    pub digest: String,
    /// Null for an agent that lists no skill.
    pub skill_id: Option<String>,
    pub skill_name: Option<String>,
    /// The agent's preferred interface among those that work and that the filters admit.
    pub interface: Interface,
    /// Up to ten replicas of the agent to try if the call fails. They are no candidates themselves.
    pub alternatives: Vec<Alternative>,
    pub auth: Vec<AuthKind>,
    /// The URIs that a call must name in its `A2A-Extensions` header.
    pub required_extensions: Vec<String>,
    /// The card is signed with its publisher's own key, and no endpoint redirects to another origin.
    pub verified: bool,
    #[serde(flatten)]
    pub standing: Standing,
    #[serde(flatten)]
    pub placement: Placement,
    pub health: HealthSummary,
    /// Its successor comes before it, if that can do the task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deprecation: Option<Deprecation>,
    /// How well it fits the task, from 0 to about 1. Act on `confidence`, which is made from it.
    pub score: f32,
    /// An estimate of the chance that this is a right agent for the task, from 0 to 1.
    pub confidence: f32,
    /// With `includeCard`: the normalised card with the interfaces that work, `interface` first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub card: Option<AgentCard>,
}

/// A replica of a candidate, which takes the same calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Alternative {
    pub agent_id: String,
    pub interface: Interface,
}
