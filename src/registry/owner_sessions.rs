//! A browser's stand-in for an owner token, so that neither its pages nor its cookies hold the token.

use super::{Error, Result, SESSION_LIFETIME};
use crate::model::{Clock, Credential, Principal, hash_of, random_token};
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
        if self.store.owner(&hash).await?.is_none() {
            let void = "This owner token is unknown or void. Claim the origin again for a new one.";
            return Err(Error::Unauthenticated(void.to_owned()));
        }
        let (session, expires_at) = (random_token(40), self.clock.now() + SESSION_LIFETIME);
        self.store.add_session(&hash_of(&session), &hash, expires_at).await?;
        Ok(session)
    }

    /// Returns the principal with the session's owner token added, unless either has ended.
    pub async fn resume(&self, mut principal: Principal, session: &str) -> Result<Principal> {
        if let Some(hash) = self.store.session(&hash_of(session), self.clock.now()).await?
            && let Some(owner) = self.store.owner(&hash).await?
        {
            principal.credentials.retain(|held| held.scope().is_some());
            principal.credentials.push(Credential::OwnerToken(Box::new(owner)));
        }
        Ok(principal)
    }

    /// Ends a session.
    pub async fn close(&self, session: &str) -> Result<()> {
        Ok(self.store.remove_session(&hash_of(session)).await?)
    }
}
