//! The command line. Exit status: 0 success, 1 the answer is no, 2 wrong usage.

mod admin_token;
mod backup;
mod branding;
mod changes;
mod client;
mod demo;
mod listings;
mod models;
mod network;
mod node;
mod process;
mod publisher;
mod search;
mod serve;
mod storage;
mod terminal;
mod usage;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use usage::WrongUsage;

/// A registry of A2A agents: it crawls agent cards, verifies their signatures, and finds agents by
/// their skills.
#[derive(Parser)]
#[command(name = "agentdex", version, max_term_width = 100)]
#[command(
    after_help = "Start with `agentdex demo`. Exit status: 0 success, 1 the answer is no, 2 wrong usage."
)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the registry
    Serve(Box<serve::ServeArgs>),
    /// Run a temporary registry filled with invented agents
    Demo(Box<demo::DemoArgs>),
    /// Judge a card in a file or at a URL
    Check(publisher::CheckArgs),
    /// Compare two versions of a card, and fail if the new one breaks callers
    Diff(publisher::DiffArgs),
    /// Make a signing key and its key set
    Keygen(publisher::KeygenArgs),
    /// Sign a card
    Sign(publisher::SignArgs),
    /// Register agents with a running registry
    Add(listings::AddArgs),
    /// Remove agents from a running registry
    Remove(listings::RemoveArgs),
    /// Make a team's listings equal a file
    Sync(listings::SyncArgs),
    /// Search a running registry
    Search(search::SearchArgs),
    /// Show one listing of a running registry
    Show(search::ShowArgs),
    /// Write everything that cannot be derived to one file, while the registry runs
    Backup(backup::BackupArgs),
    /// Load a backup into an empty SQLite or PostgreSQL database
    Restore(backup::RestoreArgs),
    /// Print a completion script for a shell
    #[command(after_help = "To load it:
  bash  source <(agentdex completions bash)
  zsh   source <(agentdex completions zsh)
  fish  agentdex completions fish | source")]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

impl Cli {
    /// Runs the command, prints its error if it fails, and returns the exit status.
    pub async fn run(self) -> ExitCode {
        let outcome = match self.command {
            Command::Serve(args) => args.run().await,
            Command::Demo(args) => args.run().await,
            Command::Check(args) => args.run().await,
            Command::Diff(args) => args.run().await,
            Command::Keygen(args) => args.run().await,
            Command::Sign(args) => args.run().await,
            Command::Add(args) => args.run().await,
            Command::Remove(args) => args.run().await,
            Command::Sync(args) => args.run().await,
            Command::Search(args) => args.run().await,
            Command::Show(args) => args.run().await,
            Command::Backup(args) => args.run().await,
            Command::Restore(args) => args.run().await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "agentdex", &mut script);
                terminal::print(&String::from_utf8_lossy(&script)).map(|()| ExitCode::SUCCESS)
            }
        };
        outcome.unwrap_or_else(|error| {
            eprintln!("error: {}", terminal::plain(&format!("{error:#}")));
            if error.is::<WrongUsage>() { ExitCode::from(2) } else { ExitCode::FAILURE }
        })
    }
}
