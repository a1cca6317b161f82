//! One agent's pages: its overview, history, card, console, badge and report form.

mod badge;
mod calling;
mod charts;
mod console;
mod overview;
mod records;
mod report;
mod snippets;

use actix_web::web;
pub use calling::capabilities;
pub use charts::percentage;

use super::context::{PageContext, Shell};
use super::words;
use crate::model::{Listing, ListingState};

pub fn routes(config: &mut web::ServiceConfig) {
    config.service(overview::overview).service(records::history).service(records::raw_card);
    config.service(console::console_page).service(console::send).service(badge::badge);
    config.service(report::report_form).service(report::report);
}

/// The frame of one of a listing's pages. `page` is empty for the overview.
fn shell_for(context: &PageContext, listing: &Listing, page: &str) -> Shell {
    let name = words::name_and_host(&listing.name, &listing.host);
    let is_indexed = page.is_empty() && listing.state == ListingState::Listed;
    Shell {
        description: words::clipped(&listing.card.description, 200).into_owned(),
        canonical: is_indexed.then(|| context.url(&format!("/agents/{}", listing.id))),
        ..context.shell(if page.is_empty() { name } else { format!("{page}: {name}") })
    }
}

/// What every template that extends `agent/frame.html` needs in scope.
mod frame {
    pub use crate::model::{Listing, ListingState, SignatureStatus};
    pub use crate::web::pages::context::{PageContext, Shell};
    pub use crate::web::pages::tile::Sigil;
    pub use crate::web::pages::words::Marked;
    pub(super) use crate::web::pages::{PageResult, facts, words};
}
