//! Registering and checking cards, reading one listing, and the change feed.

use actix_web::http::{StatusCode, header};
use actix_web::web::{self, Data, Path};
use actix_web::{HttpResponse, get, post};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;

use super::paging::CursorQuery;
use crate::model::{
    AbuseReason, CardChange, JsonListing, Labels, Listing, ListingPage, PlacementRequest,
    Principal, Report, SeenBy, Team, Uptime, VersionPage,
};
use crate::registry::{ChangePage, Error, Listings, Reports, Result, Submissions};
use crate::web::input::{Json, LenientQuery, Query};

/// Registers the routes that register, check and read listings.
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

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"url": "agent.example.com"}))]
struct RegistrationRequest {
    /// A domain, an origin, an endpoint, or the URL of a card or a manifest.
    url: String,
    /// The team that is to manage it, which must be the caller's. A caller with one team need not say.
    team: Option<Team>,
    visibility: Option<SeenBy>,
    labels: Option<Labels>,
}

#[derive(Serialize, ToSchema)]
struct Registration {
    #[serde(flatten)]
    listing: Listing,
    /// How many more agents the address's manifest names. They are listed in the background.
    discovered: usize,
    /// How the card differs from the one that was listed until this request.
    changes: Vec<CardChange>,
}

/// Register an agent
///
/// Fetches the card and stores it durably before answering. A 422 has a `report` with the cause.
#[utoipa::path(tag = "publish", request_body = RegistrationRequest, responses(
    (status = 201, description = "Newly listed.", body = Registration),
    (status = 200, description = "It was listed, and has been fetched again.", body = Registration),
))]
#[post("/api/v1/agents")]
async fn register_agent(
    submissions: Data<Submissions>,
    principal: Principal,
    Json(body): Json<RegistrationRequest>,
) -> Result<HttpResponse> {
    let RegistrationRequest { url, team, visibility, labels } = body;
    let placement = PlacementRequest { team: team.map(Some), visibility, labels };
    let submitted = submissions.register(&principal, &url, &placement).await?;
    let mut answer =
        HttpResponse::build(if submitted.created { StatusCode::CREATED } else { StatusCode::OK });
    answer.insert_header((header::LOCATION, format!("/api/v1/agents/{}", submitted.listing.id)));
    Ok(answer.json(Registration {
        listing: submitted.listing,
        discovered: submitted.discovered,
        changes: submitted.changes,
    }))
}

/// Give one of the two.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schema(example = json!({"url": "agent.example.com"}))]
struct CheckRequest {
    url: Option<String>,
    /// The card's JSON, as text.
    card_text: Option<String>,
    /// The team whose fetch profiles serve `url`, if the caller publishes for it. By default, all such teams.
    team: Option<Team>,
}

/// Check a card without listing it
#[utoipa::path(tag = "publish", request_body = CheckRequest, responses((status = 200, description = "The report.", body = Report)))]
#[post("/api/v1/check")]
async fn check_card(
    submissions: Data<Submissions>,
    principal: Principal,
    Json(body): Json<CheckRequest>,
) -> Result<web::Json<Report>> {
    match (body.url, body.card_text) {
        (Some(url), None) => {
            submissions.check_url(&principal, &url, body.team.as_ref()).await.map(web::Json)
        }
        (None, Some(text)) => submissions.check_text(&principal, &text).await.map(web::Json),
        _ => Err(Error::Invalid("Give either `url` or `cardText`.".to_owned())),
    }
}

/// Get a listing
///
/// A retired listing is still returned, with its `state` and `stateReason`. A delisted one is 410.
#[utoipa::path(tag = "agents", responses((status = 200, description = "The listing.", body = Listing)))]
#[get("/api/v1/agents/{id}")]
async fn get_agent(
    listings: Data<Listings>,
    principal: Principal,
    id: Path<String>,
) -> Result<web::Json<JsonListing>> {
    listings.get_json(&principal, &id).await.map(web::Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct CardQuery {
    /// The `digest` of a version. The answer is 404 if its bytes are no longer kept.
    digest: Option<String>,
}

/// Get the card exactly as served
///
/// For verifying its signature yourself. It may hold endpoints that no signature covers.
#[utoipa::path(tag = "agents", params(CardQuery), responses((status = 200, description = "The served bytes.", body = Object)))]
#[get("/api/v1/agents/{id}/card")]
async fn get_card(
    listings: Data<Listings>,
    principal: Principal,
    id: Path<String>,
    LenientQuery(query): LenientQuery<CardQuery>,
) -> Result<HttpResponse> {
    let bytes = listings.card_bytes(&principal, &id, query.digest.as_deref()).await?;
    Ok(HttpResponse::Ok().content_type("application/json").body(bytes))
}

/// List a card's versions
#[utoipa::path(tag = "agents", params(CursorQuery), responses((status = 200, description = "A page of at most 50, the newest first.", body = VersionPage)))]
#[get("/api/v1/agents/{id}/versions")]
async fn list_versions(
    listings: Data<Listings>,
    principal: Principal,
    id: Path<String>,
    LenientQuery(query): LenientQuery<CursorQuery>,
) -> Result<web::Json<VersionPage>> {
    listings.versions(&principal, &id, query.cursor.as_deref()).await.map(web::Json)
}

/// Get uptime and latency
#[utoipa::path(tag = "agents", responses((status = 200, description = "By hour and by day, in UTC.", body = Uptime)))]
#[get("/api/v1/agents/{id}/uptime")]
async fn get_uptime(
    listings: Data<Listings>,
    principal: Principal,
    id: Path<String>,
) -> Result<web::Json<Uptime>> {
    listings.uptime(&principal, &id).await.map(web::Json)
}

/// List other listings with the same endpoint, text or name
#[utoipa::path(tag = "agents", params(CursorQuery), responses((status = 200, description = "Originals first.", body = ListingPage)))]
#[get("/api/v1/agents/{id}/duplicates")]
async fn list_duplicates(
    listings: Data<Listings>,
    principal: Principal,
    id: Path<String>,
    LenientQuery(query): LenientQuery<CursorQuery>,
) -> Result<web::Json<ListingPage>> {
    listings.duplicates(&principal, &id, query.cursor.as_deref()).await.map(web::Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ComplaintRequest)]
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
    reports: Data<Reports>,
    principal: Principal,
    id: Path<String>,
    Json(body): Json<AbuseReportRequest>,
) -> Result<HttpResponse> {
    reports.add(&principal, &id, body.reason, &body.details).await?;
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
    listings: Data<Listings>,
    principal: Principal,
    Query(query): Query<ChangesQuery>,
) -> Result<web::Json<ChangePage>> {
    listings
        .changes(&principal, query.cursor.as_deref(), query.limit.unwrap_or(500))
        .await
        .map(web::Json)
}
