//! Reading one listing, and the change feed.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use serde::Serialize;
use serde_json::{Value, json};
use url::Url;
use utoipa::ToSchema;

use super::input::{cursor_position, feed_position};
use super::{Error, Result, Settings};
use crate::a2a::{Generation, card_for};
use crate::model::format::Document;
use crate::model::{
    AgentCard, Change, Clock, JsonListing, Listing, ListingPage, ListingState, Principal,
    SignatureStatus, Unseen, Uptime, Version, VersionPage, Visibility, origin_of,
};
use crate::store::Store;
use crate::verify::Profile;

const MAX_CHANGES: usize = 1000;

/// One page of the change feed.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChangePage {
    pub changes: Vec<Change>,
    /// Where to go on from, also when the page is empty.
    pub next_cursor: String,
}

/// A listing with all that its page shows about it.
pub struct ListingDetails {
    pub listing: Listing,
    pub uptime: Uptime,
    pub versions: Vec<Version>,
    pub duplicates: Vec<Listing>,
    /// Someone has proved control of the origin that serves it.
    pub is_claimed: bool,
}

/// Reads listings and their history. It changes nothing.
pub struct Listings {
    pub(super) store: Store,
    pub(super) clock: Clock,
    pub(super) settings: Arc<Settings>,
}

impl Listings {
    /// Returns a listed agent, or what remains of a retired one. The operator sees every state.
    pub async fn get(&self, principal: &Principal, id: &str) -> Result<Listing> {
        let visibility = self.visibility(principal)?;
        let listing = self.store.listing(&visibility, id).await??;
        let extended = self.store.extended_card(&visibility, &listing).await?;
        Ok(self.mark_overdue(listing.extended_by(extended)))
    }

    /// Returns the state of what `get` would, without reading its card.
    pub async fn state(&self, principal: &Principal, id: &str) -> Result<ListingState> {
        Ok(self.store.state(&self.visibility(principal)?, id).await??)
    }

    /// Returns a listing's state for its badge, which a README shows while it is delisted or pending too.
    pub async fn badge_state(&self, principal: &Principal, id: &str) -> Result<ListingState> {
        match self.store.state(&self.visibility(principal)?, id).await? {
            Err(Unseen::Delisted) => Ok(ListingState::Delisted),
            Err(Unseen::Pending) => Ok(ListingState::Pending),
            state => Ok(state?),
        }
    }

    /// Returns a listing as `get` does, with the card as unparsed JSON.
    pub async fn get_json(&self, principal: &Principal, id: &str) -> Result<JsonListing> {
        let visibility = self.visibility(principal)?;
        let mut listing = self.store.json_listing(&visibility, id).await??;
        if let Some(extended) = self.store.extended_card(&visibility, &listing).await? {
            let mut card: AgentCard =
                serde_json::from_str(listing.card.get()).map_err(anyhow::Error::from)?;
            card.skills.extend_from_slice(&extended.skills);
            listing.card = serde_json::value::to_raw_value(&card).map_err(anyhow::Error::from)?;
            listing.extended_card = Some(extended);
        }
        Ok(self.mark_overdue(listing))
    }

    /// Returns a listing with its uptime, versions and duplicates.
    pub async fn details(&self, principal: &Principal, id: &str) -> Result<ListingDetails> {
        let (listing, visibility) = (self.get(principal, id).await?, self.visibility(principal)?);
        let card_url = Url::parse(&listing.card_url).map_err(anyhow::Error::from)?;
        Ok(ListingDetails {
            uptime: self.uptime(principal, id).await?,
            versions: self.versions(principal, id, None).await?.versions,
            duplicates: self.store.duplicates(&visibility, id, 0).await?.listings,
            is_claimed: self.store.is_claimed(&origin_of(&card_url)).await?,
            listing,
        })
    }

    /// Returns the exact bytes last served or, given a digest, those of that version.
    pub async fn card_bytes(
        &self,
        principal: &Principal,
        id: &str,
        digest: Option<&str>,
    ) -> Result<Bytes> {
        let digest = digest.map(|typed| typed.replace(char::is_control, ""));
        Ok(self.store.card_body(&self.visibility(principal)?, id, digest.as_deref()).await??)
    }

    /// Returns the normalised card, with the interfaces that work.
    /// It keeps the publisher's signatures if an SDK would check them
    /// against the same bytes as at the origin.
    pub async fn card_for_sdk(
        &self,
        principal: &Principal,
        id: &str,
        client: Generation,
    ) -> Result<Value> {
        let listing = self.get(principal, id).await?.for_programs();
        let mut card = card_for(&listing.health.usable_card(&listing.card), client);
        if listing.verdict.signature.status != SignatureStatus::Unsigned {
            let served = self.card_bytes(principal, id, None).await?;
            if let Some(signatures) = signatures_that_carry_over(&served, &card.to_string()) {
                card["signatures"] = signatures;
            }
        }
        Ok(card)
    }

    /// Returns a page of versions, the newest first.
    pub async fn versions(
        &self,
        principal: &Principal,
        id: &str,
        cursor: Option<&str>,
    ) -> Result<VersionPage> {
        let before = cursor_position(cursor)?.unwrap_or(i64::MAX);
        Ok(self.store.versions(&self.visibility(principal)?, id, before).await??)
    }

    /// Returns the share of probes answered, and their latency.
    pub async fn uptime(&self, principal: &Principal, id: &str) -> Result<Uptime> {
        Ok(self
            .store
            .uptime_log(&self.visibility(principal)?, id)
            .await??
            .summary(self.clock.now()))
    }

    /// Returns a page of the other listings with the same endpoint, text or name, originals first.
    pub async fn duplicates(
        &self,
        principal: &Principal,
        id: &str,
        cursor: Option<&str>,
    ) -> Result<ListingPage> {
        let (visibility, offset) = (self.visibility(principal)?, cursor_position(cursor)?);
        self.store.state(&visibility, id).await??;
        Ok(self.store.duplicates(&visibility, id, offset.unwrap_or(0)).await?)
    }

    /// Returns a page of the change feed, the oldest first. From no cursor it covers every agent.
    pub async fn changes(
        &self,
        principal: &Principal,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<ChangePage> {
        let visibility = self.visibility(principal)?;
        if !(1..=MAX_CHANGES).contains(&limit) {
            return Err(Error::Invalid(format!("`limit` must be from 1 to {MAX_CHANGES}.")));
        }
        let after = feed_position(self.store.catalog_id(), cursor)?;
        let (changes, last) = self.store.changes_after(&visibility, after, limit).await?;
        Ok(ChangePage { changes, next_cursor: format!("{}-{last}", self.store.catalog_id()) })
    }

    fn visibility(&self, principal: &Principal) -> Result<Visibility> {
        self.settings.permissions().visibility(principal)
    }

    /// Says so if the listing's refresh is late, since its verdicts are then older than promised.
    fn mark_overdue<Card>(&self, mut listing: Listing<Card>) -> Listing<Card> {
        let grace = (self.settings.refresh_interval / 2)
            .clamp(Duration::from_millis(1500), Duration::from_secs(60));
        listing.overdue_since = listing.due_at.filter(|&due_at| due_at + grace < self.clock.now());
        if listing.overdue_since.is_some() {
            let problem =
                "Its refresh is overdue: its host has asked for a pause, or the crawl is behind.";
            listing.fetch_problem.get_or_insert_with(|| problem.to_owned());
        }
        listing
    }
}

fn signatures_that_carry_over(served: &[u8], rewritten: &str) -> Option<Value> {
    let served = Document::parse(served).ok()?.root;
    let rewritten = Document::parse(rewritten.as_bytes()).ok()?.root;
    let signs_alike = |profile: &Profile| profile.payload(&served) == profile.payload(&rewritten);
    let signatures = served.get("signatures")?;
    [Profile::Sdk1, Profile::Sdk03].iter().any(signs_alike).then(|| json!(signatures))
}
