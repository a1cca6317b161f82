//! Opening a connection to an address that the policy permits, directly or through the proxy.
//!
//! The proxy is asked for a tunnel to the address that was checked. Given a name, it would look that
//! up itself, past the guard.

use std::net::{IpAddr, SocketAddr};

use hyper::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower::{BoxError, ServiceExt, service_fn};

use super::dns::GuardedResolver;
use super::{FetchError, ProxyUrl};
use crate::model::Reach;

/// How many of a host's addresses the proxy is asked for in turn.
const MAX_TUNNELS: usize = 3;

/// Opens the connections of one pool.
#[derive(Clone)]
pub(super) struct Dialer {
    pub resolver: GuardedResolver,
    /// Without TLS, it connects only to an allowed network, and not through the proxy.
    pub carries_credentials: bool,
}

impl Dialer {
    /// Returns a connection to the URI's host, and whether that host is internal.
    pub async fn dial(&self, uri: Uri) -> Result<(TcpStream, bool), BoxError> {
        let (policy, host) = (&self.resolver.policy, uri.host().unwrap_or_default());
        let is_listed = policy.allows_exact_name(host);
        let addresses = match literal(host) {
            // The policy has passed it with its URL.
            Some(address) => vec![address],
            None => match self.resolver.permitted_addresses(host).await {
                // In many companies only the proxy can look up a public name.
                Err(FetchError::NameNotFound | FetchError::DnsFailure)
                    if is_listed
                        && self.resolver.reach == Reach::Internal
                        && policy.proxy_for(host, &[]).is_some() =>
                {
                    Vec::new()
                }
                found => found?,
            },
        };
        let proxy = policy.proxy_for(host, &addresses);
        if self.carries_credentials && uri.scheme_str() != Some("https") {
            let is_allowed =
                policy.allows_name(host) || addresses.iter().all(|it| policy.allows_address(*it));
            if proxy.is_some() || !is_allowed {
                return Err(FetchError::CredentialInClear.into());
            }
        }
        match proxy {
            None => {
                let socket = connect(uri, addresses).await?;
                let is_internal = !policy.is_public(socket.peer_addr()?.ip());
                Ok((socket, is_internal))
            }
            // The operator trusts this one name, and a proxy with a list of names needs to see it.
            Some(proxy) if is_listed => {
                let is_public = addresses.iter().any(|address| policy.is_public(*address));
                Ok((self.tunnel(proxy, uri).await?, !is_public))
            }
            Some(proxy) => Ok(self.tunnel_to_any(proxy, &uri, addresses).await?),
        }
    }

    async fn tunnel_to_any(
        &self,
        proxy: &ProxyUrl,
        uri: &Uri,
        mut addresses: Vec<IpAddr>,
    ) -> Result<(TcpStream, bool), FetchError> {
        let usual_port = if uri.scheme_str() == Some("https") { 443 } else { 80 };
        // Fewer proxies have a route for IPv6.
        addresses.sort_by_key(IpAddr::is_ipv6);
        for address in addresses.into_iter().take(MAX_TUNNELS) {
            let target = SocketAddr::new(address, uri.port_u16().unwrap_or(usual_port));
            let target = target.to_string().parse().map_err(|_| FetchError::Scheme)?;
            match self.tunnel(proxy, target).await {
                Err(FetchError::NoTunnel) => {}
                opened => return Ok((opened?, !self.resolver.policy.is_public(address))),
            }
        }
        Err(FetchError::NoTunnel)
    }

    async fn tunnel(&self, proxy: &ProxyUrl, target: Uri) -> Result<TcpStream, FetchError> {
        // The proxy is the operator's own, so the policy does not apply to its address.
        let host = proxy.uri.host().unwrap_or_default();
        let addresses = match literal(host) {
            Some(address) => vec![address],
            None => {
                let found = self.resolver.addresses(host).await;
                found.map_err(|_| FetchError::Proxy("has a name that DNS does not know"))?
            }
        };
        let socket = connect(proxy.uri.clone(), addresses).await;
        let mut socket = Some(socket.map_err(|_| FetchError::Proxy("takes no connection"))?);
        let connected = service_fn(move |_: Uri| {
            std::future::ready(socket.take().map(TokioIo::new).ok_or(FetchError::NoTunnel))
        });
        let mut tunnel = Tunnel::new(proxy.uri.clone(), connected);
        if let Some(authorization) = &proxy.authorization {
            tunnel = tunnel.with_auth(authorization.clone());
        }
        match tunnel.oneshot(target).await {
            Ok(socket) => Ok(socket.into_inner()),
            // The library does not export the type of this error.
            Err(error) if error.to_string().contains("authorization required") => {
                Err(FetchError::Proxy("wants a valid user and password, given in its URL"))
            }
            Err(_) => Err(FetchError::NoTunnel),
        }
    }
}

fn literal(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// Connects to the URI's port at whichever of these addresses answers.
async fn connect(uri: Uri, addresses: Vec<IpAddr>) -> Result<TcpStream, BoxError> {
    let addresses: Vec<_> = addresses.into_iter().map(|it| SocketAddr::new(it, 0)).collect();
    let known =
        move |_: Name| std::future::ready(Ok::<_, FetchError>(addresses.clone().into_iter()));
    let mut tcp = HttpConnector::new_with_resolver(service_fn(known));
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    Ok(tcp.oneshot(uri).await?.into_inner())
}
