//! The arguments that `serve` and `demo` share, and the node that they describe.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use clap::Args;
use clap::builder::BoolishValueParser;
use ipnet::IpNet;
use tracing_subscriber::EnvFilter;
use url::Url;

use super::admin_token::check_admin_token;
use super::branding::BrandingArgs;
use super::client::parse_server;
use super::models::ModelArgs;
use super::network::NetworkArgs;
use super::process::start_log;
use super::usage::WrongUsage;
use crate::app::{Config, ConfigFile, DataDir};
use crate::fetch::SystemDns;
use crate::model::{Clock, origin_of};
use crate::registry::Settings;
use crate::sso::SsoSettings;

/// The options of a node.
#[derive(Args)]
pub struct NodeArgs {
    /// The address and port to listen on; 0.0.0.0:8080 also takes calls from other machines
    #[arg(
        long,
        env = "AGENTDEX_LISTEN",
        value_name = "HOST:PORT",
        default_value = "127.0.0.1:8080"
    )]
    listen: String,

    /// The URL at which callers reach the registry, which may have a path [default: the listening address]
    #[arg(long, env = "AGENTDEX_PUBLIC_URL", value_name = "URL", value_parser = parse_public_url)]
    public_url: Option<Url>,

    /// A TOML file of the settings that are tables, such as those for sign-in
    #[arg(long, env = "AGENTDEX_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,

    /// The operator's token, of 16 random characters or more [default: made at first start, and kept in the data folder]
    #[arg(long, env = "AGENTDEX_ADMIN_TOKEN", hide_env_values = true, value_name = "TOKEN", value_parser = parse_token)]
    admin_token: Option<String>,

    /// Give nothing to a caller with no API key
    #[arg(long, env = "AGENTDEX_PRIVATE", value_parser = BoolishValueParser::new())]
    private: bool,

    /// Show a new listing, and each change to its card, only once the operator has approved it
    #[arg(long, env = "AGENTDEX_REQUIRE_APPROVAL", value_parser = BoolishValueParser::new())]
    require_approval: bool,

    /// Requests a minute from one address with no credential
    #[arg(long, env = "AGENTDEX_RATE_LIMIT", value_name = "N", default_value = "600")]
    rate_limit: NonZeroU32,

    /// Listings that one registrable domain may have, unless the operator adds them
    #[arg(long, env = "AGENTDEX_SITE_QUOTA", value_name = "N", default_value_t = 200)]
    site_quota: u32,

    /// MiB that the cards of one registrable domain may have together, beyond 32 KiB each
    #[arg(long, env = "AGENTDEX_SITE_BUDGET", value_name = "MIB", default_value_t = 16)]
    site_budget: u32,

    /// Believe X-Forwarded-For from this address or CIDR range (repeats)
    #[arg(long, env = "AGENTDEX_TRUSTED_PROXY", value_name = "RANGE", value_delimiter = ',', value_parser = parse_range)]
    trusted_proxy: Vec<IpNet>,

    /// Offer this ARD registry's base URL as a referral (repeats)
    #[arg(long, env = "AGENTDEX_ARD_PEER", value_name = "URL", value_delimiter = ',', value_parser = parse_server)]
    ard_peer: Vec<Url>,

    /// Which lines to log, such as debug or warn,agentdex::jobs=debug
    #[arg(long, env = "AGENTDEX_LOG", value_name = "FILTER", default_value = "warn,agentdex=info", value_parser = str::parse::<EnvFilter>)]
    log: EnvFilter,

    /// How often each card is fetched, such as 30m or 2s
    #[arg(long, env = "AGENTDEX_REFRESH_INTERVAL", value_name = "TIME", default_value = "30m", value_parser = parse_interval, help_heading = "Crawling")]
    refresh_interval: Duration,

    /// Let a card's Cache-Control put off its refresh this long [default: the refresh interval]
    #[arg(long, env = "AGENTDEX_MAX_REFRESH_INTERVAL", value_name = "TIME", value_parser = parse_interval, help_heading = "Crawling")]
    max_refresh_interval: Option<Duration>,

    /// How often each agent's endpoints are probed [default: the refresh interval]
    #[arg(long, env = "AGENTDEX_PROBE_INTERVAL", value_name = "TIME", value_parser = parse_interval, help_heading = "Crawling")]
    probe_interval: Option<Duration>,

    /// Never probe endpoints; health stays unchecked
    #[arg(long, env = "AGENTDEX_NO_PROBES", value_parser = BoolishValueParser::new(), help_heading = "Crawling")]
    no_probes: bool,

    #[command(flatten)]
    branding: BrandingArgs,

    #[command(flatten)]
    pub models: ModelArgs,
}

impl NodeArgs {
    /// Returns a node's configuration on SQLite and the embedded index. It also starts the log.
    pub fn config(self, data_dir: &DataDir, network: &NetworkArgs) -> anyhow::Result<Config> {
        start_log(self.log);
        let file = self.config.as_deref().map(crate::config::load).transpose();
        let ConfigFile { sign_in, tokens, grants, fetch, kubernetes } =
            file.map_err(|error| WrongUsage(error.to_string()))?.unwrap_or_default();
        let sso = SsoSettings::new(sign_in, tokens, grants).map_err(|fault| {
            WrongUsage(format!("{}, {fault}", self.config.unwrap_or_default().display()))
        })?;
        // The crawler keeps hundreds of sockets open, and the usual soft limit is 1,024 files.
        rlimit::increase_nofile_limit(65_536)?;
        let (admin_token, remedy) = match self.admin_token {
            Some(token) => {
                (token, "give a random one, such as from `openssl rand -hex 24`".to_owned())
            }
            None => (
                data_dir.admin_token()?,
                format!("delete {} to have a token made", data_dir.admin_token_file().display()),
            ),
        };
        check_admin_token(&admin_token).map_err(|fault| anyhow!("{fault}; {remedy}"))?;
        let listener = TcpListener::bind(&self.listen).with_context(|| {
            format!("cannot listen on {}; give --listen a free HOST:PORT", self.listen)
        })?;
        let in_cluster = kubernetes.iter().map(|cluster| cluster.allow_rule());
        let network = network.clone().with_direct_access(in_cluster.collect());
        let settings = Settings {
            public_url: self.public_url.map_or_else(|| local_url(&listener), Ok)?,
            admin_token,
            sso,
            policy: network.policy(),
            fetch_profiles: fetch,
            refresh_interval: self.refresh_interval,
            max_refresh_interval: self.max_refresh_interval.unwrap_or(self.refresh_interval),
            probes: !self.no_probes,
            probe_interval: self.probe_interval.unwrap_or(self.refresh_interval),
            private: self.private,
            require_approval: self.require_approval,
            site_quota: self.site_quota,
            site_budget: u64::from(self.site_budget) << 20,
            requests_per_minute: self.rate_limit,
            ard_peers: self.ard_peer,
            kubernetes,
            branding: Arc::new(self.branding.read()?),
        };
        Ok(Config {
            listener,
            trusted_proxies: self.trusted_proxy,
            database_url: data_dir.database_url(),
            settings,
            search: self.models.settings(data_dir),
            dns: Arc::new(SystemDns::default()),
            clock: Clock::default(),
        })
    }

    /// Returns whether the admin token was given, and so is not the one in the data folder.
    pub fn has_admin_token(&self) -> bool {
        self.admin_token.is_some()
    }
}

fn local_url(listener: &TcpListener) -> anyhow::Result<Url> {
    let bound = listener.local_addr()?;
    let ip = if bound.ip().is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { bound.ip() };
    Ok(Url::parse(&format!("http://{}", SocketAddr::new(ip, bound.port())))?)
}

/// The path goes into pages, cookies and robots.txt as it is, so it may hold nothing to escape.
fn parse_public_url(typed: &str) -> Result<Url, String> {
    let url = parse_server(typed)?;
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    if url.as_str() != format!("{}{}", origin_of(&url), url.path()) {
        Err("give no user, query or fragment, such as https://agents.example.com".to_owned())
    } else if url.path().contains("//") || !url.path().bytes().all(is_plain) {
        Err("give a path of ASCII letters, digits and -._~, such as /tools/agents".to_owned())
    } else {
        Ok(url)
    }
}

fn parse_token(typed: &str) -> Result<String, &'static str> {
    match typed.trim() {
        "" => Err("the token is empty"),
        token if !token.is_ascii() => Err("it must be ASCII, to fit in an HTTP header"),
        token => Ok(token.to_owned()),
    }
}

fn parse_range(typed: &str) -> Result<IpNet, ipnet::AddrParseError> {
    typed.trim().parse::<IpAddr>().map(IpNet::from).or_else(|_| typed.trim().parse())
}

fn parse_interval(typed: &str) -> Result<Duration, String> {
    let interval = humantime::parse_duration(typed.trim()).map_err(|error| error.to_string())?;
    let sane = Duration::from_secs(1)..=Duration::from_secs(30 * 24 * 3600);
    if sane.contains(&interval) {
        Ok(interval)
    } else {
        Err("it must be from 1s to 30days".to_owned())
    }
}
