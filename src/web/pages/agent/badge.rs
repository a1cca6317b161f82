//! A status badge for a publisher's README. It holds none of the card's text.

use actix_web::http::header;
use actix_web::{HttpResponse, get, web};
use askama::Template;

use crate::model::{Listing, ListingState, SignatureStatus};
use crate::registry::Listings;
use crate::web::pages::PageResult;
use crate::web::pages::context::{PageContext, rendered};
use crate::web::pages::words::{Marked, Tone};

#[derive(Template)]
#[template(path = "agent/badge.svg")]
struct Badge {
    text: String,
    colour: &'static str,
    text_width: usize,
}

impl Badge {
    fn of(listing: &Listing) -> Self {
        let (health, signature) = (listing.health.status.mark(), &listing.verdict.signature);
        let (tone, text) = match listing.state {
            ListingState::Listed if signature.status == SignatureStatus::Invalid => {
                (Tone::Bad, signature.mark().label.to_owned())
            }
            ListingState::Listed if signature.verified => {
                (health.tone, format!("{} · signed by {}", health.label, listing.host))
            }
            ListingState::Listed => (health.tone, health.label.to_owned()),
            state => (Tone::Idle, state.to_string()),
        };
        let colour = match tone {
            Tone::Good => "#17784a",
            Tone::Bad => "#b3261e",
            _ => "#5d6b66",
        };
        Self { text_width: text.chars().count() * 6 + 2, text: text.to_lowercase(), colour }
    }
}

/// Draws a listing's badge.
#[get("/agents/{id}/badge.svg")]
pub async fn badge(
    context: PageContext,
    listings: web::Data<Listings>,
    id: web::Path<String>,
) -> PageResult {
    let listing = match listings.badge_state(&context.principal, &id).await? {
        ListingState::Listed => listings.get(&context.principal, &id).await?,
        state => Listing { state, ..Listing::default() },
    };
    // A shared cache must not keep what only a credential may see.
    let cache = if context.principal.scope().is_some() { "private" } else { "public" };
    Ok(HttpResponse::Ok()
        .content_type("image/svg+xml")
        .insert_header((header::CACHE_CONTROL, format!("{cache}, max-age=300")))
        .body(rendered(&Badge::of(&listing))))
}
