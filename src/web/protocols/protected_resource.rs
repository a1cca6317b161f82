//! Telling MCP clients where to get a token: RFC 9728's metadata, and the challenge that leads to it.

use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderValue};
use actix_web::web::{self, Data, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse};
use serde_json::json;

use crate::registry::{Error, Result, Settings};
use crate::web::interface::is_mcp;
use crate::web::services::service;

/// Where clients look for the metadata: under the MCP server's path first, and then at the root.
pub const METADATA_PATHS: [&str; 2] =
    ["/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-protected-resource"];

/// Registers the metadata.
pub(super) fn routes(config: &mut ServiceConfig) {
    config.service(web::resource(METADATA_PATHS).get(metadata));
}

async fn metadata(settings: Data<Settings>) -> Result<HttpResponse> {
    let issuers = settings.sso.mcp_issuers();
    let first = issuers.first().ok_or(Error::NotFound)?;
    let mut metadata = json!({
        "resource": settings.url("/mcp"),
        "resource_name": "agentdex",
        "authorization_servers": Vec::from_iter(issuers.iter().map(|it| &it.issuer)),
        "bearer_methods_supported": ["header"],
    });
    if !first.scopes.is_empty() {
        metadata["scopes_supported"] = json!(first.scopes);
    }
    Ok(HttpResponse::Ok().json(metadata))
}

/// Adds the challenge to the MCP server's refusal of a caller, if there is an issuer to name.
pub fn challenge(request: &HttpRequest, refusal: &mut HttpResponse) {
    let settings = service::<Settings>(request);
    let issuers = settings.sso.mcp_issuers();
    let Some(first) = issuers.first().filter(|_| is_mcp(request)) else { return };
    let error = match refusal.status() {
        StatusCode::FORBIDDEN => Some("insufficient_scope"),
        StatusCode::UNAUTHORIZED => {
            request.headers().contains_key(header::AUTHORIZATION).then_some("invalid_token")
        }
        _ => return,
    };
    let mut challenge = format!("Bearer resource_metadata=\"{}\"", settings.url(METADATA_PATHS[0]));
    challenge.extend(error.map(|error| format!(", error=\"{error}\"")));
    if !first.scopes.is_empty() {
        challenge += &format!(", scope=\"{}\"", first.scopes.join(" "));
    }
    if let Ok(challenge) = HeaderValue::try_from(challenge) {
        refusal.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
    }
}
