//! Routing: whom to call for a task.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use utoipa::ToSchema;

use super::{Filters, QueryError, parse_limit};
use crate::model::{AuthKind, Interface};

/// The number of candidates, unless the caller asks for another.
pub const DEFAULT_ROUTE_LIMIT: usize = 5;

/// A task for which an agent is wanted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Map<String, Value>")]
pub struct RouteRequest {
    #[schema(example = "Will it rain in Lisbon on Friday?")]
    pub task: String,
    /// What the caller can speak and give: `binding`, `protocol`, `input`, `output`, `auth`, or any
    /// other search filter. An agent that needs no credential suits every `auth`.
    #[schema(required = false)]
    pub filters: Filters,
    #[schema(required = false, default = 5, minimum = 1, maximum = 100)]
    pub limit: usize,
}

impl RouteRequest {
    /// Makes a request with no filters and the default limit.
    pub fn new(task: impl Into<String>) -> Self {
        Self { task: task.into(), filters: Filters::default(), limit: DEFAULT_ROUTE_LIMIT }
    }
}

impl TryFrom<Map<String, Value>> for RouteRequest {
    type Error = QueryError;

    fn try_from(members: Map<String, Value>) -> Result<Self, QueryError> {
        let mut request = Self::new("");
        for (name, value) in members {
            match (name.as_str(), value) {
                ("filters" | "limit", Value::Null) => {}
                ("task", Value::String(task)) => request.task = task,
                ("filters", Value::Object(filters)) => {
                    request.filters = Some(filters).try_into()?
                }
                ("limit", limit) => request.limit = parse_limit(&limit.to_string())?,
                ("task", other) => Err(QueryError::expected(&name, &other.to_string(), "text"))?,
                ("filters", other) => {
                    Err(QueryError::expected(&name, &other.to_string(), "an object"))?;
                }
                _ => Err(QueryError::unknown_name("member", &name, &["task", "filters", "limit"]))?,
            }
        }
        Ok(request)
    }
}

/// The agents that fit a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct RouteAnswer {
    /// The best first; empty when nothing is near.
    pub candidates: Vec<Candidate>,
}

/// An agent, skill and interface to call for a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Candidate {
    pub agent_id: String,
    pub name: String,
    pub card_url: String,
    /// Null for an agent that lists no skill.
    pub skill_id: Option<String>,
    pub skill_name: Option<String>,
    /// The agent's preferred interface among those that the filters admit.
    pub interface: Interface,
    pub auth: Vec<AuthKind>,
    /// An estimate of the chance that this is a right agent for the task, from 0 to 1.
    pub confidence: f32,
}
