//! `agentdex add`: registering one address, or a file of them.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Args;
use futures_util::{StreamExt, stream};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};

use super::changes::change_lines;
use super::client::{RegistryClient, RegistryResponse, ServerArgs};
use super::terminal::{plain, print, print_json};
use super::usage::WrongUsage;
use crate::model::CardChange;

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

    /// Print one JSON object for each address
    #[arg(long)]
    json: bool,

    /// How many to register at once
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,

    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
struct AddressLine {
    #[serde(rename = "line", skip_serializing_if = "Option::is_none")]
    number: Option<usize>,
    url: String,
}

impl AddArgs {
    /// Registers each address, and prints what became of it.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let mut lines: Vec<AddressLine> =
            self.urls.into_iter().map(|url| AddressLine { number: None, url }).collect();
        if let Some(file) = &self.file {
            let bytes = read(file)
                .map_err(|error| WrongUsage(format!("cannot read {}: {error}", file.display())))?;
            lines.extend(addresses_in(&bytes));
        }
        let (client, total) = (&RegistryClient::new(self.server)?, lines.len());
        let progress =
            if total > 1 { ProgressBar::new(total as u64) } else { ProgressBar::hidden() };
        progress.set_style(ProgressStyle::with_template("{wide_bar} {pos}/{len}, {eta} left")?);

        let register = |line: AddressLine| async move {
            (client.post("/api/v1/agents", &json!({"url": line.url})).await, line)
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

fn read(file: &Path) -> std::io::Result<Vec<u8>> {
    if file != Path::new("-") {
        return std::fs::read(file);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}

fn addresses_in(bytes: &[u8]) -> Vec<AddressLine> {
    let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
    let line = |(at, text): (usize, &str)| {
        // A `#` inside an address starts its fragment, which means nothing here either.
        let url = text
            .split('#')
            .next()?
            .trim_matches(|c: char| c.is_whitespace() || ",;\"\u{200b}".contains(c));
        (!url.is_empty()).then(|| AddressLine { number: Some(at + 1), url: url.to_owned() })
    };
    text.split(['\n', '\r']).enumerate().filter_map(line).collect()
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
        200 | 201 => format!(
            "{} ({}) {}",
            member("name"),
            client.url(&format!("/agents/{}", member("id"))),
            member("stateReason")
        ),
        _ => answer.detail().to_owned(),
    };
    if let Some(more @ 1..) = answer.body["discovered"].as_u64() {
        result = format!("{}, and {more} more from its manifest", result.trim_end());
    }
    let place = line.number.map(|number| format!("line {number}, ")).unwrap_or_default();
    let changes: Vec<CardChange> =
        serde_json::from_value(answer.body["changes"].clone()).unwrap_or_default();
    let outcome = if changes.is_empty() { outcome_of(answer) } else { "changed" };
    let first = plain(format!("{outcome:<9}  {place}{}: {result}", line.url).trim_end());
    let grave = changes.iter().filter(|change| change.breaking || change.flagged);
    grave.flat_map(change_lines).fold(first, |text, line| format!("{text}\n  {line}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        let text = "\u{feff}# agents\r\n\r\n  a.example  # ours\r\n\"https://b.example/x\",\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let line = |number, url: &str| AddressLine { number: Some(number), url: url.to_owned() };
        for saved in [text.as_bytes(), &utf16, text.replace("\r\n", "\r").as_bytes()] {
            assert_eq!(addresses_in(saved), [line(3, "a.example"), line(4, "https://b.example/x")]);
        }
    }
}
