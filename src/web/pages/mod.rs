//! The marketplace: server-rendered pages on the registry's use cases. They hold no rule.

mod admin;
mod agent;
mod assets;
mod browse;
mod context;
mod crawlers;
mod facts;
mod feeds;
mod form;
mod publisher;
mod session;
mod tile;
mod words;

use actix_web::body::BoxBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::middleware::{Next, from_fn};
use actix_web::{HttpRequest, HttpResponse, ResponseError, web};
use askama::Template;

use self::context::{PageContext, Shell, html};
use super::problem::answer_to;
use crate::registry::Error;

pub fn routes(config: &mut web::ServiceConfig) {
    let pages = web::scope("")
        .configure(browse::routes)
        .configure(agent::routes)
        .configure(assets::routes)
        .configure(publisher::routes)
        .configure(session::routes)
        .configure(admin::routes)
        .configure(feeds::routes)
        .configure(crawlers::routes);
    config.service(pages.wrap(from_fn(explain_refusal)));
}

/// An error on its way to becoming a page, which takes the request to draw.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Refusal(#[from] Error);

impl ResponseError for Refusal {}

type PageResult = Result<HttpResponse, Refusal>;

async fn explain_refusal(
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
