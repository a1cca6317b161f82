//! What a team, an owner or the operator can do to a listing where it is.

use std::collections::BTreeSet;
use std::sync::Arc;

use url::Url;

use super::Claims;
use super::managers::{
    managing_team, refuse_hidden, require_manager, require_manager_of, require_owner,
};
use crate::model::{
    Action, Actor, Clock, Listing, ListingPage, ListingState, Placement, PlacementRequest,
    Principal, Rights, Scope, SeenBy, Team, Visibility, origin_of, site_of,
};
use crate::registry::crawl::{Refresher, schedule_probe_now};
use crate::registry::edit::{Editor, ListingEdit};
use crate::registry::input::cursor_position;
use crate::registry::placing::{changed_placement, refuse_service_label};
use crate::registry::search::Search;
use crate::registry::{Error, Result, Settings, require_scope};
use crate::store::Store;

/// Shows, places, refreshes, delists and relists listings for whoever manages them.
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
        let visibility = Visibility::of_owner(principal);
        let read = async {
            Ok(self.store.listings_of_origin(&visibility, site_of(url), &origin, offset).await?)
        };
        self.claims.run_for_manager(principal, None, read).await
    }

    /// Returns a listing, in any state, to a team that manages it or to the operator.
    pub async fn managed_listing(&self, principal: &Principal, id: &str) -> Result<Listing> {
        require_scope(principal, Scope::Read)?;
        let listing = self.store.listing(&Visibility::of(principal), id).await??;
        let card_url = Url::parse(&listing.card_url).map_err(anyhow::Error::from)?;
        require_manager_of(principal, listing.state, &listing.placement, &card_url)?;
        Ok(listing)
    }

    /// Returns the caller's teams. The operator gets every team that has a listing too.
    pub async fn teams(&self, principal: &Principal) -> Result<BTreeSet<Team>> {
        require_scope(principal, Scope::Read)?;
        let others =
            if principal.has(Scope::Admin) { self.store.teams().await? } else { Vec::new() };
        Ok(principal.teams(Scope::Read).cloned().chain(others).collect())
    }

    /// Returns what the caller's credential may do and see.
    pub fn rights(&self, principal: &Principal) -> Result<Rights> {
        require_scope(principal, Scope::Read)?;
        let rights = principal.rights().filter(|_| !principal.has(Scope::Admin)).cloned();
        let (teams, labels) = Default::default();
        Ok(rights.unwrap_or(Rights { scope: Scope::Admin, teams, labels }))
    }

    /// Returns a page of the listings of one of the caller's teams, delisted and pending included.
    pub async fn team_listings(
        &self,
        principal: &Principal,
        team: &Team,
        cursor: Option<&str>,
    ) -> Result<ListingPage> {
        require_scope(principal, Scope::Read)?;
        if !principal.has(Scope::Admin) && principal.teams(Scope::Read).all(|own| own != team) {
            return Err(Error::Forbidden(format!("You are not in the team {team}.")));
        }
        let offset = cursor_position(cursor)?.unwrap_or(0);
        Ok(self.store.listings_of_team(&Visibility::of(principal), team, offset).await?)
    }

    /// Changes a listing's team, visibility or labels. Whoever may no longer see it finds it in no
    /// later search on this node.
    pub async fn place(
        &self,
        principal: &Principal,
        id: &str,
        request: &PlacementRequest,
    ) -> Result<Listing> {
        let place = |mut edit: ListingEdit| async {
            refuse_service_label(principal, request, &edit.record.placement)?;
            edit.place(changed_placement(principal, &edit.record, request)?, &self.store).await?;
            Ok(edit)
        };
        let listing = self.change(principal, id, None, place).await?;
        self.search.wait_until_unsearchable().await;
        Ok(listing)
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

    /// Takes a listing out of search. It stays delisted until `relist`, or its team submits it again.
    pub async fn delist(&self, principal: &Principal, id: &str) -> Result<Listing> {
        let delist = |mut edit: ListingEdit| async {
            refuse_hidden(&edit.record)?;
            let by_team = managing_team(principal, &edit.record.placement).is_some();
            let is_for_everyone = edit.record.placement.visibility == SeenBy::Everyone;
            if !by_team && !principal.has(Scope::Admin) && is_for_everyone {
                // The origin is the authority, so the team must not be able to undo its owner's word.
                edit.set_placement(Placement { team: None, ..edit.record.placement.clone() });
            }
            let reason = match (principal.has(Scope::Admin), by_team) {
                (true, _) => "The operator has delisted it.",
                (false, true) => "Its team has removed it.",
                (false, false) => "Its owner has delisted it.",
            };
            edit.set_state(ListingState::Delisted, Some(reason));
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
