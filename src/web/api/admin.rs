//! The operator's routes. All take the admin scope.

use actix_web::web::{self, Data, Path};
use actix_web::{HttpResponse, delete, get, post, put};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;

use super::agents::UrlRequest;
use super::paging::OffsetQuery;
use crate::model::{
    AbuseReport, ApiKey, AuditEvent, AuditFilter, Block, CrawlLoad, KeyRequest, Listing,
    ListingPage, ListingState, Principal, ReviewReason, Source,
};
use crate::registry::{
    ApiKeys, Blocked, Blocks, Moderation, Monitoring, Queues, Reports, Result, Reviewed, Sources,
    require_admin,
};
use crate::web::input::{Json, LenientQuery, Query};

type JsonResult<T> = Result<web::Json<T>>;

/// Registers the operator's routes.
pub fn routes(config: &mut ServiceConfig) {
    config.service(list_withheld).service(approve_agent).service(hide_agent).service(restore_agent);
    config
        .service(list_to_review)
        .service(clear_agent)
        .service(mark_distinct)
        .service(mark_official)
        .service(unmark_official);
    config.service(list_blocks).service(block_domain).service(unblock_domain);
    config.service(list_reports).service(close_report);
    config.service(list_sources).service(add_source).service(remove_source);
    config.service(list_keys).service(create_key).service(revoke_key);
    config.service(get_crawl_status).service(list_audit_events);
}

fn no_content((): ()) -> HttpResponse {
    HttpResponse::NoContent().finish()
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct WithheldQuery {
    #[param(inline)]
    state: ListingState,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

/// List pending, hidden, delisted or retired agents
///
/// A version that waits while the approved one stays listed is given as `pending`, with its own
/// card and digest.
#[utoipa::path(tag = "admin", params(WithheldQuery), responses((status = 200, description = "A page of them, the latest changed first.", body = ListingPage)))]
#[get("/api/v1/admin/agents")]
async fn list_withheld(
    queues: Data<Queues>,
    principal: Principal,
    Query(query): Query<WithheldQuery>,
) -> JsonResult<ListingPage> {
    queues.withheld_listings(&principal, query.state, query.cursor.as_deref()).await.map(web::Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct ApprovalRequest {
    /// The `digest` of the listing as it was reviewed.
    digest: String,
    /// Its `cardUrl` then. With it, a listing that has moved since is refused too.
    card_url: Option<String>,
}

impl ApprovalRequest {
    fn reviewed(&self) -> Reviewed<'_> {
        Reviewed { digest: &self.digest, card_url: self.card_url.as_deref() }
    }
}

/// Approve a pending agent
#[utoipa::path(tag = "admin", request_body = ApprovalRequest, responses((status = 200, description = "The listing.", body = Listing)))]
#[post("/api/v1/admin/agents/{id}/approve")]
async fn approve_agent(
    moderation: Data<Moderation>,
    principal: Principal,
    id: Path<String>,
    Json(body): Json<ApprovalRequest>,
) -> JsonResult<Listing> {
    moderation.approve(&principal, &id, body.reviewed()).await.map(web::Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ReviewQuery {
    /// Only the listings with this reason.
    #[param(inline)]
    reason: Option<ReviewReason>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

/// List flagged agents, copies and name clashes
#[utoipa::path(tag = "admin", params(ReviewQuery), responses((status = 200, description = "A page of them, the latest changed first.", body = ListingPage)))]
#[get("/api/v1/admin/review")]
async fn list_to_review(
    queues: Data<Queues>,
    principal: Principal,
    Query(query): Query<ReviewQuery>,
) -> JsonResult<ListingPage> {
    queues.review_queue(&principal, query.reason, query.cursor.as_deref()).await.map(web::Json)
}

/// Clear an agent's flagged text
///
/// Programs then see it. Other flagged text in a later version is withheld again.
#[utoipa::path(tag = "admin", request_body = ApprovalRequest, responses((status = 200, description = "The listing.", body = Listing)))]
#[post("/api/v1/admin/agents/{id}/clear")]
async fn clear_agent(
    moderation: Data<Moderation>,
    principal: Principal,
    id: Path<String>,
    Json(body): Json<ApprovalRequest>,
) -> JsonResult<Listing> {
    moderation.clear(&principal, &id, body.reviewed()).await.map(web::Json)
}

/// Say that an agent is neither a copy nor a namesake
///
/// That holds until its words, name or endpoints change.
#[utoipa::path(tag = "admin", request_body = ApprovalRequest, responses((status = 200, description = "The listing.", body = Listing)))]
#[post("/api/v1/admin/agents/{id}/distinct")]
async fn mark_distinct(
    moderation: Data<Moderation>,
    principal: Principal,
    id: Path<String>,
    Json(body): Json<ApprovalRequest>,
) -> JsonResult<Listing> {
    moderation.mark_distinct(&principal, &id, body.reviewed()).await.map(web::Json)
}

/// Mark an agent as official
///
/// It then comes before every listing with its text or name. The mark lapses when it takes another
/// name, origin or endpoint site, or changes to a card that is no longer verified.
#[utoipa::path(tag = "admin", responses((status = 200, description = "The listing.", body = Listing)))]
#[put("/api/v1/admin/agents/{id}/official")]
async fn mark_official(
    moderation: Data<Moderation>,
    principal: Principal,
    id: Path<String>,
) -> JsonResult<Listing> {
    moderation.mark_official(&principal, &id, None).await.map(web::Json)
}

/// Take the official mark away
#[utoipa::path(tag = "admin", responses((status = 200, description = "The listing.", body = Listing)))]
#[delete("/api/v1/admin/agents/{id}/official")]
async fn unmark_official(
    moderation: Data<Moderation>,
    principal: Principal,
    id: Path<String>,
) -> JsonResult<Listing> {
    moderation.unmark_official(&principal, &id).await.map(web::Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct HideRequest {
    #[serde(default)]
    #[schema(example = "Spam")]
    reason: String,
}

/// Hide an agent from everyone
#[utoipa::path(tag = "admin", request_body = HideRequest, responses((status = 200, description = "The listing.", body = Listing)))]
#[post("/api/v1/admin/agents/{id}/hide")]
async fn hide_agent(
    moderation: Data<Moderation>,
    principal: Principal,
    id: Path<String>,
    Json(body): Json<HideRequest>,
) -> JsonResult<Listing> {
    moderation.hide(&principal, &id, &body.reason).await.map(web::Json)
}

/// Restore a hidden agent
#[utoipa::path(tag = "admin", responses((status = 200, description = "The listing.", body = Listing)))]
#[post("/api/v1/admin/agents/{id}/restore")]
async fn restore_agent(
    moderation: Data<Moderation>,
    principal: Principal,
    id: Path<String>,
) -> JsonResult<Listing> {
    moderation.restore(&principal, &id).await.map(web::Json)
}

/// List blocked domains
#[utoipa::path(tag = "admin", params(OffsetQuery), responses((status = 200, description = "A page of them, by domain.", body = Vec<Block>)))]
#[get("/api/v1/admin/blocks")]
async fn list_blocks(
    blocks: Data<Blocks>,
    principal: Principal,
    LenientQuery(query): LenientQuery<OffsetQuery>,
) -> JsonResult<Vec<Block>> {
    blocks.list(&principal, query.offset).await.map(web::Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct BlockRequest {
    #[schema(example = "spam.example")]
    domain: String,
    #[serde(default)]
    reason: String,
}

/// Block a domain and every name under it
#[utoipa::path(tag = "admin", request_body = BlockRequest, responses((status = 200, description = "Its listings are hidden.", body = Blocked)))]
#[post("/api/v1/admin/blocks")]
async fn block_domain(
    blocks: Data<Blocks>,
    principal: Principal,
    Json(body): Json<BlockRequest>,
) -> JsonResult<Blocked> {
    blocks.add(&principal, &body.domain, &body.reason).await.map(web::Json)
}

/// Lift a block
#[utoipa::path(tag = "admin", responses((status = 204, description = "What it hid is back.")))]
#[delete("/api/v1/admin/blocks/{domain}")]
async fn unblock_domain(
    blocks: Data<Blocks>,
    principal: Principal,
    domain: Path<String>,
) -> Result<HttpResponse> {
    blocks.remove(&principal, &domain).await.map(drop).map(no_content)
}

/// List open reports
#[utoipa::path(tag = "admin", params(OffsetQuery), responses((status = 200, description = "A page of them, the oldest first.", body = Vec<AbuseReport>)))]
#[get("/api/v1/admin/reports")]
async fn list_reports(
    reports: Data<Reports>,
    principal: Principal,
    LenientQuery(query): LenientQuery<OffsetQuery>,
) -> JsonResult<Vec<AbuseReport>> {
    reports.list(&principal, query.offset).await.map(web::Json)
}

/// Close a report
#[utoipa::path(tag = "admin", responses((status = 204, description = "Closed.")))]
#[delete("/api/v1/admin/reports/{id}")]
async fn close_report(
    reports: Data<Reports>,
    principal: Principal,
    id: Path<String>,
) -> Result<HttpResponse> {
    reports.close(&principal, &id).await.map(no_content)
}

/// List sources
#[utoipa::path(tag = "admin", params(OffsetQuery), responses((status = 200, description = "Each with its last outcome.", body = Vec<Source>)))]
#[get("/api/v1/admin/sources")]
async fn list_sources(
    sources: Data<Sources>,
    principal: Principal,
    LenientQuery(query): LenientQuery<OffsetQuery>,
) -> JsonResult<Vec<Source>> {
    sources.list(&principal, query.offset).await.map(web::Json)
}

/// Add a source
///
/// A manifest, a domain that has one, another agentdex's `/api/v1/changes`, or a list of agents.
#[utoipa::path(tag = "admin", request_body = UrlRequest, responses((status = 200, description = "It is crawled at once.", body = Source)))]
#[post("/api/v1/admin/sources")]
async fn add_source(
    sources: Data<Sources>,
    principal: Principal,
    Json(body): Json<UrlRequest>,
) -> JsonResult<Source> {
    sources.add(&principal, &body.url).await.map(web::Json)
}

/// Remove a source
#[utoipa::path(tag = "admin", responses((status = 204, description = "The listings that it gave stay.")))]
#[delete("/api/v1/admin/sources/{id}")]
async fn remove_source(
    sources: Data<Sources>,
    principal: Principal,
    id: Path<String>,
) -> Result<HttpResponse> {
    sources.remove(&principal, &id).await.map(no_content)
}

/// List API keys
#[utoipa::path(tag = "admin", params(OffsetQuery), responses((status = 200, description = "Without their tokens.", body = Vec<ApiKey>)))]
#[get("/api/v1/admin/keys")]
async fn list_keys(
    api_keys: Data<ApiKeys>,
    principal: Principal,
    LenientQuery(query): LenientQuery<OffsetQuery>,
) -> JsonResult<Vec<ApiKey>> {
    api_keys.list(&principal, query.offset).await.map(web::Json)
}

/// Make an API key
#[utoipa::path(tag = "admin", request_body = KeyRequest, responses((status = 200, description = "With its token, shown this once.", body = ApiKey)))]
#[post("/api/v1/admin/keys")]
async fn create_key(
    api_keys: Data<ApiKeys>,
    principal: Principal,
    Json(body): Json<KeyRequest>,
) -> JsonResult<ApiKey> {
    api_keys.create(&principal, body).await.map(web::Json)
}

/// Revoke an API key
#[utoipa::path(tag = "admin", responses((status = 204, description = "Revoked on all nodes.")))]
#[delete("/api/v1/admin/keys/{id}")]
async fn revoke_key(
    api_keys: Data<ApiKeys>,
    principal: Principal,
    id: Path<String>,
) -> Result<HttpResponse> {
    api_keys.revoke(&principal, &id).await.map(no_content)
}

/// See how far the crawl is behind
#[utoipa::path(tag = "admin", responses((status = 200, description = "Over all nodes.", body = CrawlLoad)))]
#[get("/api/v1/admin/crawl")]
async fn get_crawl_status(
    monitoring: Data<Monitoring>,
    principal: Principal,
) -> JsonResult<CrawlLoad> {
    require_admin(&principal)?;
    monitoring.crawl_load().await.map(web::Json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AuditQuery {
    /// The `number` of the last event of the page before.
    before: Option<i64>,
}

/// Read the audit log
#[utoipa::path(tag = "admin", params(AuditQuery), responses((status = 200, description = "200 events, newest first.", body = Vec<AuditEvent>)))]
#[get("/api/v1/admin/audit")]
async fn list_audit_events(
    moderation: Data<Moderation>,
    principal: Principal,
    Query(query): Query<AuditQuery>,
) -> JsonResult<Vec<AuditEvent>> {
    moderation.audit_log(&principal, &AuditFilter::All, query.before).await.map(web::Json)
}
