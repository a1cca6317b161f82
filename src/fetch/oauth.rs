//! Access tokens by OAuth's client credentials grant (RFC 6749, section 4.4).

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Method;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Mutex;
use url::{Url, form_urlencoded};

use super::client::Pools;
use super::transport::Transport;
use super::{FetchError, Request};
use crate::config::{Secret, SecretFile};
use crate::model::Reach;

const MAX_ANSWER_BYTES: usize = 64 << 10;
/// For a token whose answer does not say how long it lasts.
const USUAL_LIFETIME: Duration = Duration::from_secs(300);
const LONGEST_LIFETIME: Duration = Duration::from_secs(24 * 3600);
/// However much fails, the token endpoint is asked no more often than this.
const RETRY_AFTER: Duration = Duration::from_secs(2);
/// The errors of RFC 6749, section 5.2. Nothing else of a refusal is repeated.
const ERRORS: [&str; 6] = [
    "invalid_request",
    "invalid_client",
    "invalid_grant",
    "unauthorized_client",
    "unsupported_grant_type",
    "invalid_scope",
];

/// The registry as an OAuth client. The operator gives the token's URL, and never a card.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OAuthSettings {
    pub token_url: Url,
    client_id: String,
    pub client_secret_file: SecretFile,
    scope: Option<String>,
    /// More members of the request, such as `audience` or `resource`.
    #[serde(default)]
    parameters: BTreeMap<String, String>,
}

/// The last answer of one token endpoint. Requests that need a token together share one.
#[derive(Default)]
pub(super) struct TokenCache(Mutex<Option<Issued>>);

struct Issued {
    token: Result<Secret, FetchError>,
    client_secret: Secret,
    at: Instant,
    used_for: Duration,
}

impl TokenCache {
    /// Returns the last token while it is good and the secret is the same, or else asks for another.
    pub async fn get(
        &self,
        settings: &OAuthSettings,
        client_secret: Secret,
        transport: &Transport,
        pools: &Pools,
    ) -> Result<Secret, FetchError> {
        let mut last = self.0.lock().await;
        let is_good =
            |it: &&Issued| it.client_secret == client_secret && it.at.elapsed() < it.used_for;
        if let Some(issued) = last.as_ref().filter(is_good) {
            return issued.token.clone();
        }
        let (token, used_for) = match settings.ask(&client_secret, transport, pools).await {
            // It must not expire on its way, or by another clock.
            Ok((token, lifetime)) => (Ok(token), lifetime.mul_f32(0.75)),
            // One caller's limit says nothing about the token endpoint.
            Err(FetchError::SiteLimit) => return Err(FetchError::SiteLimit),
            Err(error @ FetchError::StoredCredential(_)) => (Err(error), RETRY_AFTER),
            Err(error) => (Err(fault(&format!("gave no answer. {error}"))), RETRY_AFTER),
        };
        last.insert(Issued { token, client_secret, at: Instant::now(), used_for }).token.clone()
    }

    /// Stops using a token that a host has refused, which may have been revoked.
    pub async fn discard(&self, refused: &Secret) {
        let mut last = self.0.lock().await;
        if let Some(issued) = last.as_mut().filter(|it| it.token.as_ref() == Ok(refused)) {
            issued.used_for = issued.used_for.min(RETRY_AFTER);
        }
    }
}

impl OAuthSettings {
    /// Returns a new token and its lifetime. Servers must take the secret by HTTP Basic, but some
    /// take it only in the form.
    async fn ask(
        &self,
        secret: &Secret,
        transport: &Transport,
        pools: &Pools,
    ) -> Result<(Secret, Duration), FetchError> {
        let mut answer = transport.send(pools, self.request(secret, false)).await?;
        if matches!(answer.status(), 400 | 401 | 403) {
            // The answer holds one of the host's request permits.
            drop(answer);
            answer = transport.send(pools, self.request(secret, true)).await?;
        }
        let body: Value = serde_json::from_slice(&answer.body().await?).unwrap_or_default();
        let is_token = |it: &&str| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_graphic());
        let Some(token) = body["access_token"].as_str().filter(is_token) else {
            let error = ERRORS.into_iter().find(|error| body["error"] == *error);
            return Err(fault(&format!(
                "answered with HTTP status {} and {}. Check its `client_id`, `client_secret_file` \
                 and `scope`",
                answer.status(),
                error.unwrap_or("no token")
            )));
        };
        // Entra's first version of the endpoint gives the number as a string.
        let seconds = &body["expires_in"];
        let seconds = seconds.as_u64().or_else(|| seconds.as_str()?.parse().ok());
        let lifetime = seconds.map_or(USUAL_LIFETIME, Duration::from_secs);
        Ok((Secret::new(token), lifetime.min(LONGEST_LIFETIME)))
    }

    fn request(&self, secret: &Secret, is_secret_in_form: bool) -> Request {
        let mut request =
            Request::new(Method::POST, self.token_url.clone(), Reach::Internal, MAX_ANSWER_BYTES)
                .header("content-type", "application/x-www-form-urlencoded")
                .header("accept", "application/json");
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("grant_type", "client_credentials").extend_pairs(&self.parameters);
        form.extend_pairs(self.scope.iter().map(|scope| ("scope", scope)));
        let client = [&self.client_id, secret.expose()];
        if is_secret_in_form {
            form.extend_pairs(["client_id", "client_secret"].into_iter().zip(client));
        } else {
            let pair =
                client.map(|it| String::from_iter(form_urlencoded::byte_serialize(it.as_bytes())));
            let basic = format!("Basic {}", BASE64_STANDARD.encode(pair.join(":")));
            request = request.header("authorization", &basic);
        }
        Request { body: Some(form.finish().into_bytes()), ..request }
    }
}

fn fault(what: &str) -> FetchError {
    FetchError::StoredCredential(format!("its `oauth.token_url` {}", what.trim_end_matches('.')))
}
