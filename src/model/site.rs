//! What a URL says of its publisher: the site, the origin and the folder that one party controls.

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

/// Returns whether a card's new address is more than another spelling of the old one. Giving up
/// HTTPS is, as others can then answer for it. So is another query or letter case, which may be
/// another tenant's. The query of a signed URL changes whenever it is renewed.
pub fn is_move(from: &Url, to: &Url) -> bool {
    from != to
        && (place_of(from) != place_of(to)
            || base_path(from) != base_path(to)
            || to.query().is_some() && to.query() != from.query() && !is_signed(from)
            || (from.scheme(), to.scheme()) == ("https", "http"))
}

/// Returns whether a URL's query seems to hold a signature or an expiry, as those of object stores do.
pub fn is_signed(url: &Url) -> bool {
    url.query_pairs().any(|(name, _)| is_of_signature(&name))
}

fn is_of_signature(parameter: &str) -> bool {
    let name = parameter.to_ascii_lowercase();
    ["sig", "token", "exp", "jwt", "hmac"].iter().any(|sign| name.contains(sign))
}

/// Returns a URL without the parameters that seem to sign it.
pub fn without_signature(url: &Url) -> Url {
    let mut plain = url.clone();
    if is_signed(url) {
        plain.set_query(None);
        for (name, value) in url.query_pairs().filter(|(name, _)| !is_of_signature(name)) {
            plain.query_pairs_mut().append_pair(&name, &value);
        }
    }
    plain
}

/// Returns whether whoever publishes at a card's URL must also control an endpoint. That holds under
/// the card's own folder, and for a card at the root also on every name below its host. Another
/// tenant of the endpoint's host proves nothing.
pub fn controls(card_url: &Url, endpoint: &Url) -> bool {
    let folder = folder_of(card_url);
    let is_below_host = || {
        let rest = host_of(endpoint).strip_suffix(host_of(card_url));
        rest.is_some_and(|rest| rest.ends_with('.')) && site_of(endpoint) == site_of(card_url)
    };
    card_url.query().is_none()
        && lies_under(endpoint, folder)
        && (card_url.origin() == endpoint.origin() || folder.is_empty() && is_below_host())
}

/// Returns whether a URL's path is a publisher's folder or lies in it. The folder has no final slash,
/// and a neighbour's name may start with its own.
pub fn lies_under(url: &Url, folder: &str) -> bool {
    url.path().strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Returns the path under which a card's publisher must be able to publish. A file that is named after
/// its agent, in a folder that others may share, gives only that name.
fn folder_of(card_url: &Url) -> &str {
    let base = base_path(card_url);
    match base.rsplit_once('/') {
        Some((folder, "agent-card.json" | "agent.json" | "card.json" | "card"))
            if !folder.is_empty() =>
        {
            folder
        }
        Some(("" | "/.well-known", name)) if name.ends_with(".json") => "",
        _ => base.strip_suffix(".json").unwrap_or(base),
    }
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

#[cfg(test)]
mod tests {
    use super::controls;

    #[test]
    fn an_address_that_may_be_another_tenants_is_a_move() {
        for (from, to, expected) in [
            ("/c.json?tenant=good", "/c.json?tenant=other", true),
            ("/Alice/c.json", "/alice/c.json", true),
            ("/c.json?v=1", "/c.json", false),
            ("/c.json?date=1&sig=a", "/c.json?date=2&sig=b", false),
            ("/.well-known/agent.json", "/.well-known/agent-card.json", false),
        ] {
            let [from, to] = [from, to].map(|it| format!("https://a.test{it}").parse().unwrap());
            assert_eq!(super::is_move(&from, &to), expected, "{from} {to}");
        }
    }

    #[test]
    fn a_card_controls_the_endpoints_under_it_and_not_a_neighbours() {
        let root = "https://example.com/.well-known/agent-card.json";
        let tenant = "https://example.com/ann/.well-known/agent-card.json";
        for (card, endpoint, expected) in [
            (root, "https://example.com/a2a", true),
            (root, "https://api.example.com/a2a", true),
            (root, "https://example.com:8443/a2a", false),
            (root, "https://myexample.com/a2a", false),
            (tenant, "https://example.com/ann/a2a", true),
            (tenant, "https://example.com/anna/a2a", false),
            (tenant, "https://api.example.com/ann", false),
            ("https://example.com/ann/card.json", "https://example.com/ann", true),
            ("https://example.com/agents/ann.json", "https://example.com/agents/bob", false),
            ("https://example.com/agents/ann.json", "https://example.com/agents/ann/a2a", true),
            ("https://example.com/tides.json", "https://example.com/a2a", true),
            ("https://example.com/ann", "https://example.com/a2a", false),
            ("https://example.com/card.json?user=ann", "https://example.com/a2a", false),
            ("https://ann.example.com/card.json", "https://bob.example.com/a2a", false),
            ("https://github.io/card.json", "https://bob.github.io/a2a", false),
        ] {
            let [card, endpoint] = [card, endpoint].map(|url| url.parse().unwrap());
            assert_eq!(controls(&card, &endpoint), expected, "{card} {endpoint}");
        }
    }
}
