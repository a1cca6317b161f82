//! Reading one listing, and the change feed.

use bytes::Bytes;
use serde::Serialize;
use url::Url;
use utoipa::ToSchema;

use super::draft::plausible_id;
use super::{Error, Registry, Result};
use crate::model::{
    Change, JsonListing, Listing, ListingState, Principal, Scope, Uptime, Version, origin_of,
};

const MAX_CHANGES: usize = 1000;
const MAX_DUPLICATES: i64 = 10;

#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangePage {
    pub changes: Vec<Change>,
    /// Where to go on from, also when the page is empty.
    pub next_cursor: String,
}

/// A listing with all that is on record about it.
pub struct Dossier {
    pub listing: Listing,
    pub uptime: Uptime,
    pub versions: Vec<Version>,
    pub duplicates: Vec<Listing>,
    pub is_claimed: bool,
}

impl Registry {
    /// A listed agent, or the tombstone of a retired one. The operator sees every state.
    pub async fn listing(&self, principal: &Principal, id: &str) -> Result<Listing> {
        self.settings.permissions().require_reader(principal)?;
        let listing = self.stored_listing(id).await?;
        check_visible(principal, listing.state)?;
        Ok(listing)
    }

    pub async fn json_listing(&self, principal: &Principal, id: &str) -> Result<JsonListing> {
        self.settings.permissions().require_reader(principal)?;
        let listing = self.store.json_listing(plausible_id(id)?).await?.ok_or(Error::NotFound)?;
        check_visible(principal, listing.state)?;
        Ok(listing)
    }

    pub async fn dossier(&self, principal: &Principal, id: &str) -> Result<Dossier> {
        let listing = self.listing(principal, id).await?;
        Ok(Dossier {
            uptime: self.store.uptime_log(id).await?.summary(self.clock.now()),
            versions: self.store.versions(id).await?,
            duplicates: self.store.listings_sharing_endpoint(id, MAX_DUPLICATES).await?,
            is_claimed: self.is_claimed(&listing).await?,
            listing,
        })
    }

    /// The exact bytes last served.
    pub async fn card_bytes(&self, principal: &Principal, id: &str) -> Result<Bytes> {
        self.settings.permissions().require_reader(principal)?;
        let (state, body) =
            self.store.card_body(plausible_id(id)?).await?.ok_or(Error::NotFound)?;
        check_visible(principal, state)?;
        Ok(body)
    }

    /// Newest first.
    pub async fn versions(&self, principal: &Principal, id: &str) -> Result<Vec<Version>> {
        self.require_visible(principal, id).await?;
        Ok(self.store.versions(id).await?)
    }

    pub async fn uptime(&self, principal: &Principal, id: &str) -> Result<Uptime> {
        self.require_visible(principal, id).await?;
        Ok(self.store.uptime_log(id).await?.summary(self.clock.now()))
    }

    /// Other listings with the same endpoint, those served from the endpoint's own site first.
    pub async fn duplicates(&self, principal: &Principal, id: &str) -> Result<Vec<Listing>> {
        self.require_visible(principal, id).await?;
        Ok(self.store.listings_sharing_endpoint(id, MAX_DUPLICATES).await?)
    }

    /// Whether someone has proved control of the origin that serves the listing.
    pub async fn is_claimed(&self, listing: &Listing) -> Result<bool> {
        let card_url = Url::parse(&listing.card_url).map_err(anyhow::Error::from)?;
        Ok(self.store.is_claimed(&origin_of(&card_url)).await?)
    }

    /// Oldest first. From no cursor it covers every listed agent.
    pub async fn changes(
        &self,
        principal: &Principal,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<ChangePage> {
        self.settings.permissions().require_reader(principal)?;
        if !(1..=MAX_CHANGES).contains(&limit) {
            return Err(Error::Invalid(format!("`limit` must be from 1 to {MAX_CHANGES}.")));
        }
        let after = cursor
            .filter(|cursor| !cursor.is_empty())
            .map_or(Ok(0), |cursor| self.sequence_in(cursor))?;
        let changes = self.store.changes_after(after, limit).await?;
        let last = changes.last().map_or(after, |change| change.sequence);
        Ok(ChangePage { changes, next_cursor: format!("{}-{last}", self.store.catalog_id()) })
    }

    fn sequence_in(&self, cursor: &str) -> Result<i64> {
        let parts = cursor
            .split_once('-')
            .and_then(|(catalog, number)| Some((catalog, number.parse().ok()?)));
        match parts {
            Some((catalog, sequence)) if catalog == self.store.catalog_id() => Ok(sequence),
            Some(_) => Err(Error::Gone(
                "This cursor is from another catalog, or from before a restore. Start again with none.".to_owned(),
            )),
            None => Err(Error::Invalid("`cursor` must be a `nextCursor` from this feed.".to_owned())),
        }
    }

    pub(super) async fn stored_listing(&self, id: &str) -> Result<Listing> {
        self.store.listing(plausible_id(id)?).await?.ok_or(Error::NotFound)
    }

    pub(super) async fn require_visible(&self, principal: &Principal, id: &str) -> Result<()> {
        self.settings.permissions().require_reader(principal)?;
        check_visible(principal, self.store.state(plausible_id(id)?).await?.ok_or(Error::NotFound)?)
    }
}

fn check_visible(principal: &Principal, state: ListingState) -> Result<()> {
    match state {
        ListingState::Listed | ListingState::Retired => Ok(()),
        _ if principal.has(Scope::Admin) => Ok(()),
        ListingState::Delisted => Err(Error::Gone("Its owner has delisted this agent.".to_owned())),
        ListingState::Hidden | ListingState::Pending => Err(Error::NotFound),
    }
}
