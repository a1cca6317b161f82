//! The HTTP client behind the fetcher, which dials only permitted addresses and limits what each socket reads.
//!
//! It speaks HTTP/2 only for gRPC, on a connection for one request. A fetch is one small request, and
//! HTTP/2 gives a host many more kinds of frame with which to keep the client busy. It uses no proxy,
//! since a proxy would resolve names itself, past the guard.

use std::net::SocketAddr;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::Full;
use hyper::Uri;
use hyper_rustls::HttpsConnector;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use rustls::ClientConfig;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt, service_fn};

use super::dns::GuardedResolver;
use super::error::FetchError;
use super::socket::LimitedSocket;

/// Long enough for a probe to reuse its card's connection, short enough to bound open sockets.
const IDLE_CONNECTION_TIME: Duration = Duration::from_secs(3);

type Dialer = BoxCloneSyncService<Uri, TokioIo<LimitedSocket>, BoxError>;

/// A pool of connections to the addresses that one resolver permits.
pub(super) type GuardedClient = Client<HttpsConnector<Dialer>, Full<Bytes>>;

/// Returns a client with a pool of its own.
pub(super) fn guarded_client(
    resolver: GuardedResolver,
    mut tls: ClientConfig,
    is_http2: bool,
) -> GuardedClient {
    let resolve = service_fn(move |name: Name| {
        let resolver = resolver.clone();
        async move {
            let addresses = resolver.permitted_addresses(name.as_str()).await?;
            Ok::<_, FetchError>(addresses.into_iter().map(|ip| SocketAddr::new(ip, 0)))
        }
    });
    let mut tcp = HttpConnector::new_with_resolver(resolve);
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    let dialer = tcp.map_response(move |socket| {
        TokioIo::new(LimitedSocket::new(socket.into_inner(), !is_http2))
    });
    let mut builder = Client::builder(TokioExecutor::new());
    if is_http2 {
        tls.alpn_protocols = vec![b"h2".to_vec()];
        builder.http2_only(true).pool_max_idle_per_host(0);
    }
    builder
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_CONNECTION_TIME)
        .build((Dialer::new(dialer.map_err(BoxError::from)), tls).into())
}
