//! Who a caller is, and what that permits.

use std::time::Duration;

use subtle::ConstantTimeEq;

use super::{Error, Registry, Result};
use crate::model::{Caller, Credential, Scope, hash_of, random_token};

pub const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);

impl Registry {
    /// The credential behind the admin token or an API key.
    pub async fn authenticate(&self, token: &str) -> Result<Credential> {
        let credential = self.credential_by_hash(&hash_of(token.trim())).await?;
        credential.ok_or_else(|| {
            Error::Unauthenticated("This token is unknown or was revoked.".to_owned())
        })
    }

    /// Exchanges a credential for a session token, so that a browser never keeps the credential.
    pub async fn sign_in(&self, token: &str) -> Result<String> {
        self.authenticate(token).await?;
        let (session, expires_at) = (random_token(40), self.clock.now() + SESSION_LIFETIME);
        self.store.add_session(&hash_of(&session), &hash_of(token.trim()), expires_at).await?;
        Ok(session)
    }

    pub async fn sign_out(&self, session: &str) -> Result<()> {
        Ok(self.store.remove_session(&hash_of(session)).await?)
    }

    /// None once the session has ended or its credential is revoked.
    pub async fn resume_session(&self, session: &str) -> Result<Option<Credential>> {
        match self.store.session(&hash_of(session), self.clock.now()).await? {
            Some(hash) => self.credential_by_hash(&hash).await,
            None => Ok(None),
        }
    }

    async fn credential_by_hash(&self, hash: &str) -> Result<Option<Credential>> {
        if hash.as_bytes().ct_eq(hash_of(&self.settings.admin_token).as_bytes()).into() {
            return Ok(Caller::operator().credential);
        }
        let key = self.store.key(hash).await?;
        Ok(key.map(|key| Credential {
            name: format!("key {} ({})", key.id, key.name),
            scope: key.scope,
        }))
    }

    /// Anyone may read, unless the registry is private.
    pub fn require_reader(&self, caller: &Caller) -> Result<()> {
        if self.settings.private { require(caller, Scope::Read) } else { Ok(()) }
    }

    /// Anyone may submit, unless the registry is private.
    pub(super) fn require_publisher(&self, caller: &Caller) -> Result<()> {
        if self.settings.private { require(caller, Scope::Publish) } else { Ok(()) }
    }

    pub fn require_admin(&self, caller: &Caller) -> Result<()> {
        require(caller, Scope::Admin)
    }
}

fn require(caller: &Caller, scope: Scope) -> Result<()> {
    match &caller.credential {
        _ if caller.has(scope) => Ok(()),
        Some(held) => Err(Error::Forbidden(format!(
            "This takes the {scope} scope; the key has {}.",
            held.scope
        ))),
        None => Err(Error::Unauthenticated(format!(
            "This takes a key with the {scope} scope. Send it as `Authorization: Bearer`, or sign in."
        ))),
    }
}
