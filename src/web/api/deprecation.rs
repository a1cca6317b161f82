//! Deprecating a listing.

use actix_web::web::{self, Data, Path};
use actix_web::{delete, put};
use utoipa_actix_web::service_config::ServiceConfig;

use super::manager::{Manager, OwnerHeader};
use crate::model::Listing;
use crate::registry::{DeprecationRequest, Deprecations, Result};
use crate::web::input::Json;

/// Registers the routes that deprecate a listing and undo that.
pub fn routes(config: &mut ServiceConfig) {
    config.service(deprecate_agent).service(undeprecate_agent);
}

/// Deprecate an agent
///
/// It stays listed, with its `deprecation` shown wherever it is. `route` prefers its successor.
#[utoipa::path(tag = "ownership", params(OwnerHeader), request_body = DeprecationRequest, responses((status = 200, description = "The listing.", body = Listing)))]
#[put("/api/v1/agents/{id}/deprecation")]
async fn deprecate_agent(
    deprecations: Data<Deprecations>,
    Manager(principal): Manager,
    id: Path<String>,
    Json(body): Json<DeprecationRequest>,
) -> Result<web::Json<Listing>> {
    deprecations.deprecate(&principal, &id, &body).await.map(web::Json)
}

/// Take a deprecation back
#[utoipa::path(tag = "ownership", params(OwnerHeader), responses((status = 200, description = "The listing.", body = Listing)))]
#[delete("/api/v1/agents/{id}/deprecation")]
async fn undeprecate_agent(
    deprecations: Data<Deprecations>,
    Manager(principal): Manager,
    id: Path<String>,
) -> Result<web::Json<Listing>> {
    deprecations.undo(&principal, &id).await.map(web::Json)
}
