//! Styles, scripts, the font and the icon, from inside the binary.

use std::sync::LazyLock;

use actix_web::http::header;
use actix_web::{HttpResponse, get, web};

use super::PageResult;
use crate::model::hash_of;
use crate::registry::Error;

/// The files of `static/` with these names, joined.
macro_rules! text_of {
    ($($name:literal),+) => {
        concat!($(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/static/", $name))),+).as_bytes()
    };
}

const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const ASSETS: [(&str, &str, &[u8]); 6] = [
    (
        "site.css",
        CSS,
        text_of!(
            "base.css",
            "parts.css",
            "browse.css",
            "directory.css",
            "agent.css",
            "calling.css",
            "forms.css"
        ),
    ),
    ("site.js", SCRIPT, text_of!("site.js")),
    ("console.js", SCRIPT, text_of!("console.js")),
    ("compare.js", SCRIPT, text_of!("compare.js")),
    ("icon.svg", "image/svg+xml", text_of!("icon.svg")),
    ("zilla-slab-600.woff2", "font/woff2", include_bytes!("../../../static/zilla-slab-600.woff2")),
];

/// Registers the static files.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(asset);
}

/// Returns a hash of all assets. Pages add it to an asset's address, which can then be cached for good.
pub fn version() -> &'static str {
    static HASH: LazyLock<String> =
        LazyLock::new(|| hash_of(ASSETS.map(|(_, _, bytes)| bytes).concat()));
    &HASH[..10]
}

#[get("/static/{name}")]
async fn asset(name: web::Path<String>) -> PageResult {
    let found = ASSETS.into_iter().find(|(known, ..)| *known == *name);
    let (_, media_type, bytes) = found.ok_or(Error::NotFound)?;
    Ok(HttpResponse::Ok()
        .content_type(media_type)
        .insert_header((header::CACHE_CONTROL, "public, max-age=31536000, immutable"))
        .insert_header((header::ETAG, format!("W/\"{}\"", version())))
        .body(bytes))
}
