//! `agentdex diff`: what changed between two versions of a card, and whether it breaks callers.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use serde_json::json;
use url::Url;

use super::files;
use super::targets::{inspect, is_file};
use crate::card::{self, Surroundings};
use crate::cli::changes::change_lines;
use crate::cli::client::{RegistryClient, ServerArgs};
use crate::cli::network::NetworkArgs;
use crate::cli::terminal::{print, print_json};
use crate::cli::usage::WrongUsage;
use crate::diff::differences;
use crate::model::{ListingRecord, PinnedKeys, Time, format};

/// Where two files are taken to be served, so that their relative URLs can be compared.
const FILE_BASE: &str = "https://card.invalid/.well-known/agent-card.json";

/// The arguments of `agentdex diff`.
#[derive(clap::Args)]
#[command(
    after_help = "Exits with 1 when NEW breaks the callers of OLD, and with 2 when either cannot be read."
)]
pub struct DiffArgs {
    /// The version that callers know: a file (- for standard input), a URL, or a listing's ID or ID@DIGEST
    old: String,
    /// The version to compare with it, in any of the same forms
    new: String,
    /// Print the changes as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    network: NetworkArgs,
}

/// A card's bytes, and the URL that serves them if there is one.
type Served = (Bytes, Option<Url>);

impl DiffArgs {
    /// Compares the two versions, and prints the changes.
    pub async fn run(self) -> Result<ExitCode> {
        let client = RegistryClient::new(self.server)?;
        // Exit status 1 must mean a breaking change and nothing else.
        let unreadable = |typed: &str| WrongUsage(format!("cannot compare {typed}"));
        let old =
            load(&self.old, &client, &self.network).await.with_context(|| unreadable(&self.old))?;
        let new =
            load(&self.new, &client, &self.network).await.with_context(|| unreadable(&self.new))?;
        let [old_base, new_base] = [(&old, &new), (&new, &old)].map(|(own, other)| {
            own.1.clone().or(other.1.clone()).unwrap_or_else(|| FILE_BASE.parse().expect("a URL"))
        });
        let old = record(old.0, old_base).with_context(|| unreadable(&self.old))?;
        let mut new = record(new.0, new_base).with_context(|| unreadable(&self.new))?;
        // A copy on a staging host is no move.
        new.card_url = old.card_url.clone();

        let changes = differences(&old, &new);
        let breaking = changes.iter().filter(|change| change.breaking).count();
        if self.json {
            let answer = json!({"breaking": breaking > 0, "previousDigest": old.digest, "digest": new.digest, "changes": changes});
            print_json(&serde_json::to_string_pretty(&answer)?)?;
        } else {
            changes.iter().flat_map(change_lines).try_for_each(|line| print(&line))?;
            print(&match changes.len() {
                0 => "No change.".to_owned(),
                1 => format!("1 change, {breaking} breaking."),
                all => format!("{all} changes, {breaking} breaking."),
            })?;
        }
        Ok(if breaking > 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }
}

async fn load(typed: &str, client: &RegistryClient, network: &NetworkArgs) -> Result<Served> {
    let (id, digest) = typed
        .trim()
        .split_once('@')
        .map_or((typed.trim(), None), |(id, digest)| (id, Some(digest)));
    let is_id =
        id.contains('-') && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_id && typed != "-" && !Path::new(typed).is_file() {
        load_listing(client, id, digest).await
    } else if is_file(typed) {
        Ok((files::read(Path::new(typed))?.into(), None))
    } else {
        let (report, bytes) = inspect(typed, network, PinnedKeys::None).await?;
        if report.card.is_none() {
            bail!("{}", report.cause().map_or("there is no card", |cause| &cause.message));
        }
        Ok((bytes, report.card_url.and_then(|url| url.parse().ok())))
    }
}

async fn load_listing(client: &RegistryClient, id: &str, digest: Option<&str>) -> Result<Served> {
    let listing = client.get(&format!("/api/v1/agents/{id}")).await?;
    if listing.status == 404 {
        bail!("no file has this name, and no listing has this id");
    }
    let card_url = listing.success()?["cardUrl"].as_str().and_then(|url| url.parse().ok());
    let digest =
        digest.map(|typed| ("digest", format!("sha256:{}", typed.trim_start_matches("sha256:"))));
    let query = serde_urlencoded::to_string(digest.as_slice())?;
    match client.get_bytes(&format!("/api/v1/agents/{id}/card?{query}")).await? {
        (200, bytes) => Ok((bytes, card_url)),
        (404, _) => bail!("the registry keeps no version of this listing with that digest"),
        (status, _) => bail!("the registry answered {status}"),
    }
}

/// Reads a card as it is written. Its signature is left to `check`, since a file has no origin.
fn record(body: Bytes, card_url: Url) -> Result<ListingRecord> {
    let surroundings = Surroundings { card_url: Some(&card_url), ..Surroundings::ANYWHERE };
    let report = card::read(&card::parse(&body)?, surroundings);
    let cause = report.cause().map_or("this is no card", |cause| &cause.message).to_owned();
    Ok(ListingRecord {
        card: report.card.context(cause)?,
        verdict: report.verdict,
        digest: format::digest(&body),
        body,
        ..ListingRecord::new(String::new(), card_url, Time::default())
    })
}
