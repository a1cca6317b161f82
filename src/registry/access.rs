//! Who a caller is, and what that permits.

use std::net::IpAddr;
use std::time::Duration;

use subtle::ConstantTimeEq;

use super::{Allowance, Error, Limiter, Result, Settings};
use crate::model::{Clock, Credential, Principal, hash_of, random_token};
use crate::store::Store;

pub const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);

/// Turns tokens and sessions into credentials, and limits the rate of callers who have none.
pub struct Access {
    store: Store,
    clock: Clock,
    admin_token_hash: String,
    requests: Limiter<IpAddr>,
}

impl Access {
    pub(super) fn new(settings: &Settings, store: Store, clock: Clock) -> Self {
        let requests = Limiter::new(settings.requests_per_minute, "requests from one address");
        Self { store, clock, admin_token_hash: hash_of(&settings.admin_token), requests }
    }

    /// Counts one request. A principal with a scope has no limit.
    pub fn check_rate_limit(&self, principal: &Principal) -> Result<Option<Allowance>> {
        principal.scope().is_none().then(|| self.requests.spend(&principal.network())).transpose()
    }

    /// The credential behind the admin token or an API key.
    pub async fn authenticate(&self, _address: IpAddr, token: &str) -> Result<Credential> {
        let credential = self.credential_by_hash(&hash_of(token.trim())).await?;
        credential.ok_or_else(|| {
            Error::Unauthenticated("This token is unknown or was revoked.".to_owned())
        })
    }

    /// Exchanges a credential for a session token, so that a browser never keeps the credential.
    pub async fn sign_in(&self, address: IpAddr, token: &str) -> Result<String> {
        self.authenticate(address, token).await?;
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
        if hash.as_bytes().ct_eq(self.admin_token_hash.as_bytes()).into() {
            return Ok(Some(Credential::AdminToken));
        }
        let key = self.store.key(hash).await?;
        Ok(key.map(|key| Credential::ApiKey { id: key.id, name: key.name, scope: key.scope }))
    }
}
