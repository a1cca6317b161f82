//! Every request to an address that a stranger chose: the network policy, limits and hop records.

mod address;
mod body;
mod client;
mod dns;
mod download;
mod error;
mod fetcher;
mod meter;
mod policy;
mod socket;

pub use dns::{Dns, SystemDns};
pub use download::{Download, Downloaded, LONGEST_RETRY_AFTER};
pub use error::FetchError;
pub use fetcher::{FETCH_TIMEOUT, FetchResponse, Fetcher, REQUESTS_PER_HOST, Request};
pub use meter::{ChargeSite, Meter};
pub use policy::{AllowRule, NetworkPolicy};
pub use reqwest::Method;

/// A client outside the network policy, only for hosts that the operator configures.
#[expect(deprecated, reason = "ring builds in seconds and needs only a C compiler")]
pub fn trusted_client() -> reqwest::ClientBuilder {
    // Fails only when a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().user_agent(concat!("agentdex/", env!("CARGO_PKG_VERSION")))
}
