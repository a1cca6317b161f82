//! `agentdex check`: the registry's report on a file or an address.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use bytes::Bytes;

use super::files;
use super::report::print_report;
use super::sign::profile_parser;
use super::targets::{fetcher, inspect, is_file, judge};
use crate::card;
use crate::cli::network::NetworkArgs;
use crate::cli::terminal::{self, plain};
use crate::cli::usage::WrongUsage;
use crate::judge::CardSource;
use crate::model::format::Document;
use crate::model::{PinnedKeys, Reach, Report, Severity, SignatureStatus};
use crate::verify::{Profile, default_profiles, validate_pinned_jwks};

/// The arguments of `agentdex check`.
#[derive(clap::Args)]
pub struct CheckArgs {
    /// A card's file (- for standard input), or a domain, an endpoint or a card's URL
    #[arg(value_name = "FILE|URL")]
    target: String,
    /// Print the report as JSON
    #[arg(long, group = "format")]
    json: bool,
    /// A public key set whose keys count as pinned
    #[arg(long, value_name = "FILE")]
    jwks: Option<PathBuf>,
    /// Also exit with 1 on any warning
    #[arg(long)]
    strict: bool,
    /// Print the signed bytes instead of the report: those of the profile given, of the one that
    /// matched, or else of the one that `agentdex sign` uses
    #[arg(long, value_name = "PROFILE", group = "format", require_equals = true)]
    #[arg(value_parser = profile_parser(), ignore_case = true)]
    canonical: Option<Option<Profile>>,
    /// Print the card rewritten for A2A 1.0 instead of the report
    #[arg(long, group = "format")]
    upgrade: bool,
    #[command(flatten)]
    network: NetworkArgs,
}

impl CheckArgs {
    /// Judges the card, and prints the report.
    pub async fn run(self) -> Result<ExitCode> {
        let pinned = self.jwks.as_deref().map(pinned_keys).transpose()?;
        let pins = pinned.as_deref().map_or(PinnedKeys::None, PinnedKeys::Set);
        let (report, bytes) = match is_file(&self.target) {
            true => self.check_file(pins).await?,
            false => inspect(&self.target, &self.network, pins).await?,
        };
        if self.upgrade || self.canonical.is_some() {
            let cause = || plain(report.cause().map_or("no card", |cause| &cause.message));
            let document = report.card.as_ref().and_then(|_| card::parse(&bytes).ok());
            let document = document.with_context(cause)?;
            return match self.canonical {
                Some(profile) => print_canonical(&document, &report, profile),
                None => print_upgraded(&document),
            };
        }
        match self.json {
            true => terminal::print_json(&serde_json::to_string_pretty(&report)?)?,
            false => print_report(&report)?,
        }
        let has_warning =
            report.verdict.findings.iter().any(|one| one.severity <= Severity::Warning);
        let is_invalid = report.verdict.signature.status == SignatureStatus::Invalid;
        Ok(exit_code(report.listable && !is_invalid && !(self.strict && has_warning)))
    }

    async fn check_file(&self, pins: PinnedKeys<'_>) -> Result<(Report, Bytes)> {
        let bytes = files::read(Path::new(&self.target))?;
        let judge = judge(fetcher(&self.network)?);
        let source =
            CardSource { pins, offline: true, ..CardSource::without_origin(Reach::Internal) };
        Ok((judge.judge(&bytes, &source).await, bytes.into()))
    }
}

fn pinned_keys(path: &Path) -> Result<String> {
    let keys = validate_pinned_jwks(&files::read_text(path)?);
    keys.with_context(|| WrongUsage(format!("cannot use --jwks {}", path.display())))
}

fn exit_code(success: bool) -> ExitCode {
    if success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn print_canonical(
    document: &Document,
    report: &Report,
    chosen: Option<Profile>,
) -> Result<ExitCode> {
    let matched = report.verdict.signature.profile.as_deref().and_then(|name| name.parse().ok());
    let profile = chosen.or(matched).unwrap_or_else(|| default_profiles(&document.root)[0]);
    eprintln!("Profile {profile}; the signature is {}.", report.verdict.signature.status);
    io::stdout().write_all(&profile.payload(&document.root))?;
    Ok(ExitCode::SUCCESS)
}

/// Succeeds only if the result meets A2A 1.0.
fn print_upgraded(document: &Document) -> Result<ExitCode> {
    let (upgraded, notes) = card::upgrade(document).context("this is not an agent card")?;
    let text = serde_json::to_string_pretty(&upgraded)?;
    terminal::print_json(&text)?;
    eprintln!("note: signatures, and members that A2A 1.0 does not define, are left out");
    notes.iter().for_each(|note| eprintln!("note: {}", plain(note)));
    let again =
        card::read(&Document::parse(text.as_bytes())?, card::Surroundings::ANYWHERE).verdict;
    for finding in again.findings.iter().filter(|one| one.severity <= Severity::Warning) {
        eprintln!("still to fix: {} {}", plain(&finding.pointer), plain(&finding.message));
    }
    Ok(exit_code(again.schema.conforms_to.iter().any(|version| version == "1.0")))
}
