//! What the operator decides about the registry's behaviour.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::kubernetes::KubernetesSettings;
use super::{Branding, Permissions};
use crate::fetch::{NetworkPolicy, ProfileSettings};
use crate::sso::SsoSettings;

/// The operator's settings.
#[derive(Clone)]
pub struct Settings {
    /// The URL at which callers reach the registry. It may have a path.
    pub public_url: Url,
    pub admin_token: String,
    /// The identity providers, and what their claims give.
    pub sso: SsoSettings,
    pub policy: NetworkPolicy,
    pub fetch_profiles: Vec<ProfileSettings>,
    pub refresh_interval: Duration,
    /// The longest that a card's `Cache-Control` can put off its refresh.
    pub max_refresh_interval: Duration,
    pub probes: bool,
    pub probe_interval: Duration,
    pub private: bool,
    pub require_approval: bool,
    /// Listings that one site may have, unless the operator adds them.
    pub site_quota: u32,
    /// Bytes that the cards of one site may have together, beyond each card's allowance.
    pub site_budget: u64,
    /// For each caller with no credential.
    pub requests_per_minute: NonZeroU32,
    /// The bases of other ARD registries, offered as referrals.
    pub ard_peers: Vec<Url>,
    pub kubernetes: Option<KubernetesSettings>,
    pub branding: Arc<Branding>,
}

impl Settings {
    /// Returns the rules of access that these settings give.
    pub fn permissions(&self) -> Permissions {
        Permissions { is_private: self.private }
    }

    /// Returns the public address of a path that starts with `/`.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.public_url.as_str().trim_end_matches('/'))
    }

    /// Returns how long a key set is cached: under a refresh interval, so that each refresh sees a
    /// withdrawn key.
    pub(super) fn key_set_lifetime(&self) -> Duration {
        (self.refresh_interval / 2).min(Duration::from_secs(300))
    }
}
