//! A `[[fetch]]` table of the configuration file.

use hyper::header::HeaderName;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use url::Url;

use super::AllowRule;
use super::oauth::OAuthSettings;
use crate::config::{NamedFile, SecretFile};
use crate::model::Team;

/// Headers that route or frame a request, and so cannot hold a credential.
const RESERVED_HEADERS: [&str; 6] =
    ["host", "content-length", "transfer-encoding", "connection", "upgrade", "te"];

/// How to reach some protected hosts.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, remote = "Self")]
pub struct ProfileSettings {
    hosts: Vec<AllowRule>,
    /// Only this team's listings and callers may use it.
    pub team: Option<Team>,
    pub(super) ca_file: Option<NamedFile>,
    pub(super) client_identity_file: Option<SecretFile>,
    pub(super) bearer_token_file: Option<SecretFile>,
    pub(super) header: Option<HeaderSettings>,
    pub(super) oauth: Option<OAuthSettings>,
}

/// A header whose value is a secret.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct HeaderSettings {
    pub name: String,
    pub value_file: SecretFile,
}

impl ProfileSettings {
    /// Returns whether it names the URL's host. A range names only URLs that spell out an address,
    /// since anyone can point a name into it.
    pub(super) fn names(&self, url: &Url) -> bool {
        self.hosts.iter().any(|rule| rule.names(url))
    }

    /// Returns whether it has more than an authority to trust.
    pub(super) fn has_credential(&self) -> bool {
        self.client_identity_file.is_some()
            || self.bearer_token_file.is_some()
            || self.header.is_some()
            || self.oauth.is_some()
    }

    fn fault(&self) -> Option<&'static str> {
        let header = self.header.as_ref().map(|it| it.name.parse::<HeaderName>());
        let authorizations = [
            self.bearer_token_file.is_some(),
            self.oauth.is_some(),
            matches!(&header, Some(Ok(name)) if name == "authorization"),
        ];
        if self.hosts.is_empty() {
            Some("`hosts` must name a host, a pattern such as *.corp.example, or a range")
        } else if header
            .is_some_and(|it| !it.is_ok_and(|it| !RESERVED_HEADERS.contains(&it.as_str())))
        {
            Some("the `name` of `header` must be that of an ordinary header, such as X-API-Key")
        } else if authorizations.into_iter().filter(|&is_set| is_set).count() > 1 {
            Some("only one of `bearer_token_file`, `oauth` and `header` can set Authorization")
        } else {
            None
        }
    }
}

impl<'de> Deserialize<'de> for ProfileSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // `remote` makes the derived reader an inherent function, which this one checks after.
        let settings = Self::deserialize(deserializer)?;
        settings.fault().map_or(Ok(settings), |fault| Err(D::Error::custom(fault)))
    }
}
