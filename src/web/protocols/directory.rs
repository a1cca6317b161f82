//! The documents in which clients look for the registry's APIs. They name no listing.

use actix_web::HttpResponse;
use actix_web::http::header::LINK;
use actix_web::web::{self, Data, ServiceConfig};
use serde_json::{Value, json};

use super::UNTRUSTED_NOTICE;
use super::ard::{CARD_TYPE, REGISTRY_TYPE, identifier};
use crate::model::WELL_KNOWN_PATHS;
use crate::registry::Settings;

const ARD_MANIFEST: &str = "/.well-known/ard.json";
const AI_CATALOG: &str = "/.well-known/ai-catalog.json";
const API_CATALOG: &str = "/.well-known/api-catalog";

pub(super) fn routes(config: &mut ServiceConfig) {
    let manifest_as = |media_type| move |settings| manifest(settings, media_type);
    config
        .service(web::resource(ARD_MANIFEST).get(manifest_as("application/json")))
        .service(web::resource(AI_CATALOG).get(manifest_as("application/ai-catalog+json")))
        .service(web::resource(API_CATALOG).get(api_catalog))
        .service(web::resource("/llms.txt").get(llms_txt));
}

fn document(media_type: &str, body: String) -> HttpResponse {
    let links = format!(
        "<{ARD_MANIFEST}>; rel=\"ard\", <{AI_CATALOG}>; rel=\"ai-catalog\", <{API_CATALOG}>; rel=\"api-catalog\""
    );
    HttpResponse::Ok().content_type(media_type).insert_header((LINK, links)).body(body)
}

/// Exactly the three members that satisfy both ARD 0.9 and 0.91.
async fn manifest(settings: Data<Settings>, media_type: &'static str) -> HttpResponse {
    let host = settings.public_url.host_str().unwrap_or_default();
    let entry = |kind: &str, media_type: &str, path: &str, description: &str| {
        json!({
            "identifier": identifier(host, kind, "agentdex"),
            "displayName": "agentdex",
            "type": media_type,
            "url": settings.url(path),
            "description": description,
        })
    };
    let manifest = json!({
        "specVersion": "1.0",
        "host": {"displayName": "agentdex", "documentationUrl": settings.url("/docs")},
        "entries": [
            entry("registry", REGISTRY_TYPE, "/ard", "Searches this registry's A2A agents."),
            entry("agent", CARD_TYPE, WELL_KNOWN_PATHS[0], "Finds listed A2A agents."),
        ],
    });
    document(media_type, manifest.to_string())
}

async fn api_catalog(settings: Data<Settings>) -> HttpResponse {
    let link = |path, media_type| json!([{"href": settings.url(path), "type": media_type}]);
    let api = |path, description: Option<&'static str>, (manual, manual_type)| {
        let mut api = json!({
            "anchor": settings.url(path),
            "service-doc": link(manual, manual_type),
            "status": link("/readyz", "text/plain"),
        });
        if let Some(description) = description {
            api["service-desc"] = link(description, "application/json");
        }
        api
    };
    let guide = ("/llms.txt", "text/plain");
    let linkset: [Value; 4] = [
        api("/api/v1", Some("/openapi.json"), ("/docs", "text/html")),
        api("/ard", Some(ARD_MANIFEST), guide),
        api("/a2a", Some(WELL_KNOWN_PATHS[0]), guide),
        api("/mcp", None, guide),
    ];
    let media_type =
        "application/linkset+json; profile=\"https://www.rfc-editor.org/info/rfc9727\"";
    document(media_type, json!({"linkset": linkset}).to_string())
}

async fn llms_txt(settings: Data<Settings>) -> HttpResponse {
    document("text/plain; charset=utf-8", guide(&settings))
}

fn guide(settings: &Settings) -> String {
    let access = if settings.private {
        "This registry is private: send an API key as `Authorization: Bearer`."
    } else {
        "Reading takes no key."
    };
    format!(
        include_str!("llms.txt"),
        base = settings.url(""),
        access = access,
        notice = UNTRUSTED_NOTICE
    )
}
