//! HTTP requests to one identity provider.

use std::time::Duration;

use openidconnect::{HttpRequest, HttpResponse};
use reqwest::{StatusCode, redirect};
use url::Url;

use super::SsoError;
use crate::config::{NamedFile, Secret, is_loopback};
use crate::fetch::trusted_client;

const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: usize = 1 << 20;

/// A client that follows no redirect, so a secret goes only where it is sent.
pub(super) struct ProviderClient(reqwest::Client);

impl ProviderClient {
    /// Makes a client for the provider at `home`, which also trusts the authorities in `ca_file`.
    pub fn new(home: &str, ca_file: Option<&NamedFile>) -> anyhow::Result<Self> {
        let mut client = trusted_client().timeout(TIMEOUT).redirect(redirect::Policy::none());
        if Url::parse(home).is_ok_and(|url| is_loopback(&url)) {
            client = client.no_proxy();
        }
        if let Some(file) = ca_file {
            client = client.tls_certs_merge(file.certificates()?);
        }
        Ok(Self(client.build()?))
    }

    /// Sends a GET request for JSON.
    pub async fn get(&self, url: &Url, token: Option<&Secret>) -> Result<HttpResponse, SsoError> {
        let accepted = "application/json, application/jwk-set+json";
        let mut request = self.0.get(url.clone()).header("accept", accepted);
        if let Some(token) = token {
            request = request.bearer_auth(token.expose());
        }
        self.execute(request.build().map_err(away)?).await
    }

    /// Returns the body of a document that must be there.
    pub async fn document(&self, url: &Url, token: Option<&Secret>) -> Result<Vec<u8>, SsoError> {
        let response = self.get(url, token).await?;
        match response.status() {
            StatusCode::OK => Ok(response.into_body()),
            status => Err(SsoError::ProviderAway(format!("{url} answered {status}"))),
        }
    }

    /// Sends a request that `openidconnect` has made.
    pub async fn send(&self, request: HttpRequest) -> Result<HttpResponse, SsoError> {
        self.execute(request.try_into().map_err(away)?).await
    }

    async fn execute(&self, request: reqwest::Request) -> Result<HttpResponse, SsoError> {
        let mut response = self.0.execute(request).await.map_err(away)?;
        let fault = |what: &str, url: &Url| Err(SsoError::ProviderAway(format!("{url} {what}")));
        if response.status().is_server_error() {
            return fault(&format!("answered {}", response.status()), response.url());
        }
        let mut answer = HttpResponse::new(Vec::new());
        *answer.status_mut() = response.status();
        while let Some(chunk) = response.chunk().await.map_err(away)? {
            answer.body_mut().extend_from_slice(&chunk);
            if answer.body().len() > MAX_ANSWER_BYTES {
                return fault("answered with more than the limit of 1 MiB", response.url());
            }
        }
        Ok(answer)
    }
}

fn away(error: reqwest::Error) -> SsoError {
    let host = error.url().map_or("it", Url::authority).to_owned();
    let cause = anyhow::Error::from(error).root_cause().to_string();
    SsoError::ProviderAway(format!("{host} cannot be reached ({cause})"))
}
