//! Errors with the members of both ARD 0.91 and RFC 9457, which the IETF drafts ask for.

use actix_web::{HttpResponse, ResponseError};
use serde_json::json;

use crate::model::search::QueryError;
use crate::registry::Error;
use crate::web::problem::{Problem, answer_to};

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(super) struct ArdError(#[from] Error);

impl From<QueryError> for ArdError {
    fn from(error: QueryError) -> Self {
        Self(Error::Invalid(error.0))
    }
}

impl ResponseError for ArdError {
    fn error_response(&self) -> HttpResponse {
        ard_error(&self.0)
    }
}

/// Answers with an error in ARD's form.
pub fn ard_error(error: &Error) -> HttpResponse {
    let code = match error {
        Error::Unauthenticated(_) | Error::Forbidden(_) => "UNAUTHENTICATED",
        Error::NotFound => "NOT_FOUND",
        Error::RateLimited { .. } => "RATE_LIMIT_EXCEEDED",
        Error::Unavailable(_) | Error::Internal(_) => "INTERNAL_ERROR",
        _ => "INVALID_ARGUMENT",
    };
    let mut body = json!(Problem::new(error.status_code(), error.to_string()));
    (body["errorCode"], body["message"]) = (json!(code), json!(error.to_string()));
    answer_to(error).json(body)
}
