//! Having an agent probed now.

use actix_web::post;
use actix_web::web::{self, Data, Path};
use utoipa_actix_web::service_config::ServiceConfig;

use crate::model::{Principal, Rechecked};
use crate::registry::{Rechecks, Result};

/// Registers the route that probes an agent.
pub fn routes(config: &mut ServiceConfig) {
    config.service(recheck_agent);
}

/// Probe an agent now
///
/// For a caller whose call to the agent has failed. If the registry's own probe fails too, routing
/// stops offering the agent. Any reader may ask, within limits.
#[utoipa::path(tag = "agents", responses((status = 200, description = "Its health after the probe.", body = Rechecked)))]
#[post("/api/v1/agents/{id}/recheck")]
async fn recheck_agent(
    rechecks: Data<Rechecks>,
    principal: Principal,
    id: Path<String>,
) -> Result<web::Json<Rechecked>> {
    rechecks.recheck(&principal, &id).await.map(web::Json)
}
