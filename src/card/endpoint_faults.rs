//! Endpoints that the registry can read, but that an SDK cannot call as the card gives them.

use url::{Host, Url};

use crate::model::{BINDING_GRPC, BINDING_HTTP_JSON, Interface, WELL_KNOWN_PATHS};

/// Returns the code and the advice for each fault of an endpoint. `written` is its URL in the card.
pub(super) fn of(
    written: &str,
    interface: &Interface,
    card_url: Option<&Url>,
) -> Vec<(&'static str, &'static str)> {
    let url = interface.http_url().filter(|_| !interface.url.starts_with('/'));
    let holds = |test: &dyn Fn(&Url) -> bool| url.as_ref().is_some_and(test);
    let path = written.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
    let is_rest = interface.protocol_binding == BINDING_HTTP_JSON;
    let is_plain =
        interface.protocol_binding != BINDING_GRPC && holds(&|url| url.scheme() == "http");
    let secure_card = card_url.filter(|card| card.scheme() == "https" && is_plain);
    let is_card_host = secure_card.is_some_and(|card| holds(&|url| url.host() == card.host()));
    let is_unspecified = |url: &Url| match url.host() {
        Some(Host::Ipv4(address)) => address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_unspecified(),
        _ => false,
    };
    let faults = [
        (
            written.starts_with('/'),
            "relative-endpoint",
            "is relative, and SDKs do not resolve it against the card's address. Give a full URL",
        ),
        (
            interface.without_operation().is_some(),
            "operation-endpoint",
            "is the path of one operation. SDKs send every request to an endpoint, or add the \
             operation's path to it, so their other calls fail. Give the URL that takes them all",
        ),
        (
            WELL_KNOWN_PATHS.iter().any(|ending| path.ends_with(ending)),
            "card-as-endpoint",
            "is the address of a card. Give the URL that takes the agent's calls",
        ),
        (
            is_rest && holds(&|url| url.query().is_some() || url.fragment().is_some()),
            "query-in-endpoint",
            "has a query or a fragment, after which SDKs add the paths of HTTP+JSON. Leave it out",
        ),
        (
            is_rest && interface.protocol_version.starts_with("0.") && path.ends_with("/v1"),
            "version-in-endpoint",
            "ends in /v1, which 0.3 clients add themselves. Leave it out, unless it is there twice",
        ),
        (
            holds(&is_unspecified),
            "listening-endpoint",
            "is an address to listen on, not one to call. Give the agent's public address",
        ),
        (
            is_card_host,
            "insecure-endpoint",
            "has the scheme http, although its host serves the card over https. A proxy that ends \
             TLS often causes this: have the agent trust its X-Forwarded-Proto, or give the https URL",
        ),
        (
            secure_card.is_some() && !is_card_host,
            "insecure-endpoint",
            "has the scheme http, so calls and credentials travel unprotected, and some clients \
             refuse it. Give an https URL",
        ),
    ];
    faults.into_iter().filter(|fault| fault.0).map(|(_, code, advice)| (code, advice)).collect()
}
