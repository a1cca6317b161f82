//! Claiming an origin, and managing its listings.

use actix_web::web::{self, Data, Path};
use actix_web::{HttpResponse, delete, get, post, put};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;
use utoipa_actix_web::service_config::ServiceConfig;

use super::agents::UrlRequest;
use super::manager::{Manager, OwnerHeader};
use super::paging::CursorQuery;
use crate::model::{Challenge, Listing, ListingPage, OwnerToken, Principal};
use crate::registry::{Access, Claims, Management, Moves, Pinned, Pinning, Result};
use crate::web::input::{Json, LenientQuery};

type Managed = Result<web::Json<Listing>>;

/// Registers the owner's routes.
pub fn routes(config: &mut ServiceConfig) {
    config.service(start_claim).service(finish_claim).service(list_owned).service(refresh_agent);
    config
        .service(pin_keys)
        .service(unpin_keys)
        .service(delist_agent)
        .service(relist_agent)
        .service(move_agent);
}

/// Start a claim to an origin
#[utoipa::path(tag = "ownership", request_body = UrlRequest, responses((status = 200, description = "What to publish.", body = Challenge)))]
#[post("/api/v1/claims")]
async fn start_claim(
    claims: Data<Claims>,
    principal: Principal,
    Json(body): Json<UrlRequest>,
) -> Result<web::Json<Challenge>> {
    claims.start(&principal, &body.url).await.map(web::Json)
}

/// The challenge can be sent back whole.
#[derive(Deserialize, ToSchema)]
struct FinishClaimRequest {
    #[schema(example = "https://agent.example.com")]
    origin: String,
    secret: String,
}

/// Exchange a published proof for the owner token
///
/// Any earlier token of the origin becomes void. Pinned keys stay.
#[utoipa::path(tag = "ownership", request_body = FinishClaimRequest, responses((status = 200, description = "The token, shown this once.", body = OwnerToken)))]
#[post("/api/v1/claims/verify")]
async fn finish_claim(
    claims: Data<Claims>,
    principal: Principal,
    Json(body): Json<FinishClaimRequest>,
) -> Result<web::Json<OwnerToken>> {
    claims.finish(&principal, &body.origin, &body.secret).await.map(web::Json)
}

/// List what an owner token manages
#[utoipa::path(tag = "ownership", params(CursorQuery, OwnerHeader), responses((status = 200, description = "Delisted ones included.", body = ListingPage)))]
#[get("/api/v1/owner/agents")]
async fn list_owned(
    management: Data<Management>,
    Manager(principal): Manager,
    LenientQuery(query): LenientQuery<CursorQuery>,
) -> Result<web::Json<ListingPage>> {
    management.owned_listings(&principal, query.cursor.as_deref()).await.map(web::Json)
}

/// Fetch the card now
#[utoipa::path(tag = "ownership", params(OwnerHeader), responses((status = 200, description = "The listing; `fetchProblem` says if the fetch failed.", body = Listing)))]
#[post("/api/v1/agents/{id}/refresh")]
async fn refresh_agent(
    management: Data<Management>,
    Manager(principal): Manager,
    id: Path<String>,
) -> Managed {
    management.refresh(&principal, &id).await.map(web::Json)
}

/// Pin public keys
///
/// Only they then make the card `verified`. An owner cannot change the operator's pins. Pins that
/// another token set change after seven days, or at once if the key set is signed with one of them
/// by `agentdex sign --claim`.
#[utoipa::path(tag = "ownership", params(OwnerHeader), request_body(content = Object, description = "A JWK Set."), responses(
    (status = 200, description = "The listing, judged with the keys.", body = Listing),
    (status = 202, description = "The change waits until `pinsChangeAt`.", body = Listing),
))]
#[put("/api/v1/agents/{id}/keys")]
async fn pin_keys(
    pinning: Data<Pinning>,
    Manager(principal): Manager,
    id: Path<String>,
    Json(keys): Json<Value>,
) -> Result<HttpResponse> {
    pinning.pin(&principal, &id, Some(&keys.to_string())).await.map(pin_answer)
}

/// Remove the pinned keys
#[utoipa::path(tag = "ownership", params(OwnerHeader), responses(
    (status = 200, description = "The listing.", body = Listing),
    (status = 202, description = "Another token set them, so they stay until `pinsChangeAt`.", body = Listing),
))]
#[delete("/api/v1/agents/{id}/keys")]
async fn unpin_keys(
    pinning: Data<Pinning>,
    Manager(principal): Manager,
    id: Path<String>,
) -> Result<HttpResponse> {
    pinning.pin(&principal, &id, None).await.map(pin_answer)
}

fn pin_answer(Pinned { listing, is_waiting }: Pinned) -> HttpResponse {
    if is_waiting { HttpResponse::Accepted() } else { HttpResponse::Ok() }.json(listing)
}

/// Delist an agent
///
/// It stays delisted, whoever submits it, until it is relisted.
#[utoipa::path(tag = "ownership", params(OwnerHeader), responses((status = 200, description = "The listing.", body = Listing)))]
#[delete("/api/v1/agents/{id}")]
async fn delist_agent(
    management: Data<Management>,
    Manager(principal): Manager,
    id: Path<String>,
) -> Managed {
    management.delist(&principal, &id).await.map(web::Json)
}

/// List a delisted agent again
#[utoipa::path(tag = "ownership", params(OwnerHeader), responses((status = 200, description = "The listing.", body = Listing)))]
#[post("/api/v1/agents/{id}/relist")]
async fn relist_agent(
    management: Data<Management>,
    Manager(principal): Manager,
    id: Path<String>,
) -> Managed {
    management.relist(&principal, &id).await.map(web::Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct MoveRequest {
    #[schema(example = "https://new.example.com")]
    url: String,
    /// The owner token of the new origin, if that is another.
    new_owner_token: Option<String>,
}

/// Move a listing to another URL
///
/// It keeps its id, and the move is a breaking change. The old host need not answer. A
/// suspended token will do once the old URL no longer serves a card.
#[utoipa::path(tag = "ownership", params(OwnerHeader), request_body = MoveRequest, responses((status = 200, description = "The listing.", body = Listing)))]
#[post("/api/v1/agents/{id}/move")]
async fn move_agent(
    moves: Data<Moves>,
    Manager(principal): Manager,
    id: Path<String>,
    Json(body): Json<MoveRequest>,
    access: Data<Access>,
) -> Managed {
    let new_owner = access.new_owner(body.new_owner_token.as_deref()).await?;
    moves.move_listing(&principal, &id, &body.url, new_owner.as_ref()).await.map(web::Json)
}
