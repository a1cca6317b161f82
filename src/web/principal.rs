//! Who sent a request: their address, and their credential.

use std::future::{Ready, ready};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use actix_web::dev::Payload;
use actix_web::http::header;
use actix_web::{FromRequest, HttpMessage, HttpRequest, web};
use ipnet::IpNet;

use super::interface::is_mcp;
use super::services::service;
use crate::model::{Credential, Principal, origin_of};
use crate::registry::{Access, Error, Result, Settings};

/// The name of the cookie that holds a session token.
pub const SESSION_COOKIE: &str = "agentdex_session";

/// The peers whose `X-Forwarded-For` header is believed.
pub struct TrustedProxies(pub Vec<IpNet>);

impl TrustedProxies {
    /// Returns whether the address is a trusted proxy's.
    pub fn contains(&self, address: IpAddr) -> bool {
        self.0.iter().any(|range| range.contains(&address.to_canonical()))
    }
}

/// A handler gets the principal that the gate found.
impl FromRequest for Principal {
    type Error = Error;
    type Future = Ready<Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Ok(request
            .extensions()
            .get()
            .cloned()
            .unwrap_or_else(|| Self::anonymous(address_of(request)))))
    }
}

/// Returns the caller's address: the peer, or behind trusted proxies the last hop that is not one of
/// them. Anything further left in `X-Forwarded-For` is the client's own word.
pub fn address_of(request: &HttpRequest) -> IpAddr {
    let proxies = request.app_data::<web::Data<TrustedProxies>>();
    let is_proxy = |address| proxies.is_some_and(|proxies| proxies.contains(address));
    let mut address = request.peer_addr().map_or(Ipv4Addr::UNSPECIFIED.into(), |peer| peer.ip());
    let lines = request.headers().get_all("x-forwarded-for").rev();
    for hop in lines.flat_map(|line| line.as_bytes().rsplit(|&byte| byte == b',')) {
        let hop = str::from_utf8(hop).unwrap_or_default().trim();
        match hop.parse().or(hop.parse::<SocketAddr>().map(|socket| socket.ip())) {
            Ok(before) if is_proxy(address) => address = before,
            _ => break,
        }
    }
    address
}

/// Returns the credential behind the bearer token or the session cookie, if the request has one.
pub async fn credential_of(request: &HttpRequest) -> Result<Option<Credential>> {
    let authorization =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
    // Another scheme, such as a proxy's Basic, is not meant for the registry.
    if let Some((scheme, token)) = authorization.and_then(|value| value.split_once(' '))
        && scheme.eq_ignore_ascii_case("bearer")
    {
        let (access, address) = (service::<Access>(request), address_of(request));
        return access.authenticate_bearer(address, token, is_mcp(request)).await.map(Some);
    }
    match request.cookie(SESSION_COOKIE) {
        Some(session) if !is_cross_site_action(request) => {
            service::<Access>(request).resume_session(session.value()).await
        }
        _ => Ok(None),
    }
}

/// Returns whether a browser says that another site made it send a request that changes something.
/// Browsers always say so, in one header or the other; other clients carry no ambient credential.
pub fn is_cross_site_action(request: &HttpRequest) -> bool {
    let header =
        |name: &str| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    match (header("sec-fetch-site"), header("origin")) {
        _ if request.method().is_safe() => false,
        (Some(site), _) => !matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin != origin_of(&service::<Settings>(request).public_url)
                && origin.split_once("://").map(|(_, host)| host) != header("host")
        }
        (None, None) => false,
    }
}
