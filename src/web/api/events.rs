//! Events, and subscriptions to them.

use actix_web::http::header;
use actix_web::web::{self, Data, Path};
use actix_web::{HttpResponse, delete, get, post};
use utoipa_actix_web::service_config::ServiceConfig;

use super::manager::{Manager, OwnerHeader};
use super::paging::OffsetQuery;
use crate::model::{EventPage, Subscription};
use crate::registry::{EventFeed, EventQuery, Result, SubscriptionRequest, Subscriptions};
use crate::web::input::{Json, Query};

/// Registers the routes of events and subscriptions.
pub fn routes(config: &mut ServiceConfig) {
    config.service(list_events).service(create_subscription).service(list_subscriptions);
    config.service(get_subscription).service(delete_subscription);
    config.service(rotate_secret).service(resume_subscription);
}

/// Follow events
///
/// A page is empty only when there is nothing later. A cursor from before a restore is 410.
#[utoipa::path(tag = "events", params(EventQuery, OwnerHeader), responses((status = 200, description = "Oldest first.", body = EventPage)))]
#[get("/api/v1/events")]
async fn list_events(
    feed: Data<EventFeed>,
    Manager(principal): Manager,
    Query(query): Query<EventQuery>,
) -> Result<web::Json<EventPage>> {
    feed.page(&principal, &query).await.map(web::Json)
}

/// Subscribe a URL to events
///
/// It takes a key or an owner token. Deliveries follow Standard Webhooks, with an event as the body.
#[utoipa::path(tag = "events", params(OwnerHeader), request_body = SubscriptionRequest, responses((status = 201, description = "The subscription, with its `secret` this once.", body = Subscription)))]
#[post("/api/v1/subscriptions")]
async fn create_subscription(
    subscriptions: Data<Subscriptions>,
    Manager(principal): Manager,
    Json(body): Json<SubscriptionRequest>,
) -> Result<HttpResponse> {
    let made = subscriptions.create(&principal, body).await?;
    let location = (header::LOCATION, format!("/api/v1/subscriptions/{}", made.id));
    Ok(HttpResponse::Created().insert_header(location).json(made))
}

/// List your subscriptions
#[utoipa::path(tag = "events", params(OffsetQuery, OwnerHeader), responses((status = 200, description = "The newest first. The operator gets everyone's.", body = Vec<Subscription>)))]
#[get("/api/v1/subscriptions")]
async fn list_subscriptions(
    subscriptions: Data<Subscriptions>,
    Manager(principal): Manager,
    Query(query): Query<OffsetQuery>,
) -> Result<web::Json<Vec<Subscription>>> {
    subscriptions.list(&principal, query.offset).await.map(web::Json)
}

/// Get a subscription and its latest attempts
#[utoipa::path(tag = "events", params(OwnerHeader), responses((status = 200, description = "The subscription.", body = Subscription)))]
#[get("/api/v1/subscriptions/{id}")]
async fn get_subscription(
    subscriptions: Data<Subscriptions>,
    Manager(principal): Manager,
    id: Path<String>,
) -> Result<web::Json<Subscription>> {
    subscriptions.get(&principal, &id).await.map(web::Json)
}

/// Delete a subscription
#[utoipa::path(tag = "events", params(OwnerHeader), responses((status = 204, description = "Deleted.")))]
#[delete("/api/v1/subscriptions/{id}")]
async fn delete_subscription(
    subscriptions: Data<Subscriptions>,
    Manager(principal): Manager,
    id: Path<String>,
) -> Result<HttpResponse> {
    subscriptions.delete(&principal, &id).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Replace a subscription's secret
///
/// For 24 hours each delivery is signed with both the new secret and the one before.
#[utoipa::path(tag = "events", params(OwnerHeader), responses((status = 200, description = "The subscription, with its new `secret` this once.", body = Subscription)))]
#[post("/api/v1/subscriptions/{id}/rotate")]
async fn rotate_secret(
    subscriptions: Data<Subscriptions>,
    Manager(principal): Manager,
    id: Path<String>,
) -> Result<web::Json<Subscription>> {
    subscriptions.rotate_secret(&principal, &id).await.map(web::Json)
}

/// Resume a paused or failing subscription
///
/// It goes on at once from the event at which it stopped.
#[utoipa::path(tag = "events", params(OwnerHeader), responses((status = 200, description = "The subscription.", body = Subscription)))]
#[post("/api/v1/subscriptions/{id}/resume")]
async fn resume_subscription(
    subscriptions: Data<Subscriptions>,
    Manager(principal): Manager,
    id: Path<String>,
) -> Result<web::Json<Subscription>> {
    subscriptions.resume(&principal, &id).await.map(web::Json)
}
