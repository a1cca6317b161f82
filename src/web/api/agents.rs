//! Registering and checking cards, reading one listing, and the change feed.

use actix_web::http::{StatusCode, header};
use actix_web::web::{self, Data, Path};
use actix_web::{HttpResponse, get, post};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;

use crate::model::{AbuseReason, JsonListing, Listing, Principal, Report, Uptime, Version};
use crate::registry::{ChangePage, Error, Registry, Result};
use crate::web::input::{Json, Query};

pub fn routes(config: &mut ServiceConfig) {
    config
        .service(register_agent)
        .service(check_card)
        .service(get_agent)
        .service(get_card)
        .service(list_versions);
    config.service(get_uptime).service(list_duplicates).service(report_agent).service(list_changes);
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct UrlRequest {
    /// A domain, an origin, an endpoint, or the URL of a card or a manifest.
    #[schema(example = "agent.example.com")]
    pub url: String,
}

#[derive(Serialize, ToSchema)]
struct Registration {
    #[serde(flatten)]
    listing: Listing,
    /// How many more agents the address's manifest names. They are listed in the background.
    discovered: usize,
}

/// Register an agent
///
/// Fetches the card and stores it durably before answering. A 422 has a `report` with the cause.
#[utoipa::path(tag = "publish", request_body = UrlRequest, responses(
    (status = 201, description = "Newly listed.", body = Registration),
    (status = 200, description = "It was listed, and has been fetched again.", body = Registration),
))]
#[post("/api/v1/agents")]
async fn register_agent(
    registry: Data<Registry>,
    principal: Principal,
    Json(body): Json<UrlRequest>,
) -> Result<HttpResponse> {
    let submitted = registry.register(&principal, &body.url).await?;
    let mut answer =
        HttpResponse::build(if submitted.created { StatusCode::CREATED } else { StatusCode::OK });
    answer.insert_header((header::LOCATION, format!("/api/v1/agents/{}", submitted.listing.id)));
    Ok(answer.json(Registration { listing: submitted.listing, discovered: submitted.discovered }))
}

/// Give one of the two.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schema(example = json!({"url": "agent.example.com"}))]
struct CheckRequest {
    url: Option<String>,
    /// The card's JSON, as text.
    card_text: Option<String>,
}

/// Check a card without listing it
#[utoipa::path(tag = "publish", request_body = CheckRequest, responses((status = 200, description = "The report.", body = Report)))]
#[post("/api/v1/check")]
async fn check_card(
    registry: Data<Registry>,
    principal: Principal,
    Json(body): Json<CheckRequest>,
) -> Result<web::Json<Report>> {
    match (body.url, body.card_text) {
        (Some(url), None) => registry.check_url(&principal, &url).await.map(web::Json),
        (None, Some(text)) => registry.check_text(&principal, &text).await.map(web::Json),
        _ => Err(Error::Invalid("Give either `url` or `cardText`.".to_owned())),
    }
}

/// Get a listing
///
/// A retired listing is still returned, with its `state` and `stateReason`. A delisted one is 410.
#[utoipa::path(tag = "agents", responses((status = 200, description = "The listing.", body = Listing)))]
#[get("/api/v1/agents/{id}")]
async fn get_agent(
    registry: Data<Registry>,
    principal: Principal,
    id: Path<String>,
) -> Result<web::Json<JsonListing>> {
    registry.json_listing(&principal, &id).await.map(web::Json)
}

/// Get the card exactly as served
///
/// For verifying its signature yourself. It may hold endpoints that no signature covers.
#[utoipa::path(tag = "agents", responses((status = 200, description = "The served bytes.", body = Object)))]
#[get("/api/v1/agents/{id}/card")]
async fn get_card(
    registry: Data<Registry>,
    principal: Principal,
    id: Path<String>,
) -> Result<HttpResponse> {
    let bytes = registry.card_bytes(&principal, &id).await?;
    Ok(HttpResponse::Ok().content_type("application/json").body(bytes))
}

#[derive(Serialize, ToSchema)]
struct VersionList {
    versions: Vec<Version>,
}

/// List a card's versions
#[utoipa::path(tag = "agents", responses((status = 200, description = "The latest 50, newest first.", body = VersionList)))]
#[get("/api/v1/agents/{id}/versions")]
async fn list_versions(
    registry: Data<Registry>,
    principal: Principal,
    id: Path<String>,
) -> Result<web::Json<VersionList>> {
    Ok(web::Json(VersionList { versions: registry.versions(&principal, &id).await? }))
}

/// Get uptime and latency
#[utoipa::path(tag = "agents", responses((status = 200, description = "By hour and by day, in UTC.", body = Uptime)))]
#[get("/api/v1/agents/{id}/uptime")]
async fn get_uptime(
    registry: Data<Registry>,
    principal: Principal,
    id: Path<String>,
) -> Result<web::Json<Uptime>> {
    registry.uptime(&principal, &id).await.map(web::Json)
}

#[derive(Serialize, ToSchema)]
pub(super) struct ListingList {
    pub listings: Vec<Listing>,
}

/// List other listings with the same endpoint
#[utoipa::path(tag = "agents", responses((status = 200, description = "Those on the endpoint's own site first.", body = ListingList)))]
#[get("/api/v1/agents/{id}/duplicates")]
async fn list_duplicates(
    registry: Data<Registry>,
    principal: Principal,
    id: Path<String>,
) -> Result<web::Json<ListingList>> {
    Ok(web::Json(ListingList { listings: registry.duplicates(&principal, &id).await? }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AbuseReportRequest {
    reason: AbuseReason,
    #[serde(default)]
    #[schema(max_length = 2000, example = "It copies another agent's name.")]
    details: String,
}

/// Report a listing to the operator
#[utoipa::path(tag = "agents", request_body = AbuseReportRequest, responses((status = 204, description = "Received.")))]
#[post("/api/v1/agents/{id}/reports")]
async fn report_agent(
    registry: Data<Registry>,
    principal: Principal,
    id: Path<String>,
    Json(body): Json<AbuseReportRequest>,
) -> Result<HttpResponse> {
    registry.report_listing(&principal, &id, body.reason, &body.details).await?;
    Ok(HttpResponse::NoContent().finish())
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ChangesQuery {
    /// The `nextCursor` of the last page. With none, the feed covers the whole catalog.
    cursor: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 500)]
    limit: Option<usize>,
}

/// Follow the change feed
///
/// Each listing appears once, at its latest change. A cursor from before a restore is 410.
#[utoipa::path(tag = "agents", params(ChangesQuery), responses((status = 200, description = "Oldest first.", body = ChangePage)))]
#[get("/api/v1/changes")]
async fn list_changes(
    registry: Data<Registry>,
    principal: Principal,
    Query(query): Query<ChangesQuery>,
) -> Result<web::Json<ChangePage>> {
    registry
        .changes(&principal, query.cursor.as_deref(), query.limit.unwrap_or(500))
        .await
        .map(web::Json)
}
