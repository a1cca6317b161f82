//! What each principal may do and see.

use super::{Error, Result};
use crate::model::{Principal, Scope, Visibility};

/// The rules of access to one registry.
#[derive(Clone, Copy, Debug)]
pub struct Permissions {
    /// A private registry gives nothing to a caller with no key.
    pub is_private: bool,
}

impl Permissions {
    /// Returns which listings the principal may see. Anyone may read, unless the registry is private.
    pub fn visibility(self, principal: &Principal) -> Result<Visibility> {
        if self.is_private {
            require_scope(principal, Scope::Read)?;
        }
        Ok(Visibility::of(principal))
    }

    /// Refuses a principal who may not read.
    pub fn require_reader(self, principal: &Principal) -> Result<()> {
        self.visibility(principal).map(drop)
    }

    /// Refuses a principal who may not submit. Anyone may, unless the registry is private.
    pub fn require_publisher(self, principal: &Principal) -> Result<()> {
        if self.is_private { require_scope(principal, Scope::Publish) } else { Ok(()) }
    }
}

/// Refuses a principal who lacks the `admin` scope.
pub fn require_admin(principal: &Principal) -> Result<()> {
    require_scope(principal, Scope::Admin)
}

/// Refuses a principal who lacks this scope.
pub fn require_scope(principal: &Principal, scope: Scope) -> Result<()> {
    match principal.scope() {
        _ if principal.has(scope) => Ok(()),
        Some(held) => {
            Err(Error::Forbidden(format!("This takes the {scope} scope; the caller has {held}.")))
        }
        None => Err(Error::Unauthenticated(format!(
            "This takes a key with the {scope} scope. Send it as `Authorization: Bearer`, or sign in."
        ))),
    }
}
