//! Giving candidates their cards, which the index does not hold.

use crate::a2a::current_card;
use crate::model::search::Candidate;
use crate::model::{ListingState, Visibility};
use crate::registry::Result;
use crate::store::Store;

/// Once an answer's cards pass this size, each of its lists gets no candidate but its first.
const MAX_BYTES: usize = 1 << 20;

/// Reads the cards for one answer.
pub(super) struct CandidateCards<'a> {
    store: &'a Store,
    visibility: &'a Visibility,
    bytes: usize,
}

impl<'a> CandidateCards<'a> {
    /// Starts an answer for a caller who may see this much.
    pub fn new(store: &'a Store, visibility: &'a Visibility) -> Self {
        Self { store, visibility, bytes: 0 }
    }

    /// Gives each candidate its card. It drops those past the size limit, and any whose listing has
    /// left since the index read it.
    pub async fn attach(&mut self, candidates: &mut Vec<Candidate>) -> Result<()> {
        for mut candidate in std::mem::take(candidates) {
            if self.is_full() && !candidates.is_empty() {
                break;
            }
            let listing = self.store.listing(self.visibility, &candidate.agent_id).await?.ok();
            let Some(listing) = listing.filter(|it| it.state == ListingState::Listed) else {
                continue;
            };
            let extended = self.store.extended_card(self.visibility, &listing).await?;
            // Text that is withheld counts too, as it costs the most.
            let size = serde_json::to_vec(&(&listing.card, &extended));
            self.bytes += size.map_err(anyhow::Error::from)?.len();
            if self.is_full() && !candidates.is_empty() {
                break;
            }
            let listing = listing.for_programs().extended_by(extended);
            let mut card = current_card(listing.health.usable_card(&listing.card));
            // An SDK calls the first interface that it can speak.
            card.supported_interfaces.sort_by_key(|interface| *interface != candidate.interface);
            (candidate.digest, candidate.card) = (listing.digest, Some(card));
            candidates.push(candidate);
        }
        Ok(())
    }

    fn is_full(&self) -> bool {
        self.bytes > MAX_BYTES
    }
}
