//! `agentdex search` and `show`.

#[derive(clap::Args)]
pub struct SearchArgs {}

pub type ShowArgs = SearchArgs;

impl SearchArgs {
    pub async fn run(self) -> anyhow::Result<std::process::ExitCode> {
        anyhow::bail!("there is no index")
    }
}
