//! A request id, a log line and metrics for each request.

use std::time::Instant;

use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::middleware::Next;
use actix_web::web;
use tracing::Instrument;

use super::metrics::Metrics;

/// Gives a request its id, and logs and counts its answer.
pub async fn observe<Body: MessageBody>(
    request: ServiceRequest,
    next: Next<Body>,
) -> actix_web::Result<ServiceResponse<Body>> {
    let (started, id) = (Instant::now(), format!("{:016x}", rand::random::<u64>()));
    let mut response = next.call(request).instrument(tracing::info_span!("request", id)).await?;

    let (request, status, took) =
        (response.request(), response.status().as_u16(), started.elapsed());
    // The path alone: a query string is what someone searched for, and headers hold tokens.
    let (method, path, millis) =
        (request.method().as_str(), request.path(), took.as_millis() as u64);
    if status >= 500 || !request.method().is_safe() && status != 429 {
        tracing::info!(id, method, path, status, millis, "request");
    } else {
        tracing::debug!(id, method, path, status, millis, "request");
    }
    if let Some(metrics) = request.app_data::<web::Data<Metrics>>() {
        metrics.count_request(request.match_pattern().unwrap_or_default(), status, took);
    }
    response
        .headers_mut()
        .insert(HeaderName::from_static("x-request-id"), HeaderValue::try_from(id).expect("hex"));
    Ok(response)
}
