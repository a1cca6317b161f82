//! Sites: the unit that one party controls.

use url::{Host, Url};

use super::Interface;

/// The registrable domain of a URL's host, or the host itself where it has none.
pub fn site_of(url: &Url) -> &str {
    match url.host() {
        Some(Host::Domain(name)) => {
            let name = name.trim_end_matches('.');
            psl::domain_str(name).unwrap_or(name)
        }
        _ => url.host_str().unwrap_or_default(),
    }
}

/// Scheme, host and port, as in `https://example.com`.
pub fn origin_of(url: &Url) -> String {
    url.origin().ascii_serialization()
}

impl Interface {
    /// The endpoint as an HTTP URL, which is also how the gRPC spellings name their host and port.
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
