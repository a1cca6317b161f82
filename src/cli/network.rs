//! The network policy's arguments.

use std::ffi::OsStr;

use clap::builder::{BoolishValueParser, TypedValueParser};
use clap::error::ErrorKind;
use clap::{Arg, Args, Command};

use crate::fetch::{AllowRule, NetworkPolicy, ProxyUrl};

/// The arguments that say which networks may be reached.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Network policy")]
pub struct NetworkArgs {
    /// Also reach this CIDR range, host or pattern, such as 10.0.0.0/8 or *.corp.example (repeats)
    #[arg(long, env = "AGENTDEX_ALLOW", value_name = "RANGE|HOST", value_delimiter = ',')]
    pub allow: Vec<AllowRule>,

    /// Reach nothing but what --allow names
    #[arg(long, env = "AGENTDEX_ONLY_ALLOWED", value_parser = BoolishValueParser::new())]
    pub only_allowed: bool,

    /// Reach agents through this HTTP proxy, such as http://proxy.corp.example:3128
    #[arg(long, env = "AGENTDEX_PROXY", hide_env_values = true, value_name = "URL", value_parser = ProxyParser)]
    pub proxy: Option<ProxyUrl>,

    /// Reach this CIDR range, host or pattern without the proxy (repeats)
    #[arg(long, env = "AGENTDEX_NO_PROXY", value_name = "RANGE|HOST", value_delimiter = ',')]
    pub no_proxy: Vec<AllowRule>,
}

impl NetworkArgs {
    /// Also allows the loopback addresses.
    pub fn with_loopback(mut self) -> Self {
        self.allow.extend(["127.0.0.0/8", "::1"].map(|range| range.parse().expect("a CIDR range")));
        self
    }

    /// Also allows these hosts, and reaches them without the proxy.
    pub fn with_direct_access(mut self, hosts: Vec<AllowRule>) -> Self {
        self.allow.extend(hosts.clone());
        self.no_proxy.extend(hosts);
        self
    }

    /// Returns the network policy that the arguments describe.
    pub fn policy(&self) -> NetworkPolicy {
        NetworkPolicy::new(self.allow.clone(), self.only_allowed)
            .with_proxy(self.proxy.clone(), self.no_proxy.clone())
    }
}

/// Reads `--proxy`. Clap's own error would quote the value, which may hold a password.
#[derive(Clone)]
struct ProxyParser;

impl TypedValueParser for ProxyParser {
    type Value = ProxyUrl;

    fn parse_ref(
        &self,
        command: &Command,
        _: Option<&Arg>,
        typed: &OsStr,
    ) -> Result<ProxyUrl, clap::Error> {
        typed.to_string_lossy().parse().map_err(|advice| {
            command
                .clone()
                .error(ErrorKind::ValueValidation, format!("invalid value for --proxy: {advice}"))
        })
    }
}
