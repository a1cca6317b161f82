//! Who may give a listing which team, visibility and labels.

use super::{Error, Result, require_scope};
use crate::model::{
    ListingRecord, Placement, PlacementRequest, Principal, SERVICE_LABEL, Scope, SeenBy,
};

/// A submitter, with the placement that they ask for.
pub(super) struct RequestedPlacement<'a> {
    pub principal: &'a Principal,
    request: &'a PlacementRequest,
    /// What the agent gets if it has no listing yet.
    pub first: Placement,
}

impl<'a> RequestedPlacement<'a> {
    /// Refuses a request that the principal could not make for a new listing.
    pub fn new(principal: &'a Principal, request: &'a PlacementRequest) -> Result<Self> {
        Ok(Self { principal, request, first: first_placement(principal, request)? })
    }

    /// Returns what the agent gets, given the listing that it has, if any.
    pub fn given(&self, listed: Option<&ListingRecord>) -> Result<Placement> {
        match listed {
            Some(record) => changed_placement(self.principal, record, self.request),
            None => Ok(self.first.clone()),
        }
    }
}

/// Returns the placement of a listing that a principal is about to make. A caller who publishes for
/// one team only need not name it.
fn first_placement(principal: &Principal, request: &PlacementRequest) -> Result<Placement> {
    let mut placement = request.applied_to(&Placement::default());
    if !placement.is_default() {
        require_scope(principal, Scope::Publish)?;
    }
    if let ([only], None) = (&Vec::from_iter(principal.teams(Scope::Publish))[..], &request.team) {
        placement.team = Some((*only).clone());
    }
    checked(principal, placement)
}

/// Returns the placement that a listing gets when a principal who sees it asks for one. Asking for
/// the one that it has takes no right.
pub(super) fn changed_placement(
    principal: &Principal,
    record: &ListingRecord,
    request: &PlacementRequest,
) -> Result<Placement> {
    let (current, wanted) = (&record.placement, request.applied_to(&record.placement));
    if wanted == *current {
        return Ok(wanted);
    }
    require_scope(principal, Scope::Publish)?;
    let is_owner = principal.owner().is_some_and(|it| it.owns(&record.card_url));
    let refusal = match &current.team {
        _ if principal.has(Scope::Admin) => None,
        Some(team) if !principal.acts_for(team) => Some(format!("The team {team} manages this listing.")),
        Some(_) if wanted.team.is_none() => {
            Some("Only the operator can leave a listing with no team.".to_owned())
        }
        None if !is_owner => Some(
            "This agent is already listed, with no team. Only the operator, or the owner of its origin, \
             can give it a team or labels."
                .to_owned(),
        ),
        _ => None,
    };
    match refusal {
        Some(why) => Err(Error::Forbidden(why)),
        None => checked(principal, wanted),
    }
}

/// Refuses a team's request for the label by which the Kubernetes source knows its listings, unless
/// the listing has it already. The source would remove a listing that no Service stands behind.
pub(super) fn refuse_service_label(
    principal: &Principal,
    request: &PlacementRequest,
    current: &Placement,
) -> Result<()> {
    match request.labels.as_ref().and_then(|labels| labels.get(SERVICE_LABEL)) {
        asked @ Some(_)
            if asked != current.labels.get(SERVICE_LABEL) && !principal.has(Scope::Admin) =>
        {
            Err(Error::Invalid(format!(
                "The label `{SERVICE_LABEL}` is for the listings of Kubernetes Services, and the registry sets it."
            )))
        }
        _ => Ok(()),
    }
}

/// Checks a placement's team, and adds the labels that confine the caller. So a key for staging can
/// put nothing into production, and sees what it has listed.
fn checked(principal: &Principal, mut placement: Placement) -> Result<Placement> {
    match &placement.team {
        Some(team) if !principal.acts_for(team) => {
            let own = Vec::from_iter(principal.teams(Scope::Publish).map(|it| it.as_str()));
            return Err(Error::Forbidden(match own.is_empty() {
                true => format!("You do not publish for the team {team}, nor for any other."),
                false => {
                    format!("You do not publish for the team {team}, only for {}.", own.join(", "))
                }
            }));
        }
        None if placement.visibility == SeenBy::Team => {
            let advice = "A listing that only its team sees needs a `team`.";
            return Err(Error::Invalid(advice.to_owned()));
        }
        _ => {}
    }
    let confining = principal.rights().filter(|it| it.scope != Scope::Admin).map(|it| &it.labels);
    for (name, value) in confining.iter().flat_map(|labels| labels.iter()) {
        placement.labels.insert(name, value).map_err(|fault| {
            Error::Forbidden(format!("Your access is confined to `{name}:{value}`, so {fault}."))
        })?;
    }
    Ok(placement)
}
