//! Giving candidates their cards, which the index does not hold.

use crate::a2a::current_card;
use crate::model::search::Candidate;
use crate::model::{ListingState, Visibility};
use crate::registry::Result;
use crate::store::{CARD_ALLOWANCE, Store};

/// The room in one answer for cards of an ordinary size, and again for larger ones. With one room for
/// both, a large card could keep all its rivals out.
const ROOM: usize = 1 << 20;

/// Reads the cards for one answer.
pub(super) struct CandidateCards<'a> {
    store: &'a Store,
    visibility: &'a Visibility,
    /// What is left for ordinary cards, and for large ones.
    rooms: [usize; 2],
}

impl<'a> CandidateCards<'a> {
    /// Starts an answer for a caller who may see this much.
    pub fn new(store: &'a Store, visibility: &'a Visibility) -> Self {
        Self { store, visibility, rooms: [ROOM; 2] }
    }

    /// Gives each candidate its card. It drops any but the first whose card has no room, and any whose
    /// listing has left since the index read it.
    pub async fn attach(&mut self, candidates: &mut Vec<Candidate>) -> Result<()> {
        for mut candidate in std::mem::take(candidates) {
            let size = self.store.card_size(&candidate.agent_id).await?;
            let room = &mut self.rooms[usize::from(size > CARD_ALLOWANCE)];
            if size > *room && !candidates.is_empty() {
                continue;
            }
            *room = room.saturating_sub(size);
            let listing = self.store.listing(self.visibility, &candidate.agent_id).await?.ok();
            let Some(listing) = listing.filter(|it| it.state == ListingState::Listed) else {
                continue;
            };
            let extended = self.store.extended_card(self.visibility, &listing).await?;
            let listing = listing.for_programs().extended_by(extended);
            let mut card = current_card(listing.health.usable_card(&listing.card));
            // An SDK calls the first interface that it can speak.
            card.supported_interfaces.sort_by_key(|interface| *interface != candidate.interface);
            (candidate.digest, candidate.card) = (listing.digest, Some(card));
            candidates.push(candidate);
        }
        Ok(())
    }
}
