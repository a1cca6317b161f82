//! Every request to an address that a stranger chose: the network policy, limits and hop records.

mod address;
mod body;
mod body_share;
mod client;
mod coding;
mod dns;
mod download;
mod error;
mod fetcher;
mod meter;
mod policy;
mod socket;
mod tls;
mod trusted;

pub use dns::{Dns, SystemDns};
pub use download::{Download, Downloaded, LONGEST_RETRY_AFTER};
pub use error::FetchError;
pub use fetcher::{
    FETCH_TIMEOUT, FetchResponse, Fetcher, REQUESTS_PER_HOST, Request, WAKE_TIMEOUT,
};
pub use meter::{ChargeSite, Meter};
pub use policy::{AllowRule, NetworkPolicy};
pub use reqwest::Method;
pub use trusted::trusted_client;
