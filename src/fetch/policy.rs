//! The network policy: where a request may go.

use std::net::{IpAddr, Ipv4Addr};
use std::str::FromStr;

use ipnet::IpNet;
use serde::Deserialize;
use url::{Host, Origin, Url};

use super::address::{is_global, is_link_local, unwrap_ipv4};
use super::host_set::HostSet;
use super::{FetchError, ProxyUrl};
use crate::model::Reach;

/// Suffixes reserved for, or customary in, private networks.
const INTERNAL_SUFFIXES: [&str; 6] =
    [".local", ".internal", ".home.arpa", ".lan", ".localdomain", ".svc"];

/// Some hosts, as one `--allow` value names them.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum AllowRule {
    Range(IpNet),
    Name(String),
    /// Every name under a domain, held with its leading dot.
    Subdomains(String),
    /// The names that are in a set at the time of the request.
    Set(HostSet),
}

impl FromStr for AllowRule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Ok(range) = text.parse::<IpNet>().or(text.parse::<IpAddr>().map(IpNet::from)) {
            return Ok(Self::Range(range));
        }
        let below = text.strip_prefix("*.");
        match Host::parse(below.unwrap_or(text).trim_end_matches('.')) {
            Ok(Host::Domain(name)) if !name.contains(['*', ',']) => Ok(match below {
                Some(_) => Self::Subdomains(format!(".{name}")),
                None => Self::Name(name),
            }),
            // It may hold a password.
            _ if text.contains('@') => Err("give the host name alone, with no user".to_owned()),
            _ => Err(format!(
                "`{text}` is not a CIDR range (10.0.0.0/8), a host name or a pattern (*.corp.example)"
            )),
        }
    }
}

impl TryFrom<String> for AllowRule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl AllowRule {
    /// Returns whether it names the URL's host, with no look-up.
    pub(super) fn names(&self, url: &Url) -> bool {
        literal_address(url).is_some_and(|address| self.has_address(address))
            || url.domain().is_some_and(|name| self.has_name(name))
    }

    fn has_address(&self, address: IpAddr) -> bool {
        matches!(self, Self::Range(range) if range.contains(&unwrap_ipv4(address)))
    }

    fn has_name(&self, name: &str) -> bool {
        let name = name.trim_end_matches('.');
        match self {
            Self::Name(own) => name == own,
            Self::Subdomains(suffix) => name.ends_with(suffix),
            Self::Set(names) => names.contains(name),
            Self::Range(_) => false,
        }
    }
}

/// By default: `http` and `https`, to globally routable addresses only.
#[derive(Clone, Debug, Default)]
pub struct NetworkPolicy {
    allow: Vec<AllowRule>,
    only_allowed: bool,
    open_origins: Vec<Origin>,
    /// Loopback addresses that stand for hosts on the internet.
    stand_ins: Vec<IpAddr>,
    proxy: Option<ProxyUrl>,
    /// The hosts that are reached without the proxy.
    no_proxy: Vec<AllowRule>,
}

impl NetworkPolicy {
    /// Returns the policy that `--allow` and `--only-allowed` describe.
    pub fn new(allow: Vec<AllowRule>, only_allowed: bool) -> Self {
        Self { allow, only_allowed, ..Self::default() }
    }

    /// Adds the way out that `--proxy` and `--no-proxy` describe.
    pub fn with_proxy(self, proxy: Option<ProxyUrl>, no_proxy: Vec<AllowRule>) -> Self {
        Self { proxy, no_proxy, ..self }
    }

    /// Returns whether requests go out through a proxy.
    pub fn has_proxy(&self) -> bool {
        self.proxy.is_some()
    }

    /// Returns the proxy through which a host with these addresses is reached.
    pub(super) fn proxy_for(&self, host: &str, addresses: &[IpAddr]) -> Option<&ProxyUrl> {
        let is_exception = |rule: &AllowRule| {
            rule.has_name(host) || addresses.iter().any(|address| rule.has_address(*address))
        };
        self.proxy.as_ref().filter(|_| !self.no_proxy.iter().any(is_exception))
    }

    /// Lets callers with no credential reach this one allowed origin, as the demo's agents need.
    pub fn open_to_anyone(&mut self, url: &Url) {
        self.open_origins.push(url.origin());
    }

    /// Classes one loopback address as globally routable, so that a test can play a public origin
    /// with no network. No setting leads here.
    pub fn class_as_public(&mut self, loopback: IpAddr) {
        assert!(loopback.is_loopback(), "only a loopback address can stand for a public one");
        self.stand_ins.push(loopback);
    }

    pub(super) fn is_public(&self, address: IpAddr) -> bool {
        is_global(address) || self.stand_ins.contains(&address)
    }

    pub(super) fn reach_for(&self, url: &Url, reach: Reach) -> Reach {
        let is_open = !self.open_origins.is_empty() && self.open_origins.contains(&url.origin());
        if is_open { Reach::Internal } else { reach }
    }

    /// Returns whether an `--allow` rule names the URL's host.
    pub fn allows(&self, url: &Url) -> bool {
        self.allow.iter().any(|rule| rule.names(url))
    }

    /// Returns whether a card may offer this endpoint. It needs no look-up, and a public endpoint
    /// stays usable under `--only-allowed`: callers can reach it, though the registry will not.
    pub fn admits_endpoint(&self, url: &Url, reach: Reach) -> bool {
        let inside = reach == Reach::Internal;
        match (literal_address(url), url.domain()) {
            (Some(address), _) => self.is_public(address) || inside && self.allows(url),
            (None, Some(name)) if is_internal_name(name) => {
                inside && (self.allows_name(name) || self.allows_private_range())
            }
            (None, name) => name.is_some(),
        }
    }

    /// Checks all that can be known before a look-up. IP literals never reach the resolver.
    pub fn check_url(&self, url: &Url, reach: Reach) -> Result<(), FetchError> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(FetchError::Scheme);
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(FetchError::UserInfo);
        }
        match literal_address(url) {
            Some(address) => self.check_address(url.domain(), address, self.reach_for(url, reach)),
            None if self.only_allowed && !self.allows(url) => Err(FetchError::NotAllowed),
            None => Ok(()),
        }
    }

    pub(super) fn check_address(
        &self,
        name: Option<&str>,
        address: IpAddr,
        reach: Reach,
    ) -> Result<(), FetchError> {
        // Whoever can add a name under an allowed domain must not reach a metadata service by it.
        let by_name = name.is_some_and(|name| self.allows_name(name)) && !is_link_local(address);
        match (self.is_public(address), by_name || self.allows_address(address)) {
            (true, false) if self.only_allowed => Err(FetchError::NotAllowed),
            (false, false) => Err(FetchError::InternalAddress),
            (false, true) if reach == Reach::Public => Err(FetchError::NeedsCredential),
            _ => Ok(()),
        }
    }

    fn ranges(&self) -> impl Iterator<Item = &IpNet> {
        self.allow.iter().filter_map(|rule| match rule {
            AllowRule::Range(range) => Some(range),
            _ => None,
        })
    }

    pub(super) fn allows_address(&self, address: IpAddr) -> bool {
        self.allow.iter().any(|rule| rule.has_address(address))
    }

    /// Whether an internal name could resolve into an allowed range.
    fn allows_private_range(&self) -> bool {
        self.ranges().any(|range| !is_global(range.addr()) && !range.addr().is_loopback())
    }

    pub(super) fn allows_name(&self, name: &str) -> bool {
        self.allow.iter().any(|rule| rule.has_name(name))
    }

    /// Returns whether a rule has this very name, and no pattern for it.
    pub(super) fn allows_exact_name(&self, name: &str) -> bool {
        self.allow.iter().any(|rule| matches!(rule, AllowRule::Name(_)) && rule.has_name(name))
    }
}

fn literal_address(url: &Url) -> Option<IpAddr> {
    match url.host()? {
        Host::Ipv4(address) => Some(address.into()),
        Host::Ipv6(address) => Some(address.into()),
        Host::Domain(name) => is_localhost(name).then_some(Ipv4Addr::LOCALHOST.into()),
    }
}

/// RFC 6761 gives these names to the loopback interface.
pub(super) fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

fn is_internal_name(name: &str) -> bool {
    let name = name.trim_end_matches('.');
    !name.contains('.') || INTERNAL_SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(rules: &[&str], only_allowed: bool) -> NetworkPolicy {
        NetworkPolicy::new(rules.iter().map(|rule| rule.parse().unwrap()).collect(), only_allowed)
    }

    fn check(policy: &NetworkPolicy, url: &str, reach: Reach) -> Result<(), FetchError> {
        policy.check_url(&url.parse().unwrap(), reach)
    }

    #[test]
    fn every_spelling_of_an_internal_address_is_refused() {
        let hosts = "127.0.0.1 2130706433 0x7f000001 0177.0.0.1 127.1 [::1] [::ffff:7f00:1] \
            LOCALHOST localhost. a.localhost 0 169.254.169.254 ①②⑦.0.0.1";
        for host in hosts.split_whitespace() {
            let outcome = check(&policy(&[], false), &format!("http://{host}/"), Reach::Internal);
            assert_eq!(outcome, Err(FetchError::InternalAddress), "{host}");
        }
    }

    #[test]
    fn only_http_without_user_info_is_fetched() {
        let open = policy(&[], false);
        assert_eq!(check(&open, "file:///etc/passwd", Reach::Public), Err(FetchError::Scheme));
        assert_eq!(check(&open, "https://a:b@x.example", Reach::Public), Err(FetchError::UserInfo));
    }

    #[test]
    fn an_allowed_network_takes_a_credential() {
        let corporate = policy(&["10.0.0.0/8"], false);
        assert_eq!(check(&corporate, "http://10.1.1.1", Reach::Internal), Ok(()));
        let anonymous = check(&corporate, "http://10.1.1.1", Reach::Public);
        assert_eq!(anonymous, Err(FetchError::NeedsCredential));
    }

    #[test]
    fn only_allowed_refuses_other_names_and_addresses() {
        let closed = policy(&["*.Corp.example"], true);
        assert_eq!(check(&closed, "https://a.b.corp.example.", Reach::Internal), Ok(()));
        for url in ["https://evilcorp.example", "https://corp.example", "https://1.2.3.4"] {
            assert_eq!(check(&closed, url, Reach::Internal), Err(FetchError::NotAllowed), "{url}");
        }
    }

    #[test]
    fn a_card_from_a_public_origin_never_leads_inside() {
        let corporate = policy(&["10.0.0.0/8"], true);
        let admits = |url: &str, reach| corporate.admits_endpoint(&url.parse().unwrap(), reach);
        assert!(admits("https://agent.example.com", Reach::Public));
        assert!(admits("http://10.0.0.7", Reach::Internal));
        assert!(admits("http://billing:8000", Reach::Internal));
        assert!(!admits("http://10.0.0.7", Reach::Public));
        assert!(!admits("http://billing:8000", Reach::Public));
        assert!(!admits("http://localhost:8000", Reach::Internal));
    }

    #[test]
    fn a_mistyped_rule_is_refused() {
        for rule in
            ["", "*", "10.0.0.0/33", "https://corp.example", "a.*.example", "corp.example:80"]
        {
            assert!(rule.parse::<AllowRule>().is_err(), "{rule}");
        }
    }
}
