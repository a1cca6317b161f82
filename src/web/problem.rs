//! The one mapping from the registry's errors to HTTP statuses and RFC 9457 problem documents.

use actix_web::http::{StatusCode, header};
use actix_web::{HttpResponse, HttpResponseBuilder, ResponseError};
use serde::Serialize;
use utoipa::ToSchema;

use crate::model::Report;
use crate::registry::Error;

/// The media type of a problem document.
pub const PROBLEM_JSON: &str = "application/problem+json";

/// An RFC 9457 problem document.
#[derive(Debug, Serialize, ToSchema)]
pub struct Problem<'a> {
    #[schema(example = "about:blank")]
    r#type: &'static str,
    #[schema(example = "Bad Request")]
    title: &'static str,
    #[schema(example = 400)]
    status: u16,
    /// What is wrong, and how to put it right.
    #[schema(example = "Unknown parameter `tags`. Did you mean `tag`?")]
    detail: String,
    /// With status 422, when a card cannot be fetched or listed.
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<&'a Report>,
    /// True with status 422, when a call names a task that the agent has ended or lost.
    #[serde(rename = "taskOver", skip_serializing_if = "Option::is_none")]
    task_over: Option<bool>,
}

impl Problem<'_> {
    /// Returns a problem with no report.
    pub fn new(status: StatusCode, detail: String) -> Self {
        let title = status.canonical_reason().unwrap_or_default();
        Self {
            r#type: "about:blank",
            title,
            status: status.as_u16(),
            detail,
            report: None,
            task_over: None,
        }
    }
}

impl ResponseError for Error {
    fn status_code(&self) -> StatusCode {
        match self {
            Self::Invalid(_) => StatusCode::BAD_REQUEST,
            Self::Unauthenticated(_) => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound => StatusCode::NOT_FOUND,
            Self::Conflict(_) => StatusCode::CONFLICT,
            Self::Gone(_) => StatusCode::GONE,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Unlistable(_) | Self::Unprocessable(_) | Self::TaskOver(_) => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
            Self::RateLimited { .. } => StatusCode::TOO_MANY_REQUESTS,
            Self::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }

    fn error_response(&self) -> HttpResponse {
        let mut problem = Problem::new(self.status_code(), self.to_string());
        if let Self::Unlistable(report) = self {
            problem.report = Some(report);
        }
        problem.task_over = matches!(self, Self::TaskOver(_)).then_some(true);
        answer_to(self).content_type(PROBLEM_JSON).json(problem)
    }
}

/// Returns the status and headers of an error's answer, in whatever form its body takes.
pub fn answer_to(error: &Error) -> HttpResponseBuilder {
    let mut answer = HttpResponse::build(error.status_code());
    match error {
        Error::Unauthenticated(_) => answer.insert_header((header::WWW_AUTHENTICATE, "Bearer")),
        Error::RateLimited { retry_after, .. } => {
            answer.insert_header((header::RETRY_AFTER, retry_after.as_secs()))
        }
        Error::Unavailable(_) => answer.insert_header((header::RETRY_AFTER, 2)),
        Error::Internal(cause) => {
            tracing::error!(cause = format!("{cause:#}"), "a request failed");
            &mut answer
        }
        _ => &mut answer,
    };
    answer
}
