//! What an owner, or the operator, can do to a listing where it is.

use std::sync::Arc;

use super::Claims;
use super::claims::{refuse_hidden, require_manager, require_owner};
use crate::model::{
    Action, Actor, Clock, Listing, ListingPage, ListingState, Principal, Visibility, origin_of,
    site_of,
};
use crate::registry::crawl::{Refresher, schedule_probe_now};
use crate::registry::edit::{Editor, ListingEdit};
use crate::registry::input::cursor_position;
use crate::registry::search::Search;
use crate::registry::{Result, Settings};
use crate::store::Store;

/// Refreshes, delists and relists listings for whoever manages them.
pub struct Management {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) clock: Clock,
    pub(in crate::registry) settings: Arc<Settings>,
    pub(in crate::registry) claims: Arc<Claims>,
    pub(in crate::registry) editor: Arc<Editor>,
    pub(in crate::registry) refresher: Arc<Refresher>,
    pub(in crate::registry) search: Arc<Search>,
}

impl Management {
    /// Returns a page of the listings that an owner token manages, delisted and pending included.
    pub async fn owned_listings(
        &self,
        principal: &Principal,
        cursor: Option<&str>,
    ) -> Result<ListingPage> {
        let (url, offset) =
            (&require_owner(principal)?.origin, cursor_position(cursor)?.unwrap_or(0));
        let origin = origin_of(url);
        let visibility = Visibility::Owner(origin.clone());
        let read = async {
            Ok(self.store.listings_of_origin(&visibility, site_of(url), &origin, offset).await?)
        };
        self.claims.run_for_manager(principal, None, read).await
    }

    /// Fetches the card now, and has the endpoint probed.
    pub async fn refresh(&self, principal: &Principal, id: &str) -> Result<Listing> {
        let refetch = |edit| async {
            let mut edit = self.refresher.refetch(edit).await?;
            schedule_probe_now(&mut edit.crawl, &self.settings, self.clock.now());
            Ok(edit)
        };
        self.change(principal, id, None, refetch).await
    }

    /// Takes a listing out of search. It stays delisted, whoever submits it, until `relist`.
    pub async fn delist(&self, principal: &Principal, id: &str) -> Result<Listing> {
        let delist = |mut edit: ListingEdit| async {
            refuse_hidden(&edit.record)?;
            edit.set_state(ListingState::Delisted, Some("Its owner has delisted it."));
            Ok(edit)
        };
        let listing = self.change(principal, id, Some(Action::Delist), delist).await?;
        self.search.wait_until_unsearchable().await;
        Ok(listing)
    }

    /// Returns a delisted listing to the state that it would otherwise have.
    pub async fn relist(&self, principal: &Principal, id: &str) -> Result<Listing> {
        let relist = |mut edit: ListingEdit| async {
            refuse_hidden(&edit.record)?;
            edit.end_withdrawal(ListingState::Delisted, &self.settings, self.clock.now());
            Ok(edit)
        };
        self.change(principal, id, Some(Action::Relist), relist).await
    }

    /// Applies a change for whoever manages the listing, and returns it as it then stands.
    pub(super) async fn change<Changed>(
        &self,
        principal: &Principal,
        id: &str,
        action: Option<Action>,
        change: impl Fn(ListingEdit) -> Changed,
    ) -> Result<Listing>
    where
        Changed: Future<Output = Result<ListingEdit>>,
    {
        let authorised = |edit: ListingEdit| async {
            require_manager(principal, &edit.record)?;
            change(edit).await
        };
        let actor = Actor::of(principal);
        let changed = Box::pin(self.editor.apply(id, &actor, action, authorised));
        self.claims.run_for_manager(principal, None, changed).await?;
        self.editor.listing(id).await
    }
}
