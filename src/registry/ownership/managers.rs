//! Who manages a listing: the operator, its team, and the owner of its origin.

use url::Url;

use crate::model::{
    ListingRecord, ListingState, Owner, Placement, Principal, Scope, Team, Visibility, origin_of,
};
use crate::registry::{Error, Result};

/// Returns the owner whose token the principal has shown.
pub(super) fn require_owner(principal: &Principal) -> Result<&Owner> {
    let needed = "This takes the owner token of the listing's origin.";
    principal.owner().ok_or_else(|| Error::Unauthenticated(needed.to_owned()))
}

/// Returns the listing's team, if the principal is no operator and publishes for it.
pub(super) fn managing_team<'a>(
    principal: &Principal,
    placement: &'a Placement,
) -> Option<&'a Team> {
    placement.team.as_ref().filter(|team| principal.acts_for(team) && !principal.has(Scope::Admin))
}

/// Refuses anyone but the operator, the listing's team and the owner of its origin. It is called on
/// the very record that is changed, so a move in between cannot leave an old owner in charge.
pub(super) fn require_manager(principal: &Principal, record: &ListingRecord) -> Result<()> {
    require_manager_of(principal, record.state, &record.placement, &record.card_url)
}

/// Does the same for a listing that is only read.
pub(super) fn require_manager_of(
    principal: &Principal,
    state: ListingState,
    placement: &Placement,
    card_url: &Url,
) -> Result<()> {
    let owner = principal.owner();
    let is_manager =
        managing_team(principal, placement).is_some() || owner.is_some_and(|it| it.owns(card_url));
    match (state, &placement.team) {
        _ if principal.has(Scope::Admin) => Ok(()),
        _ if !Visibility::of(principal).sees(placement) => Err(Error::NotFound),
        (ListingState::Hidden, _) => Err(Error::NotFound),
        _ if is_manager => Ok(()),
        (ListingState::Pending, _) => Err(Error::NotFound),
        (_, Some(team)) if owner.is_none() => Err(Error::Forbidden(format!(
            "The team {team} manages this listing. This takes the publish scope in that team."
        ))),
        _ => Err(Error::Forbidden(format!(
            "This token is for {}, not for this listing's origin.",
            origin_of(&require_owner(principal)?.origin)
        ))),
    }
}

/// Refuses a change that would undo or bypass the operator's hiding.
pub(super) fn refuse_hidden(record: &ListingRecord) -> Result<()> {
    match record.state {
        ListingState::Hidden => {
            Err(Error::Conflict("The operator has hidden this listing.".to_owned()))
        }
        _ => Ok(()),
    }
}
