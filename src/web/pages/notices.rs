//! The sentences with which publishers' and operators' forms report on a listing.

use super::form::Outcome;
use super::words::Tone;
use crate::model::{Listing, ListingState};

/// Says whether a listing can be found, and if not why.
pub fn state_sentence(listing: &Listing) -> String {
    let reason = listing.state_reason.as_deref().unwrap_or_default();
    match listing.state {
        ListingState::Listed if listing.waiting_digest.is_some() => {
            "It is listed, and a newer version waits for the operator’s approval.".to_owned()
        }
        ListingState::Listed => "It is listed.".to_owned(),
        ListingState::Pending => "It is not listed until the operator approves it.".to_owned(),
        ListingState::Retired => format!("It is retired, and so not listed. {reason}"),
        ListingState::Hidden => "It is hidden, and not listed until it is restored.".to_owned(),
        ListingState::Delisted => "It is delisted, and stays so until it is relisted.".to_owned(),
    }
}

/// Reports something that was meant to leave a listing listed, with the state that it really has.
pub fn with_state(what_happened: &str, listing: &Listing) -> Outcome {
    let tone = if listing.state == ListingState::Listed { Tone::Good } else { Tone::Warn };
    let outcome = Outcome::new(tone, format!("{what_happened} {}", state_sentence(listing)));
    match listing.state {
        ListingState::Listed => {
            outcome.with_link("View the listing", format!("/agents/{}", listing.id))
        }
        _ => outcome,
    }
}
