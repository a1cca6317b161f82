//! The fetcher, which gives each request the connections and the credential that it may use.

use std::sync::Arc;

use url::Url;

use super::client::{Carries, Pools};
use super::profile::Profile;
use super::transport::Transport;
use super::{
    Dns, FetchError, FetchResponse, NetworkPolicy, ProfileAccess, ProfileSettings, Request, tls,
};
use crate::model::Reach;

/// The only way to an address that a stranger chose. Clones share connections and host limits.
///
/// It sends no stored credential, unless it was made by [`Self::acting_for`].
#[derive(Clone)]
pub struct Fetcher {
    transport: Arc<Transport>,
    pools: Arc<Pools>,
    profiles: Arc<[Profile]>,
    access: ProfileAccess,
}

/// The profile with which a URL is fetched. A cache of what is fetched has it in its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ProfileChoice {
    index: usize,
    sends_credential: bool,
}

impl Fetcher {
    /// Returns a fetcher that trusts the system's root certificates.
    pub fn new(policy: NetworkPolicy, dns: Arc<dyn Dns>, user_agent: &str) -> anyhow::Result<Self> {
        let transport = Arc::new(Transport::new(policy, dns, user_agent)?);
        let tls = tls::client_config(tls::verifier(None)?, None)?;
        let pools =
            Pools::new(&transport.policy, &transport.dns, &tls, Carries::NoCredential).into();
        Ok(Self { transport, pools, profiles: Arc::new([]), access: ProfileAccess::NONE })
    }

    /// Adds the operator's profiles for protected hosts.
    pub fn with_profiles(self, profiles: &[ProfileSettings]) -> anyhow::Result<Self> {
        let profiles = profiles.iter().map(|settings| Profile::open(settings, &self.transport));
        Ok(Self { profiles: profiles.collect::<anyhow::Result<_>>()?, ..self })
    }

    /// Returns a fetcher whose requests use the profiles that `access` permits.
    pub fn acting_for(&self, access: ProfileAccess) -> Self {
        Self { access, ..self.clone() }
    }

    /// Returns a fetcher that trusts the same authorities, and sends no stored credential.
    pub fn without_credential(&self) -> Self {
        self.acting_for(self.access.without_credential())
    }

    /// Returns a fetcher with the same guard, whose requests never wait for a host's turn.
    pub fn without_host_limit(&self) -> Self {
        Self { transport: self.transport.without_host_limit().into(), ..self.clone() }
    }

    /// Returns the network policy that it keeps to.
    pub fn policy(&self) -> &NetworkPolicy {
        &self.transport.policy
    }

    /// Returns whom it acts for.
    pub fn access(&self) -> &ProfileAccess {
        &self.access
    }

    /// Returns the profile for a URL: the first that names its host, and a team's before any other.
    pub fn profile_for(&self, url: &Url) -> Option<ProfileChoice> {
        let usable = self.profiles.iter().map(|it| &it.settings).enumerate().filter(|(_, it)| {
            it.team.as_ref().is_none_or(|team| self.access.teams.contains(team)) && it.names(url)
        });
        let (index, settings) = usable.min_by_key(|(_, it)| it.team.is_none())?;
        let sends_credential = settings.has_credential() && self.access.vouches_for(url);
        Some(ProfileChoice { index, sends_credential })
    }

    /// Returns the profile whose credential a request to this URL carries, if it carries one.
    pub fn credential_for(&self, url: &Url) -> Option<&ProfileSettings> {
        let choice = self.profile_for(url).filter(|choice| choice.sends_credential)?;
        Some(&self.profiles[choice.index].settings)
    }

    /// Returns whether the URL's host is on a network that the operator allows, by its name or by
    /// every address that it has. The name is looked up only if the policy lets it be reached.
    pub async fn is_on_allowed_network(&self, url: &Url, reach: Reach) -> bool {
        let policy = self.policy();
        match url.domain() {
            _ if policy.allows(url) => true,
            Some(name) if reach == Reach::Internal && policy.check_url(url, reach).is_ok() => {
                let addresses = self.transport.dns.addresses(name).await.unwrap_or_default();
                !addresses.is_empty() && addresses.into_iter().all(|it| policy.allows_address(it))
            }
            _ => false,
        }
    }

    /// Looks up the TXT records of `label` under the URL's host, if the policy lets it be reached.
    pub async fn texts(
        &self,
        label: &str,
        url: &Url,
        reach: Reach,
    ) -> Result<Vec<String>, FetchError> {
        self.policy().check_url(url, reach)?;
        let domain = url.domain().ok_or(FetchError::NameNotFound)?;
        self.transport.dns.texts(&format!("{label}.{}", domain.trim_end_matches('.'))).await
    }

    /// Sends one request and returns when the answer's head has come.
    pub async fn send(&self, request: Request) -> Result<FetchResponse, FetchError> {
        match self.profile_for(&request.url) {
            None => self.transport.send(&self.pools, request).await,
            Some(ProfileChoice { index, sends_credential }) => {
                Box::pin(self.profiles[index].send(&self.transport, request, sends_credential))
                    .await
            }
        }
    }
}
