//! The TLS settings of the fetcher, which notice when a server wants a client certificate.
//!
//! A server that gets none may end the handshake with an alert, or just close the connection after
//! it. Its request for one is the only sure sign.

use std::cell::Cell;
use std::sync::Arc;

use anyhow::{Context, ensure};
use rustls::client::ResolvesClientCert;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use rustls::{CipherSuite, ClientConfig, SignatureScheme};
use rustls_platform_verifier::Verifier;

use super::FetchError;

tokio::task_local! {
    static WAS_ASKED: Cell<bool>;
}

#[derive(Debug)]
struct ClientIdentity(Option<Arc<CertifiedKey>>);

impl ResolvesClientCert for ClientIdentity {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        _ = WAS_ASKED.try_with(|was_asked| was_asked.set(true));
        self.0.clone()
    }

    fn has_certs(&self) -> bool {
        self.0.is_some()
    }
}

/// Returns a verifier that trusts the system's root certificates, and those in this PEM text.
pub(super) fn verifier(authorities: Option<&str>) -> anyhow::Result<Arc<Verifier>> {
    let provider = Arc::new(default_provider());
    Ok(Arc::new(match authorities {
        None => Verifier::new(provider)?,
        Some(pem) => Verifier::new_with_extra_roots(certificates(pem)?, provider)?,
    }))
}

/// Returns settings with a store of sessions of their own, since a resumed session keeps its client
/// certificate. `identity` is a certificate chain and its private key, in PEM.
pub(super) fn client_config(
    verifier: Arc<Verifier>,
    identity: Option<&str>,
) -> anyhow::Result<ClientConfig> {
    let identity = ClientIdentity(identity.map(certified_key).transpose()?.map(Arc::new));
    // As browsers do. A handshake with SHA-256 costs less than one with SHA-384.
    let mut provider = default_provider();
    provider.cipher_suites.sort_by_key(|it| it.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    let builder = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(verifier);
    Ok(builder.with_client_cert_resolver(Arc::new(identity)))
}

fn certified_key(pem: &str) -> anyhow::Result<CertifiedKey> {
    let key = PrivateKeyDer::from_pem_slice(pem.as_bytes()).ok();
    let key =
        key.context("it must hold the certificate and its unencrypted private key, in PEM")?;
    CertifiedKey::from_der(certificates(pem)?, key, &default_provider())
        .context("its private key must be that of its first certificate")
}

/// The parser's own errors are left out, as they quote the text.
fn certificates(pem: &str) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    let read: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
    let certificates = read.unwrap_or_default();
    ensure!(!certificates.is_empty(), "it holds no certificate in PEM (BEGIN CERTIFICATE)");
    Ok(certificates)
}

/// Runs a request. If it is cut off after the server asked for a certificate, that is the error.
pub(super) async fn explained<T>(
    request: impl Future<Output = Result<T, FetchError>>,
) -> Result<T, FetchError> {
    let watched = async {
        request.await.map_err(|error| match error {
            FetchError::Tls(why) if why.contains("peer certificate") => FetchError::Tls(why),
            FetchError::Tls(_) | FetchError::Garbled | FetchError::Connection(_)
                if WAS_ASKED.with(Cell::get) =>
            {
                FetchError::ClientCertificate
            }
            other => other,
        })
    };
    WAS_ASKED.scope(Cell::new(false), watched).await
}
