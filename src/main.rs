use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    tokio::spawn(return_free_memory());
    agentdex::cli::Cli::parse().run().await
}

/// Left to itself, mimalloc keeps what a burst of work has freed until the next burst.
async fn return_free_memory() {
    loop {
        tokio::time::sleep(Duration::from_secs(5)).await;
        mimalloc::collect(true);
    }
}
