//! Changing a listing. Every change is read, edited in memory, and saved with its events only if
//! nobody else has changed the listing meanwhile.

mod approval;
mod editor;
mod events;
mod id;
mod listing_edit;
mod place;
mod profiles;
mod same_agent;
mod served;

pub(super) use editor::{Editor, SAVE_ATTEMPTS, contended};
pub(super) use events::health_event;
pub(super) use listing_edit::{ListingEdit, Quotas};
pub(super) use profiles::refuse_hidden_card;
pub(super) use same_agent::{find_same_agent, should_adopt};
pub(super) use served::ServedCard;
