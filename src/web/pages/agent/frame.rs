//! The frame around each of an agent's pages, and what its template needs in scope.

pub use crate::model::{Listing, ListingState, SignatureStatus};
pub use crate::web::pages::context::{PageContext, Shell};
pub use crate::web::pages::identicon::Identicon;
pub use crate::web::pages::words::Marked;
pub(super) use crate::web::pages::{PageResult, facts, words};

/// Returns the frame of one of a listing's pages. `page` is empty for the overview.
pub fn shell_for(context: &PageContext, listing: &Listing, page: &str) -> Shell {
    let name = words::name_and_host(&listing.name, &listing.host);
    let is_indexed = page.is_empty() && listing.state == ListingState::Listed;
    Shell {
        description: words::clipped(&listing.card.description, 200).into_owned(),
        canonical: is_indexed.then(|| context.url(&format!("/agents/{}", listing.id))),
        ..context.shell(if page.is_empty() { name } else { format!("{page}: {name}") })
    }
}
