//! Sites: the unit that one party controls.

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::{AgentCard, Interface, hash_of};

/// Returns the registrable domain of a URL's host, or the host itself where it has none.
pub fn site_of(url: &Url) -> &str {
    match url.host() {
        Some(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            psl::domain_str(name).unwrap_or(name)
        }
        _ => url.host_str().unwrap_or_default(),
    }
}

/// Returns the host, without the final dot of a fully qualified name.
pub fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_end_matches('.')
}

/// Returns scheme, host and port, as in `https://example.com`.
pub fn origin_of(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// Where cards are looked for, the current name first.
pub const WELL_KNOWN_PATHS: [&str; 2] = ["/.well-known/agent-card.json", "/.well-known/agent.json"];

/// The paths that HTTP+JSON clients add to an endpoint in order to send a message.
pub const OPERATION_PATHS: [&str; 2] = ["/message:send", "/message:stream"];

/// Where keys are looked for when a signature has no `jku`.
pub const KEY_SET_PATH: &str = "/.well-known/jwks.json";

/// Returns a URL's path without a well-known ending or final slashes: the agent's own folder.
pub fn base_path(url: &Url) -> &str {
    let path = url.path().trim_end_matches('/');
    let without = |ending: &str| {
        let (base, end) = path.split_at_checked(path.len().checked_sub(ending.len())?)?;
        end.eq_ignore_ascii_case(ending).then_some(base)
    };
    let base = WELL_KNOWN_PATHS.into_iter().chain(["/.well-known"]).find_map(without);
    base.unwrap_or(path).trim_end_matches('/')
}

/// Returns a hash that all spellings of one card's address share.
pub fn place_of(url: &Url) -> String {
    let path = percent_decode_str(base_path(url)).decode_utf8_lossy().to_lowercase();
    let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    hash_of(format!("{}:{}/{}", host_of(url), url.port().unwrap_or(0), segments.join("/")))
}

impl AgentCard {
    /// Returns whether its preferred endpoint is off the site that serves it. A spare one there changes
    /// nothing.
    pub fn is_endpoint_elsewhere(&self, card_url: &Url) -> bool {
        let preferred = self.supported_interfaces.first().and_then(Interface::http_url);
        preferred.is_none_or(|endpoint| site_of(&endpoint) != site_of(card_url))
    }
}

impl Interface {
    /// Returns the URL without its ending, if that is the path of one operation of HTTP+JSON.
    pub fn without_operation(&self) -> Option<&str> {
        let url = self.url.trim_end_matches('/');
        OPERATION_PATHS.into_iter().find_map(|ending| url.strip_suffix(ending))
    }

    /// Returns the endpoint as an HTTP URL, which is also how gRPC addresses name their host and port.
    pub fn http_url(&self) -> Option<Url> {
        let (scheme, rest) = self.url.split_once("://").unwrap_or(("https", &self.url));
        let scheme = match scheme.to_ascii_lowercase().as_str() {
            "http" | "grpc" => "http",
            "https" | "grpcs" => "https",
            _ => return None,
        };
        Url::parse(&format!("{scheme}://{rest}")).ok()
    }
}
