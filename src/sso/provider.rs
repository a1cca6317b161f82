//! What one issuer publishes: its discovery document and its keys. They are fetched when they are
//! first needed, so an issuer that is away holds up nothing but its own callers.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::Deserialize;
use url::Url;

use super::SsoError;
use super::claims::printable;
use super::provider_client::ProviderClient;
use super::settings::protected_url;
use crate::config::{NamedFile, SecretFile};
use crate::model::{Clock, Time};
use crate::verify::{IssuerKeys, Jwt};

/// A withdrawn key stops working after this long.
const FRESH_TIME: Duration = Duration::from_secs(300);
/// How long the last keys serve while their issuer is away.
const STALE_TIME: Duration = Duration::from_secs(24 * 3600);
/// Anyone can send a token with an unknown key, so callers cause only this many fetches in a window.
const FETCHES_PER_WINDOW: usize = 3;
const WINDOW: Duration = Duration::from_secs(10);

/// Where an issuer's keys are.
pub(super) enum KeyLocation {
    Discovered,
    Url(Url),
    File(NamedFile),
}

/// The members of a discovery document that are used. GitHub's and Kubernetes's have no endpoints.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ProviderMetadata {
    issuer: String,
    jwks_uri: Option<String>,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: Option<String>,
    pub userinfo_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

/// What one fetch brought.
pub(super) struct ProviderDocuments {
    pub metadata: ProviderMetadata,
    keys: IssuerKeys,
    fetched_at: Time,
}

type Outcome = Result<Arc<ProviderDocuments>, SsoError>;

#[derive(Default)]
struct Fetches {
    last_good: Option<Arc<ProviderDocuments>>,
    latest: Option<Outcome>,
    finished: u64,
    /// When the last few ended.
    times: VecDeque<Time>,
}

/// One issuer, and what it last published.
pub(super) struct IdentityProvider {
    pub issuer: String,
    pub client: ProviderClient,
    key_location: KeyLocation,
    bearer_token_file: Option<SecretFile>,
    clock: Clock,
    fetches: Mutex<Fetches>,
    turn: Arc<tokio::sync::Mutex<()>>,
}

impl IdentityProvider {
    /// Describes an issuer, without contacting it.
    pub fn new(
        issuer: &str,
        key_location: KeyLocation,
        ca_file: Option<&NamedFile>,
        bearer_token_file: Option<SecretFile>,
        clock: &Clock,
    ) -> anyhow::Result<Arc<Self>> {
        let home = if let KeyLocation::Url(url) = &key_location { url.as_str() } else { issuer };
        let client = ProviderClient::new(home, ca_file)?;
        let (issuer, clock, (fetches, turn)) =
            (issuer.to_owned(), clock.clone(), Default::default());
        Ok(Arc::new(Self { issuer, client, key_location, bearer_token_file, clock, fetches, turn }))
    }

    /// Refuses a token that none of the issuer's keys signed. A new key is looked for first.
    pub async fn check_signature(self: &Arc<Self>, jwt: &Jwt<'_>) -> Result<(), SsoError> {
        let now = self.clock.now();
        let (known, is_failing) = {
            let fetches = self.fetches.lock();
            (fetches.last_good.clone(), matches!(fetches.latest, Some(Err(_))))
        };
        let vouching = known.filter(|it| jwt.is_signed_by(&it.keys, now));
        let holds_for =
            |time| vouching.as_ref().is_some_and(|it| is_within(it.fetched_at, now, time));
        if holds_for(FRESH_TIME) {
            return Ok(());
        } else if holds_for(STALE_TIME) && is_failing {
            if self.turn.try_lock().is_ok() {
                let provider = self.clone();
                tokio::spawn(async move { provider.refresh().await.is_ok() });
            }
            return Ok(());
        }
        match self.refresh().await {
            Ok(documents) if jwt.is_signed_by(&documents.keys, now) => Ok(()),
            Ok(_) => Err(SsoError::token("has a signature that none of its issuer's keys made")),
            Err(_) if holds_for(STALE_TIME) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// Returns the documents, which are fetched again only if they are not fresh.
    pub async fn documents(self: &Arc<Self>) -> Outcome {
        let known = self.fetches.lock().last_good.clone();
        match known.filter(|it| is_within(it.fetched_at, self.clock.now(), FRESH_TIME)) {
            Some(documents) => Ok(documents),
            None => self.refresh().await,
        }
    }

    /// Fetches the documents. Callers who come together share one fetch, and past the limit they
    /// get the outcome of the latest.
    pub async fn refresh(self: &Arc<Self>) -> Outcome {
        let finished_before = self.fetches.lock().finished;
        let turn = self.turn.clone().lock_owned().await;
        if let Some(outcome) = self.shared_outcome(finished_before) {
            return outcome;
        }
        // As a task it runs to its end and is counted, even if the caller hangs up.
        let provider = self.clone();
        let fetch = tokio::spawn(async move {
            let outcome = provider.fetch().await.map(Arc::new);
            provider.record(&outcome);
            drop(turn);
            outcome
        });
        fetch.await.unwrap_or_else(|_| Err(SsoError::ProviderAway("the node is stopping".into())))
    }

    fn shared_outcome(&self, finished_before: u64) -> Option<Outcome> {
        let (fetches, now) = (self.fetches.lock(), self.clock.now());
        let lately = fetches.times.iter().filter(|at| is_within(**at, now, WINDOW)).count();
        let is_shared = fetches.finished != finished_before || lately == FETCHES_PER_WINDOW;
        fetches.latest.clone().filter(|_| is_shared)
    }

    fn record(&self, outcome: &Outcome) {
        let mut fetches = self.fetches.lock();
        match outcome {
            Ok(documents) => fetches.last_good = Some(documents.clone()),
            Err(error) => {
                tracing::warn!(issuer = self.issuer, %error, "cannot get an issuer's keys")
            }
        }
        fetches.latest = Some(outcome.clone());
        fetches.finished += 1;
        fetches.times.push_front(self.clock.now());
        fetches.times.truncate(FETCHES_PER_WINDOW);
    }

    async fn fetch(&self) -> Result<ProviderDocuments, SsoError> {
        let token = self.bearer_token_file.as_ref().map(SecretFile::read).transpose();
        let (token, mut metadata) = (token.map_err(unreadable)?, ProviderMetadata::default());
        let keys = match &self.key_location {
            KeyLocation::File(file) => file.read().map_err(unreadable)?.into_bytes(),
            KeyLocation::Url(url) => self.client.document(url, token.as_ref()).await?,
            KeyLocation::Discovered => {
                let base = self.issuer.trim_end_matches('/');
                let address = Some(format!("{base}/.well-known/openid-configuration"));
                let address = endpoint("address", &address)?;
                metadata =
                    self.metadata_in(&self.client.document(&address, token.as_ref()).await?)?;
                let url = endpoint("jwks_uri", &metadata.jwks_uri)?;
                let token = token.filter(|_| url.origin() == address.origin());
                self.client.document(&url, token.as_ref()).await?
            }
        };
        let keys = IssuerKeys::parse(&keys).map_err(|it| SsoError::ProviderAway(it.to_string()))?;
        Ok(ProviderDocuments { metadata, keys, fetched_at: self.clock.now() })
    }

    fn metadata_in(&self, document: &[u8]) -> Result<ProviderMetadata, SsoError> {
        let fault = match serde_json::from_slice::<ProviderMetadata>(document) {
            Ok(metadata) if metadata.issuer == self.issuer => return Ok(metadata),
            Ok(other) => format!(
                "it calls itself `{}`, and the registry's `issuer` is `{}`; they must be the same",
                printable(&other.issuer),
                self.issuer
            ),
            Err(error) => format!("its discovery document cannot be read ({error})"),
        };
        Err(SsoError::ProviderAway(fault))
    }
}

/// Reads an address in a discovery document.
pub(super) fn endpoint(name: &str, given: &Option<String>) -> Result<Url, SsoError> {
    let given = given.as_ref().ok_or_else(|| format!("its discovery document has no `{name}`"));
    given.and_then(|url| protected_url(url)).map_err(SsoError::ProviderAway)
}

/// Logs a file's fault, whose path is not for callers.
pub(super) fn unreadable(error: std::io::Error) -> SsoError {
    tracing::error!(%error, "cannot read a file that the configuration names");
    SsoError::ProviderAway("the registry cannot read one of its files for it".to_owned())
}

/// A time far ahead is not within it either, as the clock may have been set back.
fn is_within(then: Time, now: Time, time: Duration) -> bool {
    (now - then).abs().to_std().is_ok_and(|age| age < time)
}
