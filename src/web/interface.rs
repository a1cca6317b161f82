//! Which of the registry's interfaces a request is for.

use actix_web::HttpRequest;

/// A group of routes whose answers and refusals have one form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HttpInterface {
    /// The pages that people read.
    Pages,
    /// The JSON API, and the other documents for programs.
    Api,
    /// The Agentic Resource Discovery API.
    Ard,
    /// MCP and A2A.
    JsonRpc,
}

impl HttpInterface {
    /// Returns the interface of a request. It goes by the decoded path, as the router does.
    pub fn of(request: &HttpRequest) -> Self {
        match request.match_info().as_str().split('/').nth(1).unwrap_or_default() {
            "ard" => Self::Ard,
            "mcp" | "a2a" => Self::JsonRpc,
            "api" | ".well-known" | "openapi.json" | "llms.txt" | "metrics" | "healthz"
            | "readyz" => Self::Api,
            _ => Self::Pages,
        }
    }
}

/// Returns whether a request is for the MCP server.
pub fn is_mcp(request: &HttpRequest) -> bool {
    request.match_info().as_str().split('/').nth(1) == Some("mcp")
}

/// Returns whether a request is a program's, which gets problem documents and CORS.
pub fn is_for_programs(request: &HttpRequest) -> bool {
    HttpInterface::of(request) != HttpInterface::Pages
}
