//! Every request to an address that a stranger chose: the network policy, limits and hop records.

mod address;
mod body;
mod body_share;
mod client;
mod coding;
mod dialer;
mod dns;
mod download;
mod error;
mod fetcher;
mod meter;
mod oauth;
mod policy;
mod profile;
mod profile_access;
mod profile_settings;
mod proxy;
mod request;
mod socket;
mod tls;
mod transport;
mod trusted;

pub use dns::{Dns, SystemDns};
pub use download::{Download, Downloaded, LONGEST_RETRY_AFTER, SentCredential};
pub use error::FetchError;
pub use fetcher::{Fetcher, ProfileChoice};
pub use meter::{ChargeSite, Meter};
pub use policy::{AllowRule, NetworkPolicy};
pub use profile_access::ProfileAccess;
pub use profile_settings::ProfileSettings;
pub use proxy::ProxyUrl;
pub use request::{FETCH_TIMEOUT, Request, WAKE_TIMEOUT};
pub use reqwest::Method;
pub use transport::{FetchResponse, REQUESTS_PER_HOST};
pub use trusted::trusted_client;
