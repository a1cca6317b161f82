//! The HTTP client for hosts that the operator configures.

/// Starts a client that the network policy does not guard, so it must never be given an address
/// that a stranger chose. TLS is rustls with AWS-LC, and trusts the system's root certificates.
pub fn trusted_client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().user_agent(concat!("agentdex/", env!("CARGO_PKG_VERSION")))
}
