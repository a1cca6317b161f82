//! Sessions for owner tokens, so that neither a browser's pages nor its cookies hold the token.

use super::Result;
use super::access::{open_session, owner_with, set_owner};
use crate::model::{Clock, Principal, hash_of};
use crate::store::Store;

/// Exchanges owner tokens for sessions, which end with the token.
pub struct OwnerSessions {
    pub(super) store: Store,
    pub(super) clock: Clock,
}

impl OwnerSessions {
    /// Returns the token of a new session.
    pub async fn open(&self, owner_token: &str) -> Result<String> {
        let hash = hash_of(owner_token.trim());
        owner_with(&self.store, &hash).await?;
        open_session(&self.store, &self.clock, &hash).await
    }

    /// Returns the principal with the session's owner token added, unless either has ended.
    pub async fn resume(&self, mut principal: Principal, session: &str) -> Result<Principal> {
        if let Some(hash) = self.store.session(&hash_of(session), self.clock.now()).await?
            && let Some(owner) = self.store.owner(&hash).await?
        {
            set_owner(&mut principal, owner);
        }
        Ok(principal)
    }

    /// Ends a session.
    pub async fn close(&self, session: &str) -> Result<()> {
        Ok(self.store.remove_session(&hash_of(session)).await?)
    }
}
