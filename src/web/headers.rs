//! Headers that every answer carries, unless its handler set them: browser protections and CORS.

use actix_web::HttpResponse;
use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::Method;
use actix_web::http::header::{self, HeaderName, HeaderValue};
use actix_web::middleware::Next;

use super::interface::is_for_programs;

type Defaults = &'static [(&'static str, &'static str)];

const FOR_ALL: Defaults =
    &[("x-content-type-options", "nosniff"), ("cache-control", "private, no-cache")];

const FOR_PAGES: Defaults = &[
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; \
         connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("referrer-policy", "same-origin"),
];

/// Swagger UI styles its elements inline, and draws its icons from data URLs.
const FOR_API_REFERENCE: Defaults = &[(
    "content-security-policy",
    "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'",
)];

/// Any site may read. With `*`, browsers show it no answer to a request that carried cookies.
const FOR_PROGRAMS: Defaults = &[
    ("content-security-policy", "default-src 'none'; sandbox"),
    ("access-control-allow-origin", "*"),
    ("access-control-expose-headers", "*"),
];

const FOR_PREFLIGHTS: Defaults = &[
    ("access-control-allow-methods", "GET, HEAD, POST"),
    // The wildcard does not cover this one header.
    ("access-control-allow-headers", "authorization, *"),
    ("access-control-max-age", "86400"),
];

/// Adds the default headers, and answers CORS preflight requests.
pub async fn protect(
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse<BoxBody>> {
    let particular = match request.path() {
        _ if is_for_programs(request.request()) => FOR_PROGRAMS,
        path if path == "/docs" || path.starts_with("/docs/") => FOR_API_REFERENCE,
        _ => FOR_PAGES,
    };
    let is_preflight = request.method() == Method::OPTIONS
        && request.headers().contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
        && is_for_programs(request.request());
    let (mut response, extra) = if is_preflight {
        (request.into_response(HttpResponse::NoContent()), FOR_PREFLIGHTS)
    } else {
        (next.call(request).await?, &[][..])
    };
    for &(name, value) in FOR_ALL.iter().chain(particular).chain(extra) {
        let name = HeaderName::from_static(name);
        if !response.headers().contains_key(&name) {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
    }
    Ok(response)
}
