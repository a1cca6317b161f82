//! The HTTP clients behind the fetcher, which dial only permitted addresses and limit what each socket reads.
//!
//! They speak HTTP/2 only for gRPC, on a connection for one request. A fetch is one small request, and
//! HTTP/2 gives a host many more kinds of frame with which to keep the client busy.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::Uri;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::ClientConfig;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, service_fn};

use super::dialer::Dialer;
use super::dns::GuardedResolver;
use super::socket::LimitedSocket;
use super::{Dns, NetworkPolicy};
use crate::model::Reach;

/// Long enough for a probe to reuse its card's connection, short enough to bound open sockets.
const IDLE_CONNECTION_TIME: Duration = Duration::from_secs(3);

type Connector = BoxCloneSyncService<Uri, TokioIo<LimitedSocket>, BoxError>;
type GuardedClient = Client<HttpsConnector<Connector>, Full<Bytes>>;

/// What the requests on some connections may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Carries {
    NoCredential,
    /// The operator's stored credentials.
    Credentials,
}

/// The connections that are made with one set of TLS settings. Each reach has a pool of its own, or
/// a public request could reuse a connection made inside.
pub(super) struct Pools([[GuardedClient; 2]; 2]);

impl Pools {
    /// Makes empty pools.
    pub fn new(
        policy: &Arc<NetworkPolicy>,
        dns: &Arc<dyn Dns>,
        tls: &ClientConfig,
        carries: Carries,
    ) -> Self {
        Self([Reach::Public, Reach::Internal].map(|reach| {
            let resolver = GuardedResolver { dns: dns.clone(), policy: policy.clone(), reach };
            let dialer = Dialer { resolver, carries_credentials: carries == Carries::Credentials };
            [false, true].map(|is_http2| guarded_client(dialer.clone(), tls.clone(), is_http2))
        }))
    }

    /// Returns the client for a request.
    pub fn client(&self, reach: Reach, is_http2: bool) -> &GuardedClient {
        &self.0[usize::from(reach == Reach::Internal)][usize::from(is_http2)]
    }
}

fn guarded_client(dialer: Dialer, mut tls: ClientConfig, is_http2: bool) -> GuardedClient {
    let connect = service_fn(move |uri: Uri| {
        let dialer = dialer.clone();
        async move {
            let (socket, is_internal) = dialer.dial(uri).await?;
            Ok::<_, BoxError>(TokioIo::new(LimitedSocket::new(socket, is_internal, !is_http2)))
        }
    });
    let mut builder = Client::builder(TokioExecutor::new());
    if is_http2 {
        tls.alpn_protocols = vec![b"h2".to_vec()];
        builder.http2_only(true).pool_max_idle_per_host(0);
    }
    builder
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_CONNECTION_TIME)
        .build((Connector::new(connect), tls).into())
}
