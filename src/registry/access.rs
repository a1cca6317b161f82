//! Finding out who a caller is.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use subtle::ConstantTimeEq;

use super::accounts::Accounts;
use super::guesses::Guesses;
use super::key_use::KeyUse;
use super::{Allowance, Error, RateLimiter, Result, Settings};
use crate::model::{
    Account, Clock, Credential, Owner, Principal, Scope, generated_kind, hash_of, random_token,
};
use crate::sso::{FlowSecret, ProviderAnswer};
use crate::store::Store;

/// How long a browser stays signed in.
pub const SESSION_LIFETIME: Duration = Duration::from_secs(12 * 3600);

/// Turns tokens and sessions into credentials, and limits the rate of callers who have no scope.
pub struct Access {
    store: Store,
    clock: Clock,
    admin_token_hash: String,
    requests: RateLimiter<IpAddr>,
    guesses: Guesses,
    key_use: KeyUse,
    accounts: Accounts,
}

impl Access {
    pub(super) fn new(
        settings: &Arc<Settings>,
        store: Store,
        clock: Clock,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            admin_token_hash: hash_of(&settings.admin_token),
            requests: RateLimiter::new(settings.requests_per_minute, "requests from one address"),
            guesses: Guesses::new(settings.requests_per_minute.get()),
            key_use: KeyUse::new(store.clone()),
            accounts: Accounts::new(settings, &store, &clock)?,
            store,
            clock,
        })
    }

    /// Counts one request. A principal with a scope has no limit.
    pub fn check_rate_limit(&self, principal: &Principal) -> Result<Option<Allowance>> {
        principal.scope().is_none().then(|| self.requests.check(&principal.network())).transpose()
    }

    /// Returns the credential behind a bearer token, which may also be a JWT. `is_mcp` says that it
    /// was sent to the MCP server.
    pub async fn authenticate_bearer(
        &self,
        address: IpAddr,
        token: &str,
        is_mcp: bool,
    ) -> Result<Credential> {
        let jwt = self.accounts.as_jwt(token.trim()).map(|jwt| (jwt, hash_of(token.trim())));
        match jwt.filter(|(_, hash)| !self.is_admin_token(hash)) {
            Some((jwt, hash)) => Box::pin(self.accounts.authenticate(jwt, hash, is_mcp)).await,
            None => self.authenticate(address, token).await,
        }
    }

    /// Returns the credential behind the admin token, an API key or an owner token.
    ///
    /// After too many wrong tokens from an address, only generated ones are looked at. Those cannot
    /// be guessed, so nobody locks their holders out.
    pub async fn authenticate(&self, address: IpAddr, token: &str) -> Result<Credential> {
        let (kind, hash) = (generated_kind(token.trim()), hash_of(token.trim()));
        let credential = match kind {
            Some("owner") if !self.is_admin_token(&hash) => {
                self.store.owner(&hash).await?.map(|owner| Credential::OwnerToken(Box::new(owner)))
            }
            Some(_) => self.scoped_credential(&hash).await?,
            None => {
                self.guesses.check(address)?;
                self.is_admin_token(&hash).then_some(Credential::AdminToken)
            }
        };
        credential.ok_or_else(|| {
            self.guesses.count(address);
            Error::Unauthenticated("This token is unknown, has expired or was revoked.".to_owned())
        })
    }

    /// Returns the principal with an owner token, if one is given, in place of any that it has.
    pub async fn as_manager(
        &self,
        mut principal: Principal,
        token: Option<&str>,
    ) -> Result<Principal> {
        match self.owner(token).await {
            Ok(Some(owner)) => set_owner(&mut principal, owner),
            // The operator needs no owner token, so a void one is no obstacle.
            Err(error) if !principal.has(Scope::Admin) => return Err(error),
            _ => {}
        }
        Ok(principal)
    }

    /// Returns the holder of the token that a move gives for the new origin, if it gives one.
    pub async fn new_owner(&self, token: Option<&str>) -> Result<Option<Owner>> {
        let void =
            "The new origin's token is unknown or void. Claim that origin again for a new one.";
        self.owner(token).await.map_err(|error| match error {
            Error::Unauthenticated(_) => Error::Unauthenticated(void.to_owned()),
            other => other,
        })
    }

    async fn owner(&self, token: Option<&str>) -> Result<Option<Owner>> {
        let Some(token) = token else { return Ok(None) };
        owner_with(&self.store, &hash_of(token.trim())).await.map(Some)
    }

    /// Exchanges the admin token or a key for a session token, so that a browser keeps neither.
    pub async fn sign_in(&self, address: IpAddr, token: &str) -> Result<String> {
        if self.authenticate(address, token).await?.scope().is_none() {
            let advice =
                "An owner token does not sign in. Use it on the page that manages your agents.";
            return Err(Error::Unauthenticated(advice.to_owned()));
        }
        open_session(&self.store, &self.clock, &hash_of(token.trim())).await
    }

    /// Returns the address at the identity provider to which a browser goes to sign in. With `anew`,
    /// the provider asks who they are even if it knows.
    pub async fn start_sign_in(&self, secret: &FlowSecret, anew: bool) -> Result<String> {
        self.accounts.start_sign_in(secret, anew).await
    }

    /// Exchanges the identity provider's answer for a session token, and perhaps a warning.
    pub async fn finish_sign_in(
        &self,
        secret: &FlowSecret,
        answer: ProviderAnswer,
    ) -> Result<(String, Option<String>)> {
        let (account_id, warning) = self.accounts.finish_sign_in(secret, answer).await?;
        Ok((open_session(&self.store, &self.clock, &account_id).await?, warning))
    }

    /// Ends a session.
    pub async fn sign_out(&self, session: &str) -> Result<()> {
        Ok(self.store.remove_session(&hash_of(session)).await?)
    }

    /// Returns a session's credential, or none once it has ended, or its key or grant has.
    pub async fn resume_session(&self, session: &str) -> Result<Option<Credential>> {
        match self.store.session(&hash_of(session), self.clock.now()).await? {
            Some(id) if id.starts_with(Account::ID_PREFIX) => self.accounts.credential(&id).await,
            Some(hash) => self.scoped_credential(&hash).await,
            None => Ok(None),
        }
    }

    fn is_admin_token(&self, hash: &str) -> bool {
        hash.as_bytes().ct_eq(self.admin_token_hash.as_bytes()).into()
    }

    async fn scoped_credential(&self, hash: &str) -> Result<Option<Credential>> {
        if self.is_admin_token(hash) {
            return Ok(Some(Credential::AdminToken));
        }
        let (key, now) = (self.store.key(hash).await?, self.clock.now());
        if let Some(key) = key.as_ref().filter(|key| !key.has_expired(now)) {
            self.key_use.record(key, now).await;
        }
        Ok(key.and_then(|key| key.into_credential(now)))
    }
}

/// Starts a session for the token with this hash, or the account with this id, and returns its token.
pub(super) async fn open_session(store: &Store, clock: &Clock, holder: &str) -> Result<String> {
    let (session, expires_at) = (random_token(40), clock.now() + SESSION_LIFETIME);
    store.add_session(&hash_of(&session), holder, expires_at).await?;
    Ok(session)
}

/// Returns the holder of the owner token with this hash, or refuses the token.
pub(super) async fn owner_with(store: &Store, token_hash: &str) -> Result<Owner> {
    let void = "This owner token is unknown or void. Claim the origin again for a new one.";
    store.owner(token_hash).await?.ok_or_else(|| Error::Unauthenticated(void.to_owned()))
}

/// Gives a principal an owner's token, in place of any that it has.
pub(super) fn set_owner(principal: &mut Principal, owner: Owner) {
    principal.credentials.retain(|held| held.scope().is_some());
    principal.credentials.push(Credential::OwnerToken(Box::new(owner)));
}
