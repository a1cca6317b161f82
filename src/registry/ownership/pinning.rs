//! Changing a listing's pinned keys. Pins outlast the web server, so proof of the origin alone
//! changes them only after a wait.

use std::sync::Arc;

use super::managers::{managing_team, require_owner};
use super::{Claims, Management};
use crate::model::format::Document;
use crate::model::{
    Action, Actor, Clock, Listing, ListingRecord, Owner, PIN_WAITING_PERIOD, PinHolder, PinRequest,
    Pins, Principal, Scope, Visibility, origin_of,
};
use crate::registry::edit::{Editor, ListingEdit};
use crate::registry::{Error, Result};
use crate::store::Store;
use crate::verify::{self, KeySet};

/// The outcome of asking for a change of pins.
pub struct Pinned {
    pub listing: Listing,
    /// The change is only requested, and takes effect after the waiting period.
    pub is_waiting: bool,
}

/// Pins keys for whoever manages a listing.
pub struct Pinning {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) clock: Clock,
    pub(in crate::registry) claims: Arc<Claims>,
    pub(in crate::registry) editor: Arc<Editor>,
    pub(in crate::registry) management: Arc<Management>,
}

impl Pinning {
    /// Pins the public keys of a JWK Set, or with none removes the pins.
    pub async fn pin(&self, principal: &Principal, id: &str, sent: Option<&str>) -> Result<Pinned> {
        let change = |mut edit: ListingEdit| async {
            let jwks = sent.map(verify::validate_pinned_jwks).transpose();
            let jwks = jwks.map_err(|error| Error::Invalid(error.to_string()))?;
            let held = edit.record.pins.take();
            let had_pins = held.is_some();
            edit.record.pins = match (held, principal.has(Scope::Admin)) {
                (_, true) => pins_of(None, jwks),
                (held, false) if managing_team(principal, &edit.record.placement).is_some() => {
                    changed_by_team(held, pin_holder(principal, &edit.record)?, jwks)?
                }
                (None, false) => self.first_pins(principal, jwks).await?,
                (Some(held), false) => {
                    self.changed_by_owner(held, require_owner(principal)?, jwks, sent)?
                }
            };
            edit.action = match &edit.record.pins {
                Some(Pins { request: Some(_), .. }) => Some(Action::RequestPins),
                Some(_) => Some(Action::PinKeys),
                None => had_pins.then_some(Action::UnpinKeys),
            };
            Ok(self.editor.rejudge(edit).await)
        };
        let listing = self.management.change(principal, id, None, change).await?;
        Ok(Pinned { is_waiting: listing.pins_change_at.is_some(), listing })
    }

    /// Returns the pins of a listing that had none. Whoever has taken a server over must not get round
    /// the wait by putting its pinned listing aside, and pinning a new one.
    async fn first_pins(
        &self,
        principal: &Principal,
        jwks: Option<String>,
    ) -> Result<Option<Pins>> {
        let owner = require_owner(principal)?;
        if let Some(jwks) = &jwks
            && let Some(other) = self.store.id_with_foreign_pins(owner, jwks).await?
        {
            let is_seen = self.store.state(&Visibility::of_owner(principal), &other).await?.is_ok();
            let other = if is_seen { &other } else { "Another listing" };
            return Err(Error::Conflict(format!(
                "{other}, on the same origin, has pins that this token did not set. Change those first, \
                 pin the same keys, or ask the operator."
            )));
        }
        Ok(pins_of(Some(owner), jwks))
    }

    /// Returns what becomes of some pins when the origin's owner asks for `jwks`.
    fn changed_by_owner(
        &self,
        mut held: Pins,
        owner: &Owner,
        jwks: Option<String>,
        sent: Option<&str>,
    ) -> Result<Option<Pins>> {
        let Some(holder) = &mut held.holder else {
            let refusal = "The operator pinned these keys, and only the operator can change them.";
            return Err(Error::Forbidden(refusal.to_owned()));
        };
        if holder.proof == owner.proof || proves_pinned_key(&held.jwks, owner, sent)? {
            return Ok(pins_of(Some(owner), jwks));
        }
        if jwks.as_ref() == Some(&held.jwks) {
            // The keys now vouch for this origin, but naming them shows no hold on them.
            (holder.origin, held.request) = (origin_of(&owner.origin), None);
        } else if held
            .request
            .as_ref()
            .is_none_or(|it| (&it.jwks, &it.proof) != (&jwks, &owner.proof))
        {
            let effective_at = self.clock.now() + PIN_WAITING_PERIOD;
            held.request = Some(PinRequest { jwks, proof: owner.proof.clone(), effective_at });
        }
        Ok(Some(held))
    }

    /// Carries out the requests that have waited long enough. One whose token no longer holds is
    /// dropped.
    pub async fn apply_due_requests(&self) -> Result<()> {
        let now = self.clock.now();
        let carry_out = async |mut edit: ListingEdit| {
            let pins = edit.record.pins.as_mut();
            let Some(request) = pins.and_then(|it| it.request.take_if(|it| it.effective_at <= now))
            else {
                return Ok(edit);
            };
            if let Some(owner) = self.store.owner_with_proof(&request.proof).await?
                && owner.owns(&edit.record.card_url)
                && self.claims.recheck(&owner).await?
            {
                edit.action =
                    Some(if request.jwks.is_some() { Action::PinKeys } else { Action::UnpinKeys });
                edit.record.pins = pins_of(Some(&owner), request.jwks);
            }
            Ok(self.editor.rejudge(edit).await)
        };
        for id in self.store.ids_with_due_pin_requests(now).await? {
            self.editor.apply(&id, &Actor::registry(), None, carry_out).await?;
        }
        Ok(())
    }
}

/// Returns the pins that an owner, or with none the operator, has just set.
fn pins_of(owner: Option<&Owner>, jwks: Option<String>) -> Option<Pins> {
    let holder =
        owner.map(|it| PinHolder { proof: it.proof.clone(), origin: origin_of(&it.origin) });
    Some(Pins { jwks: jwks?, holder, request: None })
}

/// Returns whether a key set names the owner's proof and is signed, whole, by a pinned key. One that
/// tries to and fails is refused, so that a slip does not start a week's wait.
fn proves_pinned_key(pinned: &str, owner: &Owner, sent: Option<&str>) -> Result<bool> {
    let Ok(document) = Document::parse(sent.unwrap_or_default().as_bytes()) else {
        return Ok(false);
    };
    let Some(proof) = document.root.get("proof") else { return Ok(false) };
    if proof.as_str() != Some(&owner.proof) {
        let advice =
            format!("The key set is for another claim. Sign it with `--claim {}`.", owner.proof);
        return Err(Error::Unprocessable(advice));
    }
    if verify::is_wholly_signed_by(&document, &KeySet::parse(pinned.as_bytes()).unwrap_or_default())
    {
        return Ok(true);
    }
    let advice =
        "No pinned key has signed the whole key set. Sign it with one, by `agentdex sign --claim`.";
    Err(Error::Unprocessable(advice.to_owned()))
}

/// Returns the holder of the pins that a team or an owner sets on a listing.
pub(super) fn pin_holder(principal: &Principal, record: &ListingRecord) -> Result<PinHolder> {
    let proof = match managing_team(principal, &record.placement) {
        Some(team) => format!("team {team}"),
        None => require_owner(principal)?.proof.clone(),
    };
    Ok(PinHolder { proof, origin: origin_of(&record.card_url) })
}

/// Returns what becomes of a listing's pins when its team asks for `jwks`.
fn changed_by_team(
    held: Option<Pins>,
    team: PinHolder,
    jwks: Option<String>,
) -> Result<Option<Pins>> {
    if held.is_some_and(|pins| pins.holder.is_none_or(|holder| holder.proof != team.proof)) {
        let refusal = "This team did not pin these keys. Ask the operator to change them.";
        return Err(Error::Forbidden(refusal.to_owned()));
    }
    Ok(jwks.map(|jwks| Pins { jwks, holder: Some(team), request: None }))
}
