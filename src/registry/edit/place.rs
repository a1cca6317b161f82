//! Giving a listing another placement.

use super::ListingEdit;
use crate::model::{Action, Placement, Visibility};
use crate::registry::{Error, Result};
use crate::store::Store;

impl ListingEdit {
    /// Sets the placement, unless that would show the id of a hidden successor to more callers.
    pub async fn place(&mut self, placement: Placement, store: &Store) -> Result<()> {
        let (record, audience) = (&mut self.record, placement.audience());
        if let Some(id) = record.deprecation.as_ref().and_then(|it| it.successor.as_ref())
            && !record.placement.audience().includes(&audience)
            && let Ok(successor) = store.json_listing(&Visibility::Everything, id).await?
            && !successor.placement.audience().includes(&audience)
        {
            return Err(Error::Conflict(format!(
                "Its successor, {id}, is hidden from some who would see this listing. Change the \
                 deprecation or the successor's visibility first."
            )));
        }
        if record.placement != placement {
            self.set_placement(placement);
            self.action.get_or_insert(Action::Place);
        }
        Ok(())
    }

    /// Sets the placement, and with it the team whose fetch profiles the crawler uses. What
    /// was fetched for another team is dropped.
    pub fn set_placement(&mut self, placement: Placement) {
        self.crawl.memory.team.clone_from(&placement.team);
        self.record.extended_card.take_if(|it| Some(&it.team) != placement.team.as_ref());
        self.record.placement = placement;
    }
}
