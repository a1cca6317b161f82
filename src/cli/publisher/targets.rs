//! The files and addresses that `check` and `diff` are given.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;

use crate::cli::network::NetworkArgs;
use crate::config::is_loopback;
use crate::fetch::{Fetcher, SystemDns};
use crate::judge::{Address, Inspector, Judge};
use crate::model::{Clock, PinnedKeys, Reach, Report};

/// Longer than any one command.
const KEY_TTL: Duration = Duration::from_secs(600);

/// Finds the card at an address, and returns the report on it and its bytes.
pub async fn inspect(
    typed: &str,
    network: &NetworkArgs,
    pins: PinnedKeys<'_>,
) -> Result<(Report, Bytes)> {
    let address = match Address::parse(typed) {
        Ok(address) => address,
        Err(report) => return Ok((*report, Bytes::new())),
    };
    let fetcher = match is_loopback(&address.url) {
        true => fetcher(&network.clone().with_loopback())?,
        false => fetcher(network)?,
    };
    let inspector = Inspector::new(fetcher.clone(), judge(fetcher));
    let found = inspector.inspect(&address, Reach::Internal, pins).await;
    Ok((found.report, found.page.map(|page| page.body).unwrap_or_default()))
}

/// Returns a fetcher that keeps to the network policy in the arguments.
pub fn fetcher(network: &NetworkArgs) -> Result<Fetcher> {
    let user_agent = concat!("agentdex/", env!("CARGO_PKG_VERSION"));
    Fetcher::new(network.policy(), Arc::new(SystemDns::default()), user_agent)
}

/// Returns a judge for one command.
pub fn judge(fetcher: Fetcher) -> Judge {
    Judge::new(fetcher, Clock::default(), KEY_TTL)
}

/// Returns whether the target names a file. A mistyped file name must not be looked up as a domain.
pub fn is_file(target: &str) -> bool {
    let first = target.trim().split(['/', '\\']).next().unwrap_or_default();
    let could_be_host =
        first.contains(['.', ':']) && !first.starts_with('.') || first == "localhost";
    target == "-"
        || Path::new(target).is_file()
        || first.to_lowercase().ends_with(".json")
        || (!could_be_host && (first != target.trim() || Path::new(first).exists()))
}
