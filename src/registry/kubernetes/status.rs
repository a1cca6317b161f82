//! What the operator sees of the source.

use serde::Serialize;
use utoipa::ToSchema;

/// The Kubernetes source, as one node sees it.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct KubernetesStatus {
    /// The API server.
    pub server: String,
    /// Why Services cannot be read. Their listings stay as they are meanwhile.
    pub problems: Vec<String>,
    /// The Services that are marked as A2A.
    pub services: Vec<ServiceStatus>,
}

impl KubernetesStatus {
    /// Returns whether the Services cannot be read, or one of them cannot be listed.
    pub fn is_failing(&self) -> bool {
        !self.problems.is_empty() || self.services.iter().any(|it| it.problem.is_some())
    }
}

/// What became of one marked Service. While it is first fetched, it has no id and no problem.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ServiceStatus {
    #[schema(example = "payments/billing")]
    pub service: String,
    /// The id of its listing.
    pub agent_id: Option<String>,
    /// Why it could not be listed.
    pub problem: Option<String>,
}
