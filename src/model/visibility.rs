//! The one rule of who may see which listing.

use super::{ListingState, Principal, Scope, origin_of};

/// Which listings a read may return. Every read of listings, in the store or the index, takes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Visibility {
    /// Listed agents, and what remains of retired ones.
    Public,
    /// Also the pending and delisted listings of this origin, for its owner.
    Owner(String),
    /// Every listing in every state, for the operator and the registry's own work.
    Everything,
}

impl Visibility {
    /// Returns what a principal who may read at all may see.
    pub fn of(principal: &Principal) -> Self {
        match principal.owner() {
            _ if principal.has(Scope::Admin) => Self::Everything,
            Some(owner) if !owner.is_suspended => Self::Owner(origin_of(&owner.origin)),
            _ => Self::Public,
        }
    }

    /// Says whether a listing in this state, served from this origin, may be seen.
    pub fn admits(&self, state: ListingState, origin: &str) -> Result<(), Unseen> {
        match (self, state) {
            (Self::Everything, _) | (_, ListingState::Listed | ListingState::Retired) => Ok(()),
            (_, ListingState::Hidden) => Err(Unseen::Absent),
            (Self::Owner(own), _) if own == origin => Ok(()),
            (_, ListingState::Delisted) => Err(Unseen::Delisted),
            (_, ListingState::Pending) => Err(Unseen::Absent),
        }
    }
}

/// Why a read returns no listing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unseen {
    /// There is none, or the reader may not know that there is.
    Absent,
    /// Its owner has delisted it, which anyone may know.
    Delisted,
}
