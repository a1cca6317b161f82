//! What an owner, or the operator, can do to a listing.

use crate::model::{
    Listing, ListingRecord, ListingState, Owner, Principal, Reach, Scope, StoredListing, origin_of,
    site_of,
};
use crate::registry::address::Address;
use crate::registry::draft::{ListingEdit, Served};
use crate::registry::{Error, Registry, Result};
use crate::verify;

const MAX_OWNED_SHOWN: i64 = 1000;

impl Registry {
    /// The listings that a token manages, delisted and pending ones included.
    pub async fn owned_listings(&self, principal: &Principal, token: &str) -> Result<Vec<Listing>> {
        let origin = self.checked_owner(principal, token).await?.origin;
        let mut listings = self
            .store
            .listings_of_origin(site_of(&origin), &origin_of(&origin), MAX_OWNED_SHOWN)
            .await?;
        listings.retain(|listing| listing.state != ListingState::Hidden);
        Ok(listings)
    }

    /// Fetches the card now, and has the endpoint probed.
    pub async fn refresh(
        &self,
        principal: &Principal,
        token: Option<&str>,
        id: &str,
    ) -> Result<Listing> {
        self.authorise(principal, token, id).await?;
        self.edit(id, |draft| async {
            let mut draft = self.refetch(draft).await?;
            self.schedule_probe_now(&mut draft.watch);
            Ok(draft)
        })
        .await?;
        self.stored_listing(id).await
    }

    /// Pins the public keys of a JWK Set, or with none removes the pins.
    pub async fn pin_keys(
        &self,
        principal: &Principal,
        token: Option<&str>,
        id: &str,
        jwks: Option<&str>,
    ) -> Result<Listing> {
        let actor = self.authorise(principal, token, id).await?;
        let jwks = jwks.map(verify::validate_pinned_jwks).transpose();
        let jwks = jwks.map_err(|error| Error::Invalid(error.to_string()))?;
        self.set_pins(id, jwks.as_deref()).await?;
        self.audited(&actor, if jwks.is_some() { "pin-keys" } else { "unpin-keys" }, id).await
    }

    /// It stays delisted, whoever submits it, until `relist`.
    pub async fn delist(
        &self,
        principal: &Principal,
        token: Option<&str>,
        id: &str,
    ) -> Result<Listing> {
        let actor = self.authorise(principal, token, id).await?;
        self.edit(id, |mut draft| async {
            refuse_hidden(&draft.record)?;
            draft.set_state(ListingState::Delisted, Some("Its owner has delisted it."));
            Ok(draft)
        })
        .await?;
        self.search.wait_until_unsearchable().await;
        self.audited(&actor, "delist", id).await
    }

    pub async fn relist(
        &self,
        principal: &Principal,
        token: Option<&str>,
        id: &str,
    ) -> Result<Listing> {
        let actor = self.authorise(principal, token, id).await?;
        self.edit(id, |draft| async {
            refuse_hidden(&draft.record)?;
            self.bring_back(draft, ListingState::Delisted).await
        })
        .await?;
        self.audited(&actor, "relist", id).await
    }

    /// Gives the listing another card URL and keeps its id. `new_token` proves the new origin, and
    /// is needed only if that differs. The old host need not answer.
    pub async fn move_listing(
        &self,
        principal: &Principal,
        token: Option<&str>,
        id: &str,
        typed: &str,
        new_token: Option<&str>,
    ) -> Result<Listing> {
        let actor = self.authorise(principal, token, id).await?;
        let address = Address::parse(typed).map_err(Error::Unlistable)?;
        let new_owner = match new_token.or(token) {
            Some(token) => Some(self.checked_owner(principal, token).await?),
            None => None,
        };
        let reach = Reach::following(
            principal.has(Scope::Publish) || new_owner.as_ref().is_some_and(|owner| owner.internal),
        );
        let _errand = self.begin_errand(principal, Some(&address.url))?;
        let old = self.draft(id).await?.record;
        let (page, served) = self
            .inspector
            .inspect(&address, reach, old.pinned_keys.as_deref())
            .await
            .into_served()?;
        if !principal.has(Scope::Admin)
            && new_owner.is_none_or(|owner| owner.origin.origin() != page.url.origin())
        {
            return Err(Error::Forbidden(format!(
                "The card is served from {}. Claim that origin, and send its token as well.",
                origin_of(&page.url)
            )));
        }
        self.refuse_blocked(&page.url).await?;
        let (has_made_room, site) = (self.clear_the_way(id, &served).await?, site_of(&page.url));
        if !has_made_room && site != site_of(&old.card_url) && !principal.has(Scope::Admin) {
            self.refuse_over_quota(site).await?;
        }
        self.edit(id, |mut draft| async {
            draft.take_card(served.clone(), &self.settings);
            draft.watch.memory.discovered = false;
            self.note_fetched(&mut draft.watch, &page);
            self.schedule_probe_now(&mut draft.watch);
            Ok(draft)
        })
        .await?;
        self.audited(&actor, "move", id).await
    }

    /// Anyone may have submitted the new URL already; that listing gives way to its owner's.
    /// True if there was one.
    async fn clear_the_way(&self, id: &str, served: &Served) -> Result<bool> {
        let is_owned =
            |other: &StoredListing| other.record.card_url.origin() == served.url.origin();
        let Some(other) = self.twin(served, Some(id)).await?.filter(is_owned) else {
            return Ok(false);
        };
        refuse_hidden(&other.record)?;
        self.store.remove(&other.record.id, self.clock.now()).await?;
        Ok(true)
    }

    /// Ends the given withdrawal, and has the card fetched and the endpoint probed at once.
    pub(in crate::registry) async fn bring_back(
        &self,
        mut draft: ListingEdit,
        from: ListingState,
    ) -> Result<ListingEdit> {
        if draft.record.state == from {
            self.refuse_blocked(&draft.record.card_url).await?;
            draft.release(&self.settings);
            draft.watch.forget_health(None);
            (draft.watch.due_at, draft.watch.memory.probe_pending) =
                (Some(self.clock.now()), false);
        }
        Ok(draft)
    }

    pub(super) async fn set_pins(&self, id: &str, jwks: Option<&str>) -> Result<()> {
        self.edit(id, |mut draft| {
            draft.record.pinned_keys = jwks.map(str::to_owned);
            self.rejudge(draft)
        })
        .await
    }

    /// The name of whoever may manage the listing: the operator, or its origin's owner.
    async fn authorise(
        &self,
        principal: &Principal,
        token: Option<&str>,
        id: &str,
    ) -> Result<String> {
        if principal.has(Scope::Admin) {
            return Ok(principal.name());
        }
        let needed = || {
            Error::Unauthenticated("This takes the owner token of the listing's origin.".to_owned())
        };
        let owner = self.checked_owner(principal, token.ok_or_else(needed)?).await?;
        let record = self.draft(id).await?.record;
        match record.state {
            ListingState::Hidden => Err(Error::NotFound),
            _ if record.card_url.origin() == owner.origin.origin() => Ok(owner.name()),
            ListingState::Pending => Err(Error::NotFound),
            _ => Err(Error::Forbidden(format!(
                "This token is for {}, not for this listing's origin.",
                origin_of(&owner.origin)
            ))),
        }
    }

    async fn checked_owner(&self, principal: &Principal, token: &str) -> Result<Owner> {
        self.settings.permissions().require_publisher(principal)?;
        let _errand = self.begin_errand(principal, None)?;
        self.owner(token).await
    }
}

fn refuse_hidden(record: &ListingRecord) -> Result<()> {
    match record.state {
        ListingState::Hidden => {
            Err(Error::Conflict("The operator has hidden this listing.".to_owned()))
        }
        _ => Ok(()),
    }
}
