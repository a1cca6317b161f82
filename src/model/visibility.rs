//! The one rule of who may see which listing.

use super::{Audience, ListingState, Owner, Placement, Principal, Rights, Scope, Team, origin_of};

/// Which listings a read may return. Every read of listings, in the store or the index, takes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// What an anonymous caller sees: the listed agents that are for everyone, and what remains of
    /// retired ones.
    Public,
    /// What a caller with a credential sees. That includes the pending and delisted listings of their
    /// teams and of the origin that they own.
    Caller { rights: Option<Rights>, owned_origin: Option<String> },
    /// Every listing in every state, for the operator and the registry's own work.
    Everything,
}

impl Visibility {
    /// Returns what a principal who may read at all may see.
    pub fn of(principal: &Principal) -> Self {
        match principal.has(Scope::Admin) {
            true => Self::Everything,
            false => Self::of_holder(principal.rights().cloned(), principal.owner()),
        }
    }

    /// Returns what someone other than the operator may see with these rights and this owner's token.
    pub fn of_holder(rights: Option<Rights>, owner: Option<&Owner>) -> Self {
        let owner = owner.filter(|owner| !owner.is_suspended);
        match (rights, owner.map(|owner| origin_of(&owner.origin))) {
            (None, None) => Self::Public,
            (rights, owned_origin) => Self::Caller { rights, owned_origin },
        }
    }

    /// Returns what a principal sees as the owner of an origin, for work that checks the proof itself.
    pub fn of_owner(principal: &Principal) -> Self {
        let owned_origin = principal.owner().map(|owner| origin_of(&owner.origin));
        Self::Caller { rights: principal.rights().cloned(), owned_origin }
    }

    /// Returns the rights that widen or confine it.
    pub fn rights(&self) -> Option<&Rights> {
        match self {
            Self::Caller { rights, .. } => rights.as_ref(),
            Self::Public | Self::Everything => None,
        }
    }

    fn is_in(&self, team: &Team) -> bool {
        self.rights().is_some_and(|rights| rights.teams.contains_key(team))
    }

    /// Returns whether a listed agent with this placement may be seen.
    pub fn sees(&self, placement: &Placement) -> bool {
        let Some(rights) = self.rights() else {
            return *self == Self::Everything || placement.audience() == Audience::Everyone;
        };
        placement.labels.includes(&rights.labels)
            && match placement.audience() {
                Audience::Everyone | Audience::SignedIn => true,
                Audience::Team(team) => self.is_in(&team),
                Audience::Operator => false,
            }
    }

    /// Returns whether the extended card of a visible listing of this team may be seen.
    pub fn sees_extended_card_of(&self, team: &Team) -> bool {
        *self == Self::Everything || self.is_in(team)
    }

    /// Says whether a listing in this state, served from this origin, may be seen.
    pub fn admits(
        &self,
        state: ListingState,
        origin: &str,
        placement: &Placement,
    ) -> Result<(), Unseen> {
        match (self, state) {
            _ if !self.sees(placement) => Err(Unseen::Absent),
            (Self::Everything, _) | (_, ListingState::Listed | ListingState::Retired) => Ok(()),
            (_, ListingState::Hidden) => Err(Unseen::Absent),
            (Self::Caller { owned_origin: Some(own), .. }, _) if own == origin => Ok(()),
            _ if placement.team.as_ref().is_some_and(|team| self.is_in(team)) => Ok(()),
            (_, ListingState::Delisted) => Err(Unseen::Delisted),
            (_, ListingState::Pending) => Err(Unseen::Pending),
        }
    }
}

/// Why a read returns no listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unseen {
    /// There is none, or the reader may not know that there is.
    Absent,
    /// It has been delisted, which anyone may know.
    Delisted,
    /// It waits for approval, which only its badge says.
    Pending,
}
