//! Deprecating a listing, in favour of a successor or of none.

use std::sync::Arc;

use serde::Deserialize;
use utoipa::ToSchema;

use super::Management;
use super::pinning::pin_holder;
use crate::model::search::parse_time;
use crate::model::{
    Action, Clock, Deprecation, Listing, ListingRecord, ListingState, Principal, Scope, Time,
    Visibility, is_invisible, reads_as_instruction, site_of,
};
use crate::registry::edit::ListingEdit;
use crate::registry::input::typed_text;
use crate::registry::{Error, Result, Settings};
use crate::store::Store;

const MAX_MESSAGE_CHARACTERS: usize = 500;
/// How far a chain of successors is followed in search of a circle.
const LONGEST_CHAIN: usize = 16;

/// What a deprecation says. Every member is optional.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct DeprecationRequest {
    /// The id of the listed agent to call instead.
    pub successor: Option<String>,
    /// When the agent is expected to stop answering: a date, or a time in RFC 3339 form.
    #[schema(example = "2030-06-30")]
    pub sunset: Option<String>,
    #[schema(max_length = 500, example = "Version 2 takes the same requests.")]
    pub message: Option<String>,
}

/// Deprecates listings for whoever manages them.
pub struct Deprecations {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) clock: Clock,
    pub(in crate::registry) settings: Arc<Settings>,
    pub(in crate::registry) management: Arc<Management>,
}

impl Deprecations {
    /// Deprecates a listing, or replaces what its deprecation says. It stays listed.
    pub async fn deprecate(
        &self,
        principal: &Principal,
        id: &str,
        request: &DeprecationRequest,
    ) -> Result<Listing> {
        let deprecate = |mut edit: ListingEdit| async move {
            if filled(&request.successor).or(filled(&request.message)).is_some() {
                require_pin_holder(principal, &edit.record)?;
            }
            let earlier = edit.record.deprecation.as_ref();
            edit.record.deprecation = Some(Deprecation {
                since: earlier.map_or(self.clock.now(), |earlier| earlier.since),
                successor: self
                    .successor(principal, &edit.record, filled(&request.successor))
                    .await?,
                sunset: filled(&request.sunset).map(sunset).transpose()?,
                message: filled(&request.message)
                    .map(|it| self.message(principal, it))
                    .transpose()?,
            });
            Ok(edit)
        };
        self.management.change(principal, id, Some(Action::Deprecate), deprecate).await
    }

    /// Takes a listing's deprecation back.
    pub async fn undo(&self, principal: &Principal, id: &str) -> Result<Listing> {
        let undo = |mut edit: ListingEdit| async {
            edit.record.deprecation = None;
            Ok(edit)
        };
        self.management.change(principal, id, Some(Action::Undeprecate), undo).await
    }

    /// Checks that every caller can find the successor, and that it does not lead back.
    async fn successor(
        &self,
        principal: &Principal,
        record: &ListingRecord,
        typed: Option<&str>,
    ) -> Result<Option<String>> {
        let Some(typed) = typed else { return Ok(None) };
        let found = self.store.json_listing(&Visibility::of(principal), typed).await?.ok();
        let Some(successor) = found.filter(|it| it.state == ListingState::Listed) else {
            return Err(Error::Invalid(format!(
                "`successor` must be the id of a listed agent, and `{typed:.80}` is not."
            )));
        };
        if !successor.placement.audience().includes(&record.placement.audience()) {
            let why = "`successor` must be visible to everyone who sees this listing.";
            return Err(Error::Invalid(why.to_owned()));
        }
        let is_on_site =
            successor.card_url.parse().is_ok_and(|url| site_of(&url) == site_of(&record.card_url));
        if record.official && !is_on_site && !principal.has(Scope::Admin) {
            let why = "This listing is official, so only the operator can name a `successor` on another site.";
            return Err(Error::Forbidden(why.to_owned()));
        }
        let mut next = typed.to_owned();
        for _ in 0..LONGEST_CHAIN {
            if next == record.id {
                return Err(Error::Invalid(
                    "`successor` is this agent, or leads back to it.".to_owned(),
                ));
            }
            let listing = self.store.json_listing(&Visibility::Everything, &next).await?.ok();
            match listing.and_then(|it| it.deprecation?.successor) {
                Some(later) => next = later,
                None => break,
            }
        }
        Ok(Some(typed.to_owned()))
    }

    fn message(&self, principal: &Principal, typed: &str) -> Result<String> {
        if self.settings.require_approval && !principal.has(Scope::Admin) {
            let why = "On this registry the operator approves what callers read, so only the operator can add a `message`.";
            return Err(Error::Forbidden(why.to_owned()));
        }
        let message =
            typed_text("message", typed, MAX_MESSAGE_CHARACTERS)?.replace(is_invisible, "");
        if reads_as_instruction(&message) {
            let why = "`message` reads as an instruction to a calling model. Say only what becomes of the agent.";
            return Err(Error::Invalid(why.to_owned()));
        }
        Ok(message)
    }
}

/// Taking over the web server must not be enough to send a pinned listing's callers elsewhere.
fn require_pin_holder(principal: &Principal, record: &ListingRecord) -> Result<()> {
    let Some(pins) = record.pins.as_ref().filter(|_| !principal.has(Scope::Admin)) else {
        return Ok(());
    };
    let own = pin_holder(principal, record)?;
    if pins.holder.as_ref().is_some_and(|holder| holder.proof == own.proof) {
        return Ok(());
    }
    let why = "This listing has pinned keys, so only whoever pinned them or the operator can add a `successor` or a `message`.";
    Err(Error::Forbidden(why.to_owned()))
}

fn filled(member: &Option<String>) -> Option<&str> {
    member.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn sunset(typed: &str) -> Result<Time> {
    let advice =
        "`sunset` must be a date such as `2030-06-30`, or a time such as `2030-06-30T12:00:00Z`.";
    parse_time(typed).ok_or_else(|| Error::Invalid(advice.to_owned()))
}
