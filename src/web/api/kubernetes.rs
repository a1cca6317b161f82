//! The state of the Kubernetes source, for the operator.

use actix_web::get;
use actix_web::web::{Data, Json};
use utoipa_actix_web::service_config::ServiceConfig;

use crate::model::Principal;
use crate::registry::kubernetes::KubernetesStatus;
use crate::registry::{Error, Monitoring, Result, require_admin};

/// Registers the route that shows the source.
pub fn routes(config: &mut ServiceConfig) {
    config.service(get_kubernetes_status);
}

/// Get the state of the Kubernetes source
///
/// The answer is 404 unless the configuration has a `[kubernetes]` table.
#[utoipa::path(tag = "admin", responses((status = 200, description = "As this node sees it.", body = KubernetesStatus)))]
#[get("/api/v1/admin/kubernetes")]
async fn get_kubernetes_status(
    monitoring: Data<Monitoring>,
    principal: Principal,
) -> Result<Json<KubernetesStatus>> {
    require_admin(&principal)?;
    monitoring.kubernetes_status().map(Json).ok_or(Error::NotFound)
}
