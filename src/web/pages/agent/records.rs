//! What an agent has served: its versions, and its card.

use std::io::Cursor;

use actix_web::{get, web};
use askama::Template;

use super::frame::*;
use super::shell_for;
use crate::model::format::Document;
use crate::model::{Version, without_bom};
use crate::web::pages::context::show;

#[derive(Template)]
#[template(path = "agent/history.html")]
struct History {
    shell: Shell,
    listing: Listing,
    versions: Vec<Version>,
}

#[get("/agents/{id}/history")]
pub async fn history(context: PageContext, id: web::Path<String>) -> PageResult {
    let listing = context.registry.listing(&context.principal, &id).await?;
    let versions = context.registry.versions(&context.principal, &id).await?;
    Ok(show(&History { shell: shell_for(&context, &listing, "History"), listing, versions }))
}

#[derive(Template)]
#[template(path = "agent/card.html")]
struct RawCard {
    shell: Shell,
    listing: Listing,
    text: String,
}

#[get("/agents/{id}/card")]
pub async fn raw_card(context: PageContext, id: web::Path<String>) -> PageResult {
    let listing = context.registry.listing(&context.principal, &id).await?;
    let bytes = context.registry.card_bytes(&context.principal, &id).await?;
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
