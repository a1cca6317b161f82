//! The `[sign_in]` and `[[tokens]]` tables, and what must hold between them and the grants.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use url::Url;

use super::{Grant, Grants};
use crate::config::{NamedFile, SecretFile, is_confidential};
use crate::model::search::nearest;
use crate::verify::IssuerKeys;

/// The OpenID provider at which people sign in.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignInSettings {
    #[serde(deserialize_with = "issuer_url")]
    pub issuer: String,
    #[serde(deserialize_with = "client_id")]
    pub client_id: String,
    /// With none the registry is a public client, which PKCE alone protects.
    pub client_secret_file: Option<SecretFile>,
    /// What the button calls the provider.
    pub name: Option<String>,
    /// What to ask for beside `openid`, in place of the usual scopes.
    pub scopes: Option<Vec<String>>,
    pub ca_file: Option<NamedFile>,
}

/// An issuer whose JWTs are accepted as bearer tokens.
#[derive(Clone, Debug, Deserialize)]
#[serde(remote = "Self", deny_unknown_fields)]
pub struct TokenSettings {
    pub issuer: String,
    pub audience: String,
    /// Where its keys are, for an issuer whose discovery document cannot be used.
    pub jwks_url: Option<Url>,
    pub jwks_file: Option<NamedFile>,
    pub ca_file: Option<NamedFile>,
    /// What the issuer demands before it shows its keys, as Kubernetes does.
    pub bearer_token_file: Option<SecretFile>,
    /// Whether MCP clients are sent to it for a token. They are, unless this is false.
    pub mcp: Option<bool>,
    /// The scopes that MCP clients are told to ask it for.
    #[serde(default)]
    pub scopes: Vec<String>,
}

impl TokenSettings {
    /// Returns whether it is announced to MCP clients.
    pub(super) fn is_for_mcp(&self) -> bool {
        self.mcp != Some(false) && protected_url(&self.issuer).is_ok()
    }

    fn check(&self) -> Result<(), String> {
        match (&self.jwks_url, &self.jwks_file) {
            _ if self.issuer.is_empty() || self.audience.is_empty() => {
                Err("neither `issuer` nor `audience` may be empty".to_owned())
            }
            (Some(_), Some(_)) => Err("give `jwks_url` or `jwks_file`, and not both".to_owned()),
            (None, Some(file)) => {
                let keys = file.read().map_err(|error| error.to_string())?;
                IssuerKeys::parse(keys.as_bytes())
                    .map(drop)
                    .map_err(|it| format!("`jwks_file`: {it}"))
            }
            (Some(url), None) => protected_url(url.as_str()).map(drop),
            (None, None) => check_issuer_url(&self.issuer),
        }
    }
}

impl<'de> Deserialize<'de> for TokenSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // `remote` makes the derived reader an inherent function.
        let settings = Self::deserialize(deserializer)?;
        settings.check().map(|()| settings).map_err(D::Error::custom)
    }
}

/// Everything about single sign-on. The default has none of it.
#[derive(Clone, Debug, Default)]
pub struct SsoSettings {
    pub sign_in: Option<SignInSettings>,
    pub tokens: Vec<TokenSettings>,
    pub grants: Grants,
}

impl SsoSettings {
    /// Puts the tables together, and refuses those that cannot work with each other.
    pub fn new(
        sign_in: Option<SignInSettings>,
        tokens: Vec<TokenSettings>,
        grants: Vec<Grant>,
    ) -> Result<Self, String> {
        let of_tokens = tokens.iter().map(|table| table.issuer.as_str());
        let issuers = Vec::from_iter(sign_in.iter().map(|it| it.issuer.as_str()).chain(of_tokens));
        for (issuer, number) in grants.iter().map(Grant::issuer).zip(1..) {
            if !issuers.contains(&issuer) {
                let advice = match nearest(issuer, &issuers) {
                    "" => String::new(),
                    meant => format!("; did you mean `{meant}`?"),
                };
                return Err(format!(
                    "[[grants]] number {number}: neither [sign_in] nor [[tokens]] has the issuer \
                     `{issuer}`{advice}"
                ));
            }
        }
        for issuer in issuers.iter().filter(|it| grants.iter().all(|grant| grant.issuer() != **it))
        {
            tracing::warn!(issuer, "no grant names this issuer, so all its callers are refused");
        }
        Ok(Self { sign_in, tokens, grants: Grants::new(grants) })
    }

    /// Returns the issuers that MCP clients are sent to. Clients take the first, so that is the one
    /// at which people sign in.
    pub fn mcp_issuers(&self) -> Vec<&TokenSettings> {
        let mut issuers = Vec::from_iter(self.tokens.iter().filter(|table| table.is_for_mcp()));
        let for_people = self.sign_in.as_ref().map(|it| &it.issuer);
        issuers.sort_by_key(|table| Some(&table.issuer) != for_people);
        issuers
    }
}

fn client_id<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let id = Some(String::deserialize(deserializer)?).filter(|id| !id.trim().is_empty());
    id.ok_or_else(|| D::Error::custom("`client_id` is empty"))
}

fn issuer_url<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let issuer = String::deserialize(deserializer)?;
    check_issuer_url(&issuer).map(|()| issuer).map_err(D::Error::custom)
}

fn check_issuer_url(issuer: &str) -> Result<(), String> {
    protected_url(issuer)?;
    match issuer.split_once("/.well-known/") {
        Some((before, _)) => Err(format!("give the issuer, `{before}`, and not its document")),
        None => Ok(()),
    }
}

/// Reads a URL that keys may come from and secrets may go to.
pub(super) fn protected_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(is_confidential);
    url.ok_or_else(|| format!("`{text}` must be an https URL; plain http is only for loopback"))
}
