//! A fetch profile at work: its connections, and the secrets that it adds to a request.

use std::sync::Arc;

use anyhow::Context;
use hyper::header::HeaderValue;
use parking_lot::Mutex;

use super::client::{Carries, Pools};
use super::oauth::TokenCache;
use super::transport::Transport;
use super::{FetchError, FetchResponse, ProfileSettings, Request, tls};
use crate::config::{NamedFile, Secret, SecretFile};

/// One `[[fetch]]` table, with its connections.
pub(super) struct Profile {
    pub settings: ProfileSettings,
    connections: Mutex<(Certificates, Arc<Connections>)>,
    token: TokenCache,
}

/// What the files of certificates held.
#[derive(PartialEq)]
struct Certificates {
    authorities: Option<String>,
    identity: Option<Secret>,
}

/// A connection keeps the certificate that it was made with, so each use has pools of its own.
struct Connections {
    /// For requests with no stored credential.
    plain: Pools,
    /// With the client certificate, if there is one.
    identified: Pools,
    /// For a token endpoint that is not among the profile's hosts.
    token_endpoint: Pools,
}

impl Certificates {
    fn read(settings: &ProfileSettings) -> std::io::Result<Self> {
        Ok(Self {
            authorities: settings.ca_file.as_ref().map(NamedFile::read).transpose()?,
            identity: settings.client_identity_file.as_ref().map(SecretFile::read).transpose()?,
        })
    }

    fn connect(&self, settings: &ProfileSettings, to: &Transport) -> anyhow::Result<Connections> {
        let verifier = tls::verifier(self.authorities.as_deref()).with_context(|| {
            let path = settings.ca_file.as_ref().map(NamedFile::path);
            format!("cannot use the ca_file {:?}", path.unwrap_or("".as_ref()))
        })?;
        let identity = self.identity.as_ref().map(Secret::expose);
        let identified = tls::client_config(verifier.clone(), identity).with_context(|| {
            let path = settings.client_identity_file.as_ref().map(SecretFile::path);
            format!("cannot use the client_identity_file {:?}", path.unwrap_or("".as_ref()))
        })?;
        let plain = tls::client_config(verifier, None)?;
        let pools = |tls, carries| Pools::new(&to.policy, &to.dns, tls, carries);
        Ok(Connections {
            plain: pools(&plain, Carries::NoCredential),
            identified: pools(&identified, Carries::Credentials),
            token_endpoint: pools(&plain, Carries::Credentials),
        })
    }
}

impl Profile {
    /// Reads the certificates, and fails if they cannot be used.
    pub fn open(settings: &ProfileSettings, transport: &Transport) -> anyhow::Result<Self> {
        let certificates = Certificates::read(settings)?;
        let connections = certificates.connect(settings, transport)?.into();
        let connections = Mutex::new((certificates, connections));
        Ok(Self { settings: settings.clone(), connections, token: TokenCache::default() })
    }

    /// Sends a request to one of the profile's hosts.
    pub async fn send(
        &self,
        transport: &Transport,
        mut request: Request,
        with_credential: bool,
    ) -> Result<FetchResponse, FetchError> {
        let connections = self.connections(transport);
        if !with_credential {
            return transport.send(&connections.plain, request).await;
        }
        transport.policy.check_url(&request.url, request.reach)?;
        let mut secrets = Vec::new();
        if let Some(header) = &self.settings.header {
            let value = read(&header.value_file, "value_file")?;
            request = request.header(&header.name, value.expose());
            secrets.push(value);
        }
        let token = self.bearer_token(transport, &connections).await?;
        if let Some(token) = &token {
            request = request.header("authorization", &format!("Bearer {}", token.expose()));
        }
        let answer = transport.send(&connections.identified, request).await?;
        if let Some(token) = token.as_ref().filter(|_| answer.status() == 401) {
            self.token.discard(token).await;
        }
        secrets.extend(token);
        Ok(answer.hiding(secrets))
    }

    async fn bearer_token(
        &self,
        transport: &Transport,
        connections: &Connections,
    ) -> Result<Option<Secret>, FetchError> {
        if let Some(oauth) = &self.settings.oauth {
            let pools = match self.settings.names(&oauth.token_url) {
                true => &connections.identified,
                false => &connections.token_endpoint,
            };
            let secret = read(&oauth.client_secret_file, "client_secret_file")?;
            return self.token.get(oauth, secret, transport, pools).await.map(Some);
        }
        let Some(file) = &self.settings.bearer_token_file else { return Ok(None) };
        let saved = read(file, "bearer_token_file")?;
        // People save a token with its scheme, or without.
        Ok(Some(match saved.expose().split_once(' ') {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                Secret::new(token.trim_start())
            }
            _ => saved,
        }))
    }

    /// Returns connections with the certificates that the files hold now. While those cannot be
    /// used, as halfway through a renewal, the last good ones stay.
    fn connections(&self, transport: &Transport) -> Arc<Connections> {
        let mut known = self.connections.lock();
        let renewed = Certificates::read(&self.settings).map_err(Into::into).and_then(|now| {
            if now != known.0 {
                known.0 = now;
                known.1 = known.0.connect(&self.settings, transport)?.into();
            }
            anyhow::Ok(())
        });
        if let Err(error) = renewed {
            tracing::warn!("a [[fetch]] profile keeps its former certificates: {error:#}");
        }
        known.1.clone()
    }
}

/// Reads a secret for a header. Only the log gets the file's path.
fn read(file: &SecretFile, setting: &str) -> Result<Secret, FetchError> {
    let fault = |what| FetchError::StoredCredential(format!("its `{setting}` {what}"));
    let secret = file.read().map_err(|error| {
        tracing::warn!("a [[fetch]] profile has no credential: {error}");
        fault("is empty or cannot be read")
    })?;
    match HeaderValue::from_str(secret.expose()) {
        Ok(_) => Ok(secret),
        Err(_) => Err(fault("must hold one line of text")),
    }
}
