//! The marketplace.

use actix_web::{HttpRequest, HttpResponse, ResponseError, web};

use crate::registry::Error;

pub fn routes(_: &mut web::ServiceConfig) {}

pub fn error_page(_: &HttpRequest, error: &Error) -> HttpResponse {
    error.error_response()
}
