//! `agentdex serve`.

use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use url::Url;

use super::client::parse_server;
use super::network::NetworkArgs;
use super::node::NodeArgs;
use super::process::run_until_signal;
use super::storage::StorageArgs;
use super::terminal::print;
use crate::app::Node;
use crate::model::Principal;
use crate::registry::search::MeiliSettings;

/// The arguments of `agentdex serve`.
#[derive(Args)]
#[command(after_help = "In a variable, commas separate the values of a setting that repeats; \
    in AGENTDEX_SOURCE, spaces do. A switch takes true or false.")]
pub struct ServeArgs {
    #[command(flatten)]
    node: NodeArgs,

    /// Add a manifest, change feed or list of agents to crawl on schedule (repeats)
    #[arg(long, env = "AGENTDEX_SOURCE", value_name = "URL", help_heading = "Crawling")]
    source: Vec<String>,

    /// Copy agents and skills to this Meilisearch, which then answers suggestions
    #[arg(long, env = "AGENTDEX_MEILI_URL", value_name = "URL", value_parser = parse_server, help_heading = "Search")]
    meili_url: Option<Url>,

    /// Meilisearch's API key
    #[arg(
        long,
        env = "AGENTDEX_MEILI_KEY",
        hide_env_values = true,
        value_name = "KEY",
        help_heading = "Search"
    )]
    meili_key: Option<String>,

    #[command(flatten)]
    storage: StorageArgs,

    #[command(flatten)]
    network: NetworkArgs,
}

impl ServeArgs {
    /// Runs the registry until it is stopped.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (data_dir, database_url) = (self.storage.data_dir(), self.storage.database_url()?);
        let (_lock, has_admin_token) = (data_dir.lock()?, self.node.has_admin_token());
        let mut config = self.node.config(&data_dir, &self.network)?;
        config.database_url = database_url;
        config.search.meili = self.meili_url.map(|url| MeiliSettings {
            url: url.as_str().trim_end_matches('/').to_owned(),
            key: self.meili_key,
        });
        run_until_signal(async {
            let mut node = Node::start(config).await?;
            for source in self.source.iter().flat_map(|urls| urls.split_whitespace()) {
                node.registry
                    .sources
                    .add(&Principal::operator(), source)
                    .await
                    .with_context(|| format!("--source {source}"))?;
            }
            node.start_jobs().await?;
            print(&format!("agentdex is running at {}", node.registry.settings.url("/")))?;
            if !has_admin_token {
                print(&format!("The admin token is in {}", data_dir.admin_token_file().display()))?;
            }
            Ok(node)
        })
        .await
    }
}
