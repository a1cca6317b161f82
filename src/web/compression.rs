//! Which answers are worth compressing. actix's `Compress` leaves alone those marked `identity`.

use actix_web::body::{BodySize, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{CONTENT_ENCODING, HeaderValue};
use actix_web::middleware::Next;

use super::interface::is_for_programs;

/// A new TCP connection sends this much at once, so a smaller answer would arrive no sooner.
const SMALL_BYTES: u64 = 12_000;
const IDENTITY: HeaderValue = HeaderValue::from_static("identity");

/// Marks a program's small answer so that it is not compressed. It goes inside `Compress`. A page and
/// its files arrive together, so each of those is compressed.
pub async fn exempt_small<Body: MessageBody>(
    request: ServiceRequest,
    next: Next<Body>,
) -> actix_web::Result<ServiceResponse<Body>> {
    let mut response = next.call(request).await?;
    let is_small = matches!(response.response().body().size(), BodySize::Sized(..SMALL_BYTES));
    if is_small && is_for_programs(response.request()) {
        response.headers_mut().insert(CONTENT_ENCODING, IDENTITY);
    }
    Ok(response)
}

/// Removes that mark, as RFC 9110, section 8.4, says not to send it. It goes outside `Compress`.
pub async fn unmark<Body: MessageBody>(
    request: ServiceRequest,
    next: Next<Body>,
) -> actix_web::Result<ServiceResponse<Body>> {
    let mut response = next.call(request).await?;
    if response.headers().get(CONTENT_ENCODING).is_some_and(|encoding| encoding == "identity") {
        response.headers_mut().remove(CONTENT_ENCODING);
    }
    Ok(response)
}
