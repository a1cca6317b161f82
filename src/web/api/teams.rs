//! Teams: their listings, and a listing's team, visibility and labels.

use std::collections::BTreeSet;

use actix_web::web::{self, Data, Path};
use actix_web::{get, patch};
use utoipa_actix_web::service_config::ServiceConfig;

use super::manager::{Manager, OwnerHeader};
use super::paging::CursorQuery;
use crate::model::{Listing, ListingPage, PlacementRequest, Principal, Rights, Team};
use crate::registry::{Error, Management, Result};
use crate::web::input::{Json, LenientQuery};

/// Registers the routes for teams.
pub fn routes(config: &mut ServiceConfig) {
    config.service(place_agent).service(get_rights).service(list_teams).service(list_team_agents);
}

/// Change a listing's team, visibility or labels
///
/// For its team and the operator. A member that is left out stays as it is.
#[utoipa::path(tag = "ownership", params(OwnerHeader), request_body = PlacementRequest, responses((status = 200, description = "The listing.", body = Listing)))]
#[patch("/api/v1/agents/{id}")]
async fn place_agent(
    management: Data<Management>,
    Manager(principal): Manager,
    id: Path<String>,
    Json(request): Json<PlacementRequest>,
) -> Result<web::Json<Listing>> {
    management.place(&principal, &id, &request).await.map(web::Json)
}

/// Get the caller's rights
#[utoipa::path(tag = "ownership", responses((status = 200, description = "The scope, teams and labels of the caller's credential.", body = Rights)))]
#[get("/api/v1/rights")]
async fn get_rights(
    management: Data<Management>,
    principal: Principal,
) -> Result<web::Json<Rights>> {
    management.rights(&principal).map(web::Json)
}

/// List the caller's teams
///
/// The operator also gets every team that has a listing.
#[utoipa::path(tag = "ownership", responses((status = 200, description = "Their names.", body = Vec<Team>)))]
#[get("/api/v1/teams")]
async fn list_teams(
    management: Data<Management>,
    principal: Principal,
) -> Result<web::Json<BTreeSet<Team>>> {
    management.teams(&principal).await.map(web::Json)
}

/// List a team's agents
///
/// For its members and the operator. Pending, retired and delisted listings are included.
#[utoipa::path(tag = "ownership", params(CursorQuery), responses((status = 200, description = "The oldest first.", body = ListingPage)))]
#[get("/api/v1/teams/{team}/agents")]
async fn list_team_agents(
    management: Data<Management>,
    principal: Principal,
    team: Path<String>,
    LenientQuery(query): LenientQuery<CursorQuery>,
) -> Result<web::Json<ListingPage>> {
    let team = team.parse().map_err(|fault| Error::Invalid(format!("{fault}.")))?;
    management.team_listings(&principal, &team, query.cursor.as_deref()).await.map(web::Json)
}
