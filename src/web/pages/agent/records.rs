//! What an agent has served: its versions, and its card.

use std::io::Cursor;

use actix_web::{get, web};
use askama::Template;

use super::frame::*;
use crate::model::format::Document;
use crate::model::{Version, VersionPage, without_bom};
use crate::registry::Listings;
use crate::web::pages::context::show;

#[derive(Template)]
#[template(path = "agent/history.html")]
struct History {
    shell: Shell,
    listing: Listing,
    versions: Vec<Version>,
    next_cursor: Option<String>,
}

/// Shows a page of versions.
#[get("/agents/{id}/history")]
pub async fn history(
    context: PageContext,
    listings: web::Data<Listings>,
    id: web::Path<String>,
) -> PageResult {
    let listing = listings.get(&context.principal, &id).await?;
    let cursor = context.parameter("cursor");
    let VersionPage { versions, next_cursor } =
        listings.versions(&context.principal, &id, Some(&cursor)).await?;
    Ok(show(&History {
        shell: shell_for(&context, &listing, "History"),
        listing,
        versions,
        next_cursor,
    }))
}

#[derive(Template)]
#[template(path = "agent/card.html")]
struct RawCard {
    shell: Shell,
    listing: Listing,
    text: String,
}

/// Shows the card as it was served.
#[get("/agents/{id}/card")]
pub async fn raw_card(
    context: PageContext,
    listings: web::Data<Listings>,
    id: web::Path<String>,
) -> PageResult {
    let listing = listings.get(&context.principal, &id).await?;
    let bytes = listings.card_bytes(&context.principal, &id, None).await?;
    let served = String::from_utf8_lossy(without_bom(&bytes));
    let served = served.trim();
    let text = indented(served).unwrap_or_else(|| served.to_owned());
    Ok(show(&RawCard { shell: shell_for(&context, &listing, "Card"), listing, text }))
}

/// A layout for a card served on one line, unless deep nesting would make it mostly spaces.
fn indented(served: &str) -> Option<String> {
    let on_one_line = Some(served).filter(|served| !served.contains('\n'))?;
    let Document { root: card, flaw: None } = Document::parse(on_one_line.as_bytes()).ok()? else {
        return None;
    };
    let mut room = Cursor::new(vec![0; 4 * served.len()].into_boxed_slice());
    serde_json::to_writer_pretty(&mut room, &card).ok()?;
    Some(String::from_utf8_lossy(&room.get_ref()[..room.position() as usize]).into_owned())
}
