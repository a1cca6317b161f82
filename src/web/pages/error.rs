//! Errors as pages.

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::middleware::Next;
use actix_web::{HttpRequest, HttpResponse, ResponseError};
use askama::Template;

use super::context::{PageContext, Shell, html};
use super::{Refusal, session};
use crate::registry::Error;
use crate::web::problem::answer_to;

/// Replaces the answer of a handler that refused with a page that says why.
pub async fn explain_refusal(
    request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse<BoxBody>> {
    let response = next.call(request).await?;
    match response.response().error().and_then(|error| error.as_error()) {
        Some(Refusal(error)) => {
            let page = error_page(response.request(), error);
            Ok(response.into_response(page))
        }
        None => Ok(response),
    }
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage {
    shell: Shell,
    status: u16,
    message: String,
}

/// Draws an error as a page.
pub fn error_page(request: &HttpRequest, error: &Error) -> HttpResponse {
    let context = PageContext::of(request);
    let title = match error {
        Error::Unauthenticated(_) => return session::demand(&context, error),
        Error::NotFound => "Not in the index",
        Error::Gone(_) => "No longer here",
        Error::Forbidden(_) => "Not allowed",
        Error::RateLimited { .. } => "Too many requests",
        Error::Unavailable(_) => "Briefly unavailable",
        Error::Internal(_) => "Something went wrong",
        _ => "That did not work",
    };
    let (status, message) = (error.status_code().as_u16(), error.to_string());
    html(answer_to(error), &ErrorPage { shell: context.shell(title), status, message })
}
