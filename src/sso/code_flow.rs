//! Signing a person in: OpenID Connect's authorization code flow, with PKCE.

use std::sync::Arc;

use openidconnect::core::{CoreAuthPrompt, CoreAuthenticationFlow, CoreClient, CoreTokenResponse};
use openidconnect::{
    AuthType, AuthUrl, AuthorizationCode, ClientId, ClientSecret, CsrfToken, IssuerUrl,
    JsonWebKeySet, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    RequestTokenError, Scope, TokenResponse, TokenUrl,
};
use serde::Deserialize;
use serde_json::{Map, Value};
use subtle::ConstantTimeEq;

use super::claims::printable;
use super::provider::{IdentityProvider, KeyLocation, ProviderMetadata, endpoint, unreadable};
use super::{Assertion, Grants, SignInSettings, SsoError};
use crate::config::Secret;
use crate::model::{Clock, hash_of, random_token};
use crate::verify::Jwt;

/// The secret of one sign-in under way, which the browser keeps. The state, the nonce and the PKCE
/// verifier are derived from it, so any node can finish what another began.
pub struct FlowSecret(pub String);

impl FlowSecret {
    /// Makes a new one.
    pub fn random() -> Self {
        Self(random_token(40))
    }

    /// Returns the `state` that the provider hands back.
    pub fn state(&self) -> String {
        self.derived("state")
    }

    fn nonce(&self) -> String {
        self.derived("nonce")
    }

    fn verifier(&self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.derived("verifier"))
    }

    fn derived(&self, purpose: &str) -> String {
        hash_of(format!("{purpose} {}", self.0))
    }
}

/// The query with which the provider sends a browser back.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ProviderAnswer {
    pub state: String,
    code: String,
    iss: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

/// The registry as a client of the provider in `[sign_in]`.
pub struct CodeFlow {
    settings: SignInSettings,
    provider: Arc<IdentityProvider>,
    issuer: IssuerUrl,
    redirect_url: RedirectUrl,
    /// The claims that grants look at.
    wanted_claims: Vec<String>,
    clock: Clock,
}

impl CodeFlow {
    /// Sets the client up, without contacting the provider.
    pub fn new(
        settings: &SignInSettings,
        grants: &Grants,
        redirect_url: String,
        clock: &Clock,
    ) -> anyhow::Result<Self> {
        let (issuer, ca_file) = (&settings.issuer, settings.ca_file.as_ref());
        Ok(Self {
            provider: IdentityProvider::new(issuer, KeyLocation::Discovered, ca_file, None, clock)?,
            issuer: IssuerUrl::new(issuer.clone())?,
            redirect_url: RedirectUrl::new(redirect_url)?,
            wanted_claims: grants.claims_of(issuer).into_iter().map(str::to_owned).collect(),
            settings: settings.clone(),
            clock: clock.clone(),
        })
    }

    /// Returns where to send the browser. With `anew`, the provider is to ask who they are again.
    pub async fn start(&self, secret: &FlowSecret, anew: bool) -> Result<String, SsoError> {
        // Asking each time finds a provider that is away before the browser does.
        let metadata = &self.provider.refresh().await?.metadata;
        let address = endpoint("authorization_endpoint", &metadata.authorization_endpoint)?;
        let client = self.client().set_auth_uri(AuthUrl::from_url(address));
        let (state, nonce) = (CsrfToken::new(secret.state()), Nonce::new(secret.nonce()));
        let mut request = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, || state, || nonce)
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&secret.verifier()))
            .add_scopes(self.scopes(metadata).into_iter().map(Scope::new));
        if anew {
            request = request.add_prompt(CoreAuthPrompt::Login);
        }
        Ok(request.url().0.into())
    }

    /// Returns what the provider says about the person whose browser holds the secret.
    pub async fn finish(
        &self,
        secret: &FlowSecret,
        answer: ProviderAnswer,
    ) -> Result<Assertion, SsoError> {
        if !is_same(&answer.state, &secret.state())
            || answer.iss.is_some_and(|issuer| issuer != self.settings.issuer)
        {
            return Err(SsoError::Unproven("This answer belongs to another sign-in.".to_owned()));
        } else if let Some(error) = answer.error {
            return Err(refused(&error, answer.error_description.as_ref()));
        }
        let metadata = &self.provider.documents().await?.metadata;
        let tokens = self.exchange(metadata, secret, answer.code).await?;
        let id_token = tokens.id_token().map(ToString::to_string).unwrap_or_default();
        let jwt = Jwt::parse(&id_token).ok_or(SsoError::token("endpoint sent no ID token"))?;
        self.check_id_token(&jwt, secret).map_err(SsoError::token)?;
        self.provider.check_signature(&jwt).await?;

        let now = self.clock.now();
        let mut assertion =
            Assertion { claims: jwt.claims, route: "sign-in", issued_at: now, ends_at: now };
        let access_token = Secret::new(tokens.access_token().secret());
        self.add_user_info(metadata, &access_token, &mut assertion).await?;
        Ok(assertion)
    }

    /// It gets no keys, because ID tokens are verified as bearer tokens are.
    fn client(&self) -> CoreClient {
        let client_id = ClientId::new(self.settings.client_id.clone());
        CoreClient::new(client_id, self.issuer.clone(), JsonWebKeySet::default())
            .set_redirect_uri(self.redirect_url.clone())
    }

    /// A provider may refuse a scope that it does not list, as Entra does with `groups`.
    fn scopes(&self, metadata: &ProviderMetadata) -> Vec<String> {
        let listed = metadata.scopes_supported.as_ref();
        let lists = |scope: &str| listed.map(|all| all.iter().any(|it| it == scope));
        let wants_groups = self.wanted_claims.iter().any(|claim| claim == "groups");
        let usual = ["profile", "email"].into_iter().filter(|scope| lists(scope) != Some(false));
        let groups = Some("groups").filter(|scope| wants_groups && lists(scope) == Some(true));
        let default = || usual.chain(groups).map(str::to_owned).collect();
        let mut scopes: Vec<String> = self.settings.scopes.clone().unwrap_or_else(default);
        // The library adds this one.
        scopes.retain(|scope| scope != "openid");
        scopes
    }

    async fn exchange(
        &self,
        metadata: &ProviderMetadata,
        secret: &FlowSecret,
        code: String,
    ) -> Result<CoreTokenResponse, SsoError> {
        let address = endpoint("token_endpoint", &metadata.token_endpoint)?;
        let mut client = self.client().set_token_uri(TokenUrl::from_url(address));
        if let Some(file) = &self.settings.client_secret_file {
            let client_secret = file.read().map_err(unreadable)?.expose().to_owned();
            client = client.set_client_secret(ClientSecret::new(client_secret));
        }
        let methods = metadata.token_endpoint_auth_methods_supported.as_ref();
        if methods.is_some_and(|all| all.iter().all(|it| it != "client_secret_basic")) {
            client = client.set_auth_type(AuthType::RequestBody);
        }
        let request = client.exchange_code(AuthorizationCode::new(code));
        let send = |request| self.provider.client.send(request);
        let tokens = request.set_pkce_verifier(secret.verifier()).request_async(&send).await;
        tokens.map_err(|error| match error {
            RequestTokenError::Request(error) => error,
            RequestTokenError::ServerResponse(it) => {
                refused(it.error().as_ref(), it.error_description())
            }
            // The parser's own message can quote a token.
            RequestTokenError::Parse(error, _) => SsoError::ProviderAway(format!(
                "the answer of its token endpoint cannot be read at `{}`",
                error.path()
            )),
            RequestTokenError::Other(fault) => SsoError::ProviderAway(fault),
        })
    }

    fn check_id_token(&self, jwt: &Jwt<'_>, secret: &FlowSecret) -> Result<(), String> {
        let SignInSettings { issuer, client_id, .. } = &self.settings;
        jwt.check_form(self.clock.now())?;
        if jwt.text("iss") != issuer {
            Err(format!("has the issuer `{}`, and not `{issuer}`", printable(jwt.text("iss"))))
        } else if !jwt.audiences().contains(&&**client_id)
            || !["", client_id.as_str()].contains(&jwt.text("azp"))
        {
            Err("has another client as its audience".to_owned())
        } else if !is_same(jwt.text("nonce"), &secret.nonce()) {
            Err("has the nonce of another sign-in".to_owned())
        } else {
            Ok(())
        }
    }

    /// Asks for the claims that the ID token lacks. Some providers keep it short, as Okta does.
    async fn add_user_info(
        &self,
        metadata: &ProviderMetadata,
        access_token: &Secret,
        assertion: &mut Assertion,
    ) -> Result<(), SsoError> {
        let lacks_claim = self.wanted_claims.iter().any(|claim| assertion.lacks(claim));
        let is_whole = assertion.label().is_some() && !lacks_claim;
        if is_whole || metadata.userinfo_endpoint.is_none() {
            return Ok(());
        }
        let address = endpoint("userinfo_endpoint", &metadata.userinfo_endpoint)?;
        let answer = self.provider.client.get(&address, Some(access_token)).await?;
        let claims = serde_json::from_slice::<Map<String, Value>>(answer.body()).ok();
        match claims.filter(|claims| {
            answer.status().is_success() && claims.get("sub") == assertion.claims.get("sub")
        }) {
            Some(claims) => claims.into_iter().for_each(|(name, value)| {
                assertion.claims.entry(name).or_insert(value);
            }),
            // The missing claim might have confined the person.
            None if lacks_claim => {
                return Err(SsoError::ProviderAway(format!(
                    "its UserInfo endpoint answered {}, without this person's claims",
                    answer.status()
                )));
            }
            None => tracing::warn!(
                status = answer.status().as_u16(),
                "the provider's UserInfo says nothing of this person, so only the ID token counts"
            ),
        }
        Ok(())
    }
}

fn is_same(a: &str, b: &str) -> bool {
    a.as_bytes().ct_eq(b.as_bytes()).into()
}

fn refused(error: &str, description: Option<&String>) -> SsoError {
    let description = description.map(|it| format!(" It says: {}", printable(it)));
    SsoError::Unproven(format!(
        "The identity provider refused the sign-in with `{}`.{}",
        printable(error),
        description.unwrap_or_default()
    ))
}
