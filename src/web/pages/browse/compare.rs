//! Agents side by side.

use actix_web::{get, web};
use askama::Template;

use crate::model::{Listing, ListingState, Uptime};
use crate::registry::{Error, Listings};
use crate::web::pages::agent::{capabilities, percentage};
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::facts::{self, Fact};
use crate::web::pages::tile::Sigil;
use crate::web::pages::{PageResult, words};

const MOST_COMPARED: usize = 4;

#[derive(Template)]
#[template(path = "browse/compare.html")]
struct Comparison {
    shell: Shell,
    columns: Vec<Column>,
    /// More were chosen than are shown.
    is_cut: bool,
}

struct Column {
    listing: Listing,
    facts: [Fact; 5],
    uptime: Uptime,
}

impl Comparison {
    fn facts_on(&self, subject: &str) -> impl Iterator<Item = &Fact> {
        let all = self.columns.iter().flat_map(|column| &column.facts);
        all.filter(move |fact| fact.subject == subject)
    }

    fn without(&self, id: &str) -> String {
        let ids = self.columns.iter().map(|column| &column.listing.id);
        let others: Vec<_> =
            ids.filter(|other| *other != id).map(|id| format!("id={id}")).collect();
        format!("/compare?{}", others.join("&"))
    }
}

/// Shows the chosen agents side by side.
#[get("/compare")]
pub async fn compare(context: PageContext, listings: web::Data<Listings>) -> PageResult {
    let PageContext { principal, .. } = &context;
    let shell = context.shell("Compare agents");
    let mut ids = context.parameters().filter(|(name, _)| name == "id").map(|(_, id)| id);
    let mut columns = Vec::new();
    for id in ids.by_ref().take(MOST_COMPARED) {
        let listing = match listings.get(principal, &id).await {
            // A saved comparison outlives one of its agents.
            Err(Error::NotFound | Error::Gone(_)) => continue,
            listing => listing?,
        };
        let uptime = listings.uptime(principal, &id).await?;
        columns.push(Column { facts: facts::of(&listing, shell.now), listing, uptime });
    }
    Ok(show(&Comparison { shell, columns, is_cut: ids.next().is_some() }))
}
