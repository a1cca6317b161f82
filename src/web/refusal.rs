//! Errors in the form of the interface that was asked, for refusals made before any handler runs.

use actix_web::{HttpRequest, HttpResponse, ResponseError};
use serde_json::json;

use super::interface::HttpInterface;
use super::problem::answer_to;
use super::{pages, protocols};
use crate::a2a::FaultKind;
use crate::registry::Error;

/// Returns the answer that refuses a request. MCP and A2A report bad input in their envelope,
/// while a refusal of the caller stays a problem document.
pub fn refuse(request: &HttpRequest, error: &Error) -> HttpResponse {
    match (HttpInterface::of(request), error) {
        (HttpInterface::Pages, _) => pages::error_page(request, error),
        (HttpInterface::Ard, _) => protocols::ard_error(error),
        (HttpInterface::JsonRpc, Error::Invalid(message) | Error::TooLarge(message)) => {
            let fault = json!({"code": FaultKind::InvalidRequest.code(), "message": message});
            answer_to(error).json(json!({"jsonrpc": "2.0", "id": null, "error": fault}))
        }
        (HttpInterface::JsonRpc | HttpInterface::Api, _) => {
            let mut refusal = error.error_response();
            protocols::challenge(request, &mut refusal);
            refusal
        }
    }
}
