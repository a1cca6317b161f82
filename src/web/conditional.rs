//! Entity tags and 304 for every successful GET, and HEAD wherever there is a GET.

use actix_web::body::{BoxBody, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{self, HeaderValue};
use actix_web::http::{Method, StatusCode};
use actix_web::middleware::Next;

/// Adds an entity tag to a successful GET, and answers 304 if the caller has it.
pub async fn revalidate(
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<BoxBody>> {
    // The HTTP layer remembers that it was a HEAD, and leaves the body out.
    if request.method() == Method::HEAD {
        request.head_mut().method = Method::GET;
    }
    let is_get = request.method() == Method::GET;
    let known = request.headers().get(header::IF_NONE_MATCH).cloned();
    let response = next.call(request).await?.map_into_boxed_body();
    if !is_get || response.status() != StatusCode::OK {
        return Ok(response);
    }
    Ok(response.map_body(|head, body| {
        let bytes = match body.try_into_bytes() {
            Ok(bytes) => bytes,
            Err(stream) => return stream,
        };
        // Weak, because compression changes the bytes after this.
        let computed = || {
            let digest = blake3::hash(&bytes).to_hex();
            HeaderValue::try_from(format!("W/\"{}\"", &digest[..24])).expect("hex")
        };
        let tag = head.headers().get(header::ETAG).cloned().unwrap_or_else(computed);
        let is_known = known.is_some_and(|known| lists(&known, &tag));
        head.headers_mut().insert(header::ETAG, tag);
        if is_known {
            head.status = StatusCode::NOT_MODIFIED;
            return actix_web::body::None::new().boxed();
        }
        bytes.boxed()
    }))
}

fn lists(known: &HeaderValue, tag: &HeaderValue) -> bool {
    let [known, tag] = [known, tag].map(|value| value.to_str().unwrap_or_default());
    known
        .split(',')
        .map(str::trim)
        .any(|one| one == "*" || one.trim_start_matches("W/") == tag.trim_start_matches("W/"))
}
