//! `agentdex add`: registering one address, or a file of them.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::{Value, json};

use super::list_file::{AddressLine, read_list};
use super::placement::{PlacementArgs, registration};
use super::report::{name_and_page, outcome_line};
use crate::cli::changes::change_lines;
use crate::cli::client::{RegistryClient, RegistryResponse, ServerArgs};
use crate::cli::terminal::{print, print_json};
use crate::cli::usage::WrongUsage;
use crate::model::{CardChange, Team};

/// The arguments of `agentdex add`.
#[derive(Args)]
#[command(after_help = "Exits with 1 when any address is refused.")]
pub struct AddArgs {
    /// Domains, endpoints, or the URLs of cards or manifests
    #[arg(value_name = "URL", required_unless_present = "file")]
    urls: Vec<String>,

    /// A file with one address a line, or - for standard input; `#` starts a comment
    #[arg(long, short)]
    file: Option<PathBuf>,

    /// The team that is to manage it [default: as it is, or the credential's only team]
    #[arg(long)]
    team: Option<Team>,

    #[command(flatten)]
    placement: PlacementArgs,

    /// Print one JSON object for each address
    #[arg(long)]
    json: bool,

    /// How many to register at once
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,

    #[command(flatten)]
    server: ServerArgs,
}

impl AddArgs {
    /// Registers each address, and prints what became of it.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let typed = self.urls.into_iter().map(|url| AddressLine { url, ..AddressLine::default() });
        let mut lines = Vec::new();
        for line in
            typed.chain(self.file.as_deref().map(read_list).transpose()?.unwrap_or_default())
        {
            let placement = self.placement.request(&line.options, self.team.as_ref());
            let placement = placement.map_err(|fault| WrongUsage(format!("{line}: {fault}")))?;
            lines.push((registration(&line.url, &placement), line));
        }
        let (client, total) = (&RegistryClient::new(self.server)?, lines.len());
        let progress =
            if total > 1 { ProgressBar::new(total as u64) } else { ProgressBar::hidden() };
        progress.set_style(ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left")?);

        let register = |(body, line): (Value, AddressLine)| async move {
            (client.post("/api/v1/agents", &body).await, line)
        };
        let mut answers = stream::iter(lines).map(register).buffer_unordered(self.jobs.into());
        let (mut added, mut refused) = (0, 0);
        while let Some((answer, line)) = answers.next().await {
            let answer = answer?;
            added += usize::from(answer.status == 201);
            refused += usize::from(answer.status >= 300);
            progress.suspend(|| match self.json {
                true => print_json(&as_json(&line, &answer).to_string()),
                false => print(&as_text(&line, &answer, client)),
            })?;
            progress.inc(1);
        }
        progress.finish_and_clear();
        if total != 1 {
            eprintln!("{added} added, {} refreshed, {refused} refused", total - added - refused);
        }
        Ok(if refused == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}

fn outcome_of(answer: &RegistryResponse) -> &'static str {
    match answer.status {
        201 => "added",
        200 => "refreshed",
        _ => "refused",
    }
}

fn as_json(line: &AddressLine, answer: &RegistryResponse) -> Value {
    let mut object = json!(line);
    object["outcome"] = outcome_of(answer).into();
    object[if answer.status < 300 { "listing" } else { "problem" }] = answer.body.clone();
    object
}

fn as_text(line: &AddressLine, answer: &RegistryResponse, client: &RegistryClient) -> String {
    let member = |name: &str| answer.body[name].as_str().unwrap_or_default();
    let mut result = match answer.status {
        200 | 201 => {
            format!(
                "{} {}",
                name_and_page(client, member("name"), member("id")),
                member("stateReason")
            )
        }
        _ => answer.detail().to_owned(),
    };
    if let Some(more @ 1..) = answer.body["discovered"].as_u64() {
        result = format!("{}, and {more} more from its manifest", result.trim_end());
    }
    let changes: Vec<CardChange> =
        serde_json::from_value(answer.body["changes"].clone()).unwrap_or_default();
    let outcome = if changes.is_empty() { outcome_of(answer) } else { "changed" };
    let first = outcome_line(outcome, line, &result);
    let grave = changes.iter().filter(|change| change.breaking || change.flagged);
    grave.flat_map(change_lines).fold(first, |text, line| format!("{text}\n  {line}"))
}
