//! Accepts connections, and serves HTTP/1.1 on each.

use std::fmt::Debug;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use actix_http::error::DispatchError;
use actix_http::{HttpService, Request};
use actix_service::{IntoServiceFactory, Service, ServiceFactory, apply_fn_factory, map_config};
use actix_web::body::MessageBody;
use actix_web::dev::{AppConfig, Server, ServiceResponse};
use tokio::net::TcpStream;

use super::connection::Connection;
use super::open_connections::OpenConnections;
use super::stream::{ClientStream, DISCARD_TIME};
use crate::model::{ShareLimits, network_of};
use crate::web::principal::TrustedProxies;

/// The open connections of one address, and of all.
const CONNECTIONS: ShareLimits = ShareLimits { each: 1024, total: 4096 };
/// How long a request's head may take to arrive, and how long an idle connection is kept.
const HEAD_TIMEOUT: Duration = Duration::from_secs(5);
const SHUTDOWN_SECONDS: u64 = 20;

/// Starts serving on a bound socket. Each worker thread calls `app` once.
pub fn listen<App, Factory, Body>(
    listener: TcpListener,
    proxies: Arc<TrustedProxies>,
    app: impl Fn() -> App + Clone + Send + 'static,
) -> io::Result<Server>
where
    App: IntoServiceFactory<Factory, Request>,
    Factory: ServiceFactory<
            Request,
            Config = AppConfig,
            Response = ServiceResponse<Body>,
            Error = actix_web::Error,
        > + 'static,
    Factory::InitError: Debug,
    Body: MessageBody + 'static,
{
    let (address, connections) =
        (listener.local_addr()?, OpenConnections::new(connection_limits()));
    let builder = Server::build().disable_signals().shutdown_timeout(SHUTDOWN_SECONDS);
    let shutdown = builder.graceful_shutdown_signal();
    let worker = move || {
        let (shutdown, connections, proxies) =
            (shutdown.clone(), connections.clone(), proxies.clone());
        let http = HttpService::build()
            .graceful_shutdown_signal(move || {
                let shutdown = shutdown.clone();
                async move { shutdown.notified().await }
            })
            .keep_alive(HEAD_TIMEOUT)
            .client_request_timeout(HEAD_TIMEOUT)
            .client_disconnect_timeout(DISCARD_TIME)
            .on_connect_ext(|stream: &ClientStream, data| drop(data.insert(stream.connection())))
            .h1(map_config(app(), move |()| AppConfig::new(address)));
        apply_fn_factory(http, move |socket, http| {
            serve_connection(socket, http, &connections, &proxies)
        })
    };
    Ok(builder.listen("agentdex", listener, worker)?.run())
}

/// Clients get at most half of the files that the process may open, or none would be accepted.
fn connection_limits() -> ShareLimits {
    #[cfg(unix)]
    if let Ok((files, _)) = rlimit::Resource::NOFILE.get() {
        let total = CONNECTIONS.total.min(usize::try_from(files / 2).unwrap_or(usize::MAX));
        return ShareLimits { total, ..CONNECTIONS };
    }
    CONNECTIONS
}

fn serve_connection<Http>(
    socket: TcpStream,
    http: &Http,
    connections: &Arc<OpenConnections>,
    proxies: &TrustedProxies,
) -> impl Future<Output = Result<(), DispatchError>> + use<Http>
where
    Http: Service<(ClientStream, Option<SocketAddr>), Response = (), Error = DispatchError>,
{
    let started = tune(&socket).and_then(|()| socket.peer_addr()).map(|peer| {
        let registration = connections.register(network_of(peer.ip()), proxies.contains(peer.ip()));
        let connection = Connection::new(registration);
        (http.call((ClientStream::new(socket, connection.clone()), Some(peer))), connection)
    });
    async move {
        let (serving, connection) = started?;
        tokio::select! {
            outcome = serving => outcome,
            () = connection.registration.evicted() => Ok(()),
        }
    }
}

fn tune(socket: &TcpStream) -> io::Result<()> {
    // The kernel would take megabytes of an answer that nobody reads, unseen by the limits here.
    // A sandbox may lack the option, and serving goes on without it.
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(socket).set_tcp_notsent_lowat(32 << 10);
    socket.set_nodelay(true)
}
