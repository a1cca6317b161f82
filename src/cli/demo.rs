//! `agentdex demo`: a temporary registry that really crawls invented agents on loopback.

use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use url::Url;

use super::network::NetworkArgs;
use super::node::NodeArgs;
use super::process::run_until_signal;
use super::terminal::print;
use crate::app::{Config, DataDir, Node};
use crate::model::{PlacementRequest, Principal};

/// The arguments of `agentdex demo`.
#[derive(Args)]
pub struct DemoArgs {
    #[command(flatten)]
    node: NodeArgs,
}

impl DemoArgs {
    /// Runs the demo until it is stopped.
    pub async fn run(mut self) -> anyhow::Result<ExitCode> {
        let folder = tempfile::Builder::new().prefix("agentdex-demo-").tempdir()?;
        let data_dir = DataDir::at(folder.path());
        let network = NetworkArgs { only_allowed: true, ..NetworkArgs::default() }.with_loopback();
        self.node.models.keep_in_cache()?;
        let mut config = self.node.config(&data_dir, &network)?;
        let agents = crate::demo::start().await?;
        let urls = agents.urls();
        urls.iter().for_each(|url| config.settings.policy.open_to_anyone(url));

        let outcome = run_until_signal(start(config, &urls)).await;
        agents.stop().await;
        outcome
    }
}

async fn start(config: Config, urls: &[Url]) -> anyhow::Result<Node> {
    let mut node = Node::start(config).await?;
    // Done later, it would go over the new listings and void their first probes.
    node.registry.maintenance.rejudge_after_upgrade().await?;
    for url in urls {
        let (operator, placement) = (Principal::operator(), PlacementRequest::default());
        let listed = node.registry.submissions.register(&operator, url.as_str(), &placement).await;
        let listing = listed.with_context(|| format!("cannot list {url}"))?.listing;
        // A new listing reaches the home page only by the operator's choice.
        if listing.verdict.signature.verified {
            node.registry.moderation.mark_official(&operator, &listing.id, None).await?;
        }
    }
    node.registry.search.sync_index().await?;
    node.start_jobs().await?;
    let settings = &node.registry.settings;
    print(&format!(
        "agentdex is running at {} with {} invented agents.\n\
         The admin token is {}\n\n\
         The demo crawls only this machine, and forgets everything when you stop it with Ctrl-C.\n\
         For real agents, run `agentdex serve`, then `agentdex add example.com`.",
        settings.url("/"),
        urls.len(),
        settings.admin_token,
    ))?;
    Ok(node)
}
