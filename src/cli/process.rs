//! A serving process's log and signals.

use std::io::IsTerminal;
use std::process::ExitCode;

use tracing_subscriber::EnvFilter;

use crate::app::Node;

/// Starts a node, and stops it in order at SIGTERM or Ctrl-C.
pub async fn run_until_signal(
    start: impl Future<Output = anyhow::Result<Node>>,
) -> anyhow::Result<ExitCode> {
    // Listening begins first: the node answers requests before `start` is done.
    let stop = signal()?;
    tokio::pin!(stop);
    let node = tokio::select! {
        node = start => node?,
        () = &mut stop => return Ok(ExitCode::SUCCESS),
    };
    tokio::select! {
        () = stop => {}
        // A node that went on would look well while its answers grew stale.
        task = node.failure() => anyhow::bail!("the background task `{task}` has died"),
    }
    tracing::info!("stopping; a second signal ends it at once");
    tokio::select! {
        () = node.stop() => Ok(ExitCode::SUCCESS),
        () = signal()? => Ok(ExitCode::FAILURE),
    }
}

#[cfg(unix)]
fn signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}

/// Readable lines for a person at a terminal; JSON for whatever collects them otherwise.
pub fn start_log(filter: EnvFilter) {
    let log = tracing_subscriber::fmt().with_env_filter(filter);
    // By default a failed write, as to a full disk, is reported with a print that panics.
    let log = log.log_internal_errors(false).with_writer(std::io::stderr);
    if std::io::stderr().is_terminal() {
        log.with_target(false).init()
    } else {
        log.json().flatten_event(true).with_span_list(false).init()
    }
}
