//! Letting in the people and jobs that an identity provider vouches for.

use std::sync::Arc;
use std::time::Duration;

use quick_cache::sync::Cache;

use super::{Error, Result, Settings};
use crate::model::{Account, Clock, Credential};
use crate::sso::{BearerTokens, CodeFlow, FlowSecret, ProviderAnswer, SsoError};
use crate::store::Store;
use crate::verify::Jwt;

/// The path to which the provider sends a browser back.
pub const SIGN_IN_CALLBACK: &str = "/sign-in/callback";
const TOKENS_REMEMBERED: usize = 10_000;
/// A database that is slow to write must not hold up a read for longer.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// Turns sign-ins and JWTs into accounts, and accounts into credentials.
pub(super) struct Accounts {
    store: Store,
    settings: Arc<Settings>,
    flow: Option<CodeFlow>,
    tokens: BearerTokens,
    /// The hashes of the tokens whose claims the store has been given.
    recorded: Arc<Cache<String, ()>>,
}

impl Accounts {
    /// Sets the providers up, without contacting any.
    pub fn new(settings: &Arc<Settings>, store: &Store, clock: &Clock) -> anyhow::Result<Self> {
        let (sso, callback) = (&settings.sso, settings.url(SIGN_IN_CALLBACK));
        let flow = sso.sign_in.as_ref().map(|it| CodeFlow::new(it, &sso.grants, callback, clock));
        Ok(Self {
            flow: flow.transpose()?,
            tokens: BearerTokens::new(&sso.tokens, clock)?,
            store: store.clone(),
            settings: settings.clone(),
            recorded: Arc::new(Cache::new(TOKENS_REMEMBERED)),
        })
    }

    /// Reads a bearer token as a JWT, if it is one and the registry takes any.
    pub fn as_jwt<'t>(&self, token: &'t str) -> Option<Jwt<'t>> {
        self.tokens.has_issuers().then(|| Jwt::parse(token)).flatten()
    }

    /// Returns the credential of the JWT with this hash.
    pub async fn authenticate(
        &self,
        jwt: Jwt<'_>,
        hash: String,
        is_mcp: bool,
    ) -> Result<Credential> {
        let (grants, mcp_url) =
            (&self.settings.sso.grants, is_mcp.then(|| self.settings.url("/mcp")));
        let assertion = self.tokens.verify(jwt, mcp_url.as_deref()).await?;
        let account = grants.account(&assertion);
        if self.recorded.get(&hash).is_none() {
            self.renew(account.clone(), hash).await;
        }
        Ok(grants.credential(&assertion, account)?)
    }

    /// Has the account's subscriptions follow a new token. A failure is only logged, as reads go on
    /// while the database is full.
    async fn renew(&self, account: Account, token_hash: String) {
        self.recorded.insert(token_hash.clone(), ());
        let (store, recorded) = (self.store.clone(), self.recorded.clone());
        let write = tokio::spawn(async move {
            if let Err(error) = store.renew_account(&account).await {
                tracing::warn!(%error, "cannot record the claims of a token");
                recorded.remove(&token_hash);
            }
        });
        _ = tokio::time::timeout(LONGEST_WAIT, write).await;
    }

    /// Returns the provider's address for a new sign-in.
    pub async fn start_sign_in(&self, secret: &FlowSecret, anew: bool) -> Result<String> {
        Ok(self.flow()?.start(secret, anew).await?)
    }

    /// Stores what the provider now says about a person, which all their sessions follow. Returns
    /// their account's id, and a warning if they may have less than they expect.
    pub async fn finish_sign_in(
        &self,
        secret: &FlowSecret,
        answer: ProviderAnswer,
    ) -> Result<(String, Option<String>)> {
        let grants = &self.settings.sso.grants;
        let assertion = self.flow()?.finish(secret, answer).await?;
        let account = grants.account(&assertion);
        if let Err(refusal) = grants.credential(&assertion, account.clone()) {
            self.store.renew_account(&account).await?;
            return Err(refusal.into());
        }
        self.store.put_account(&account).await?;
        tracing::info!(account = account.name, "signed in");
        Ok((account.id, grants.omission(&assertion)))
    }

    /// Returns the credential of a stored account, if it still has any rights.
    pub async fn credential(&self, id: &str) -> Result<Option<Credential>> {
        let Some(account) = self.store.account(id).await? else { return Ok(None) };
        let rights = self.settings.sso.grants.rights(&account);
        Ok(rights.map(|rights| Credential::Account { account: account.into(), rights }))
    }

    fn flow(&self) -> Result<&CodeFlow> {
        self.flow.as_ref().ok_or(Error::NotFound)
    }
}

impl From<SsoError> for Error {
    fn from(error: SsoError) -> Self {
        match error {
            SsoError::Unproven(message) => Self::Unauthenticated(message),
            SsoError::NotGranted(message) => Self::Forbidden(message),
            away @ SsoError::ProviderAway(_) => Self::Unavailable(away.to_string()),
        }
    }
}
