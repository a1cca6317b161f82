//! Claiming an origin, and managing its listings.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::web::{self, Data, Path};
use actix_web::{FromRequest, HttpRequest, delete, get, post, put};
use serde::Deserialize;
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;

use super::agents::{ListingList, UrlRequest};
use crate::model::{Challenge, Listing, OwnerToken, Principal};
use crate::registry::{Error, Registry, Result};
use crate::web::input::Json;

type Managed = Result<web::Json<Listing>>;

pub fn routes(config: &mut ServiceConfig) {
    config.service(start_claim).service(finish_claim).service(list_owned).service(refresh_agent);
    config
        .service(pin_keys)
        .service(unpin_keys)
        .service(delist_agent)
        .service(relist_agent)
        .service(move_agent);
}

/// A header of its own, because a private registry needs `Authorization` for a key.
#[derive(IntoParams)]
#[into_params(names("Owner-Token"), parameter_in = Header)]
struct OwnerHeader(
    /// The token of the listing's origin. The admin token needs none.
    Option<String>,
);

impl OwnerHeader {
    fn token(&self) -> Option<&str> {
        self.0.as_deref()
    }
}

impl FromRequest for OwnerHeader {
    type Error = Error;
    type Future = Ready<Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Ok(Self(
            request
                .headers()
                .get("owner-token")
                .and_then(|value| value.to_str().ok())
                .map(Into::into),
        )))
    }
}

/// Start a claim to an origin
#[utoipa::path(tag = "ownership", request_body = UrlRequest, responses((status = 200, description = "What to publish.", body = Challenge)))]
#[post("/api/v1/claims")]
async fn start_claim(
    registry: Data<Registry>,
    principal: Principal,
    Json(body): Json<UrlRequest>,
) -> Result<web::Json<Challenge>> {
    registry.start_claim(&principal, &body.url).await.map(web::Json)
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
/// Any earlier token of the origin becomes void, and its pinned keys are removed.
#[utoipa::path(tag = "ownership", request_body = FinishClaimRequest, responses((status = 200, description = "The token, shown this once.", body = OwnerToken)))]
#[post("/api/v1/claims/verify")]
async fn finish_claim(
    registry: Data<Registry>,
    principal: Principal,
    Json(body): Json<FinishClaimRequest>,
) -> Result<web::Json<OwnerToken>> {
    registry.finish_claim(&principal, &body.origin, &body.secret).await.map(web::Json)
}

/// List what an owner token manages
#[utoipa::path(tag = "ownership", params(OwnerHeader), responses((status = 200, description = "Delisted ones included.", body = ListingList)))]
#[get("/api/v1/owner/agents")]
async fn list_owned(
    registry: Data<Registry>,
    principal: Principal,
    owner: OwnerHeader,
) -> Result<web::Json<ListingList>> {
    Ok(web::Json(ListingList {
        listings: registry.owned_listings(&principal, owner.token().unwrap_or_default()).await?,
    }))
}

/// Fetch the card now
#[utoipa::path(tag = "ownership", params(OwnerHeader), responses((status = 200, description = "The listing; `fetchProblem` says if the fetch failed.", body = Listing)))]
#[post("/api/v1/agents/{id}/refresh")]
async fn refresh_agent(
    registry: Data<Registry>,
    principal: Principal,
    owner: OwnerHeader,
    id: Path<String>,
) -> Managed {
    registry.refresh(&principal, owner.token(), &id).await.map(web::Json)
}

/// Pin public keys
#[utoipa::path(tag = "ownership", params(OwnerHeader), request_body(content = Object, description = "A JWK Set."),
    responses((status = 200, description = "The listing, judged with the keys.", body = Listing)))]
#[put("/api/v1/agents/{id}/keys")]
async fn pin_keys(
    registry: Data<Registry>,
    principal: Principal,
    owner: OwnerHeader,
    id: Path<String>,
    Json(keys): Json<Value>,
) -> Managed {
    registry.pin_keys(&principal, owner.token(), &id, Some(&keys.to_string())).await.map(web::Json)
}

/// Remove the pinned keys
#[utoipa::path(tag = "ownership", params(OwnerHeader), responses((status = 200, description = "The listing.", body = Listing)))]
#[delete("/api/v1/agents/{id}/keys")]
async fn unpin_keys(
    registry: Data<Registry>,
    principal: Principal,
    owner: OwnerHeader,
    id: Path<String>,
) -> Managed {
    registry.pin_keys(&principal, owner.token(), &id, None).await.map(web::Json)
}

/// Delist an agent
///
/// It stays delisted, whoever submits it, until it is relisted.
#[utoipa::path(tag = "ownership", params(OwnerHeader), responses((status = 200, description = "The listing.", body = Listing)))]
#[delete("/api/v1/agents/{id}")]
async fn delist_agent(
    registry: Data<Registry>,
    principal: Principal,
    owner: OwnerHeader,
    id: Path<String>,
) -> Managed {
    registry.delist(&principal, owner.token(), &id).await.map(web::Json)
}

/// List a delisted agent again
#[utoipa::path(tag = "ownership", params(OwnerHeader), responses((status = 200, description = "The listing.", body = Listing)))]
#[post("/api/v1/agents/{id}/relist")]
async fn relist_agent(
    registry: Data<Registry>,
    principal: Principal,
    owner: OwnerHeader,
    id: Path<String>,
) -> Managed {
    registry.relist(&principal, owner.token(), &id).await.map(web::Json)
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
/// It keeps its id, and the move is a breaking change. The old host need not answer.
#[utoipa::path(tag = "ownership", params(OwnerHeader), request_body = MoveRequest, responses((status = 200, description = "The listing.", body = Listing)))]
#[post("/api/v1/agents/{id}/move")]
async fn move_agent(
    registry: Data<Registry>,
    principal: Principal,
    owner: OwnerHeader,
    id: Path<String>,
    Json(body): Json<MoveRequest>,
) -> Managed {
    registry
        .move_listing(&principal, owner.token(), &id, &body.url, body.new_owner_token.as_deref())
        .await
        .map(web::Json)
}
