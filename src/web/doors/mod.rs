//! The standard front doors: ARD, MCP and A2A.

use std::sync::Arc;

use actix_web::{HttpResponse, ResponseError, web};

use crate::registry::{Error, Registry};

pub fn routes(_: &mut web::ServiceConfig, _: &Arc<Registry>) {}

pub fn ard_error(error: &Error) -> HttpResponse {
    error.error_response()
}
