//! What an agent has served: its versions, and its card.

use actix_web::{get, web};
use askama::Template;
use serde_json::Value;

use super::frame::*;
use super::shell_for;
use crate::model::Version;
use crate::web::pages::visit::show;

#[derive(Template)]
#[template(path = "agent/history.html")]
struct History {
    shell: Shell,
    listing: Listing,
    versions: Vec<Version>,
}

#[get("/agents/{id}/history")]
pub async fn history(visit: Visit, id: web::Path<String>) -> Page {
    let listing = visit.registry.listing(&visit.caller, &id).await?;
    let versions = visit.registry.versions(&visit.caller, &id).await?;
    Ok(show(&History { shell: shell_for(&visit, &listing, "History"), listing, versions }))
}

#[derive(Template)]
#[template(path = "agent/card.html")]
struct RawCard {
    shell: Shell,
    listing: Listing,
    text: String,
}

#[get("/agents/{id}/card")]
pub async fn raw_card(visit: Visit, id: web::Path<String>) -> Page {
    let listing = visit.registry.listing(&visit.caller, &id).await?;
    let bytes = visit.registry.card_bytes(&visit.caller, &id).await?;
    let served = String::from_utf8_lossy(&bytes);
    let served = served.trim_start_matches('\u{feff}').trim();
    // A card that has a layout keeps it.
    let on_one_line = Some(served).filter(|served| !served.contains('\n'));
    let parsed = on_one_line.and_then(|served| serde_json::from_str::<Value>(served).ok());
    let text = parsed.map_or_else(|| served.to_owned(), |card| format!("{card:#}"));
    Ok(show(&RawCard { shell: shell_for(&visit, &listing, "Card"), listing, text }))
}
