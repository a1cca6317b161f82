//! The TLS settings of the fetcher, which notice when a server wants a client certificate.
//!
//! A server that gets none may end the handshake with an alert, or just close the connection after
//! it. Its request for one is the only sure sign.

use std::cell::Cell;
use std::sync::Arc;

use rustls::client::ResolvesClientCert;
use rustls::sign::CertifiedKey;
use rustls::{ClientConfig, SignatureScheme};
use rustls_platform_verifier::ConfigVerifierExt;

use super::FetchError;

tokio::task_local! {
    static WAS_ASKED: Cell<bool>;
}

#[derive(Debug)]
struct NoCertificate;

impl ResolvesClientCert for NoCertificate {
    fn resolve(&self, _: &[&[u8]], _: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        _ = WAS_ASKED.try_with(|was_asked| was_asked.set(true));
        None
    }

    fn has_certs(&self) -> bool {
        false
    }
}

/// Returns settings that trust the system's root certificates.
pub(super) fn client_config() -> Result<ClientConfig, rustls::Error> {
    let mut config = ClientConfig::with_platform_verifier()?;
    config.client_auth_cert_resolver = Arc::new(NoCertificate);
    Ok(config)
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
