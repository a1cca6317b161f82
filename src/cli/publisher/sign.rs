//! `agentdex sign`: adds signatures to a card, and says which official SDKs will not accept them.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;
use url::Url;

use super::files;
use super::keygen::DEFAULT_KEY_FILE;
use crate::card::{self, Surroundings};
use crate::cli::terminal::plain;
use crate::judge::essential_gap;
use crate::model::Report;
use crate::model::format::{Document, Json};
use crate::verify::{Profile, SigningKey, default_profiles, validate_pinned_jwks};

/// The arguments of `agentdex sign`.
#[derive(Debug, clap::Args)]
pub struct SignArgs {
    /// The card's JSON, or - for standard input
    card: PathBuf,
    /// The private key from `agentdex keygen`
    #[arg(long, value_name = "FILE", default_value = DEFAULT_KEY_FILE, env = "AGENTDEX_KEY")]
    key: PathBuf,
    /// The public key set's URL, to name in the signature. Without it, verifiers look at
    /// /.well-known/jwks.json on the card's origin
    #[arg(long, value_name = "URL", value_parser = key_set_url)]
    jku: Option<Url>,
    /// Write the signed card here, which may be the card itself [default: standard output]
    #[arg(long, short, visible_alias = "out", value_name = "FILE")]
    output: Option<PathBuf>,
    /// Which bytes to sign, one signature each [default: what the official SDKs check, and `served`
    /// if that leaves anything out]
    #[arg(long, value_delimiter = ',', value_parser = profile_parser(), ignore_case = true)]
    profile: Vec<Profile>,
    /// Sign a key set in place of a card, so that a new owner token can pin it at once. Give the
    /// proof that your origin publishes, and a --key that is pinned now
    #[arg(long, value_name = "PROOF", conflicts_with_all = ["profile", "jku"])]
    claim: Option<String>,
}

/// Returns a parser for the name of a signing profile, which lists the names in `--help`.
pub fn profile_parser() -> impl TypedValueParser<Value = Profile> {
    PossibleValuesParser::new(Profile::VARIANTS).try_map(|name| name.parse::<Profile>())
}

fn key_set_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("give a full URL, such as https://example.com/.well-known/jwks.json")
}

impl SignArgs {
    /// Signs the card, and notes which official SDKs will reject the result.
    pub async fn run(self) -> Result<ExitCode> {
        let key = SigningKey::from_private_jwk(&files::read_text(&self.key)?);
        let key = key.with_context(|| format!("cannot sign with {}", self.key.display()))?;
        let bytes = files::read(&self.card)?;
        let mut document = match self.claim {
            Some(_) => {
                validate_pinned_jwks(&String::from_utf8_lossy(&bytes))?;
                Document::parse(&bytes)?
            }
            None => card::parse(&bytes)?,
        };
        if let Some(flaw) = &document.flaw {
            bail!("at {}, {}, so no signature could be valid", plain(&flaw.pointer), flaw.kind);
        }
        let (profiles, notes) = if let Some(proof) = &self.claim {
            document.root.remove("proof");
            document.root.append("proof", Json::String(proof.trim().to_owned().into()));
            (vec![Profile::Served], Vec::new())
        } else {
            let profiles = match self.profile.is_empty() {
                true => default_profiles(&document.root),
                false => self.profile,
            };
            let notes = notes(&document, &profiles);
            (profiles, notes)
        };
        key.sign(&mut document.root, &profiles, self.jku.as_ref().map(Url::as_str));

        let mut signed = serde_json::to_string_pretty(&document.root)? + "\n";
        if self.claim.is_none() && card::parse(signed.as_bytes()).is_err() {
            signed = serde_json::to_string(&document.root)?;
            card::parse(signed.as_bytes()).context("the signed card would be refused")?;
        }
        match &self.output {
            Some(path) => {
                let is_key =
                    path.exists() && path.canonicalize().ok() == self.key.canonicalize().ok();
                ensure!(!is_key, "--output names the private key, which would be lost");
                files::write(path, &signed)?;
            }
            None => io::stdout().write_all(signed.as_bytes())?,
        }
        let names: Vec<_> = profiles.iter().map(|profile| profile.as_str()).collect();
        eprintln!("Signed with the key {} as {}.", plain(key.kid()), names.join(", "));
        notes.iter().for_each(|note| eprintln!("note: {}", plain(note)));
        Ok(ExitCode::SUCCESS)
    }
}

fn notes(document: &Document, profiles: &[Profile]) -> Vec<String> {
    let card = &document.root;
    let report = card::read(document, Surroundings::ANYWHERE);
    let mut notes = Vec::from_iter(report.cause().map(|cause| cause.message.clone()));
    let is_signed =
        |wanted: Profile| profiles.iter().any(|one| one.payload(card) == wanted.payload(card));
    if let Some(reason) = sdk_objection(card, &report) {
        notes.push(format!(
            "The current Python and JS SDKs may reject the signature, because {reason}. Sign the \
             output of `agentdex check --upgrade` instead."
        ));
    } else if !is_signed(Profile::Sdk1) {
        notes.push(
            "The current Python and JS SDKs check the profile sdk1, which is not signed.".into(),
        );
    } else if !is_signed(Profile::JsTyped) {
        notes.push(
            "The JS SDK accepts the signature on the card's JSON, but not on what its card resolver \
             returns, because its verifier then loses `securitySchemes`. `--profile \
             sdk1,js-typed,served` satisfies it, at the price of a signature that leaves them out."
                .into(),
        );
    }
    let gaps: Option<Vec<_>> = profiles.iter().map(|one| essential_gap(card, *one)).collect();
    if let Some([part, ..]) = gaps.as_deref() {
        notes.push(format!(
            "No signature covers {part}, so a registry will not call the card verified. Add `served` \
             to --profile, or leave --profile out."
        ));
    }
    if let Some(weakest) = profiles.iter().map(|one| one.uncovered(card)).max_by_key(Vec::len)
        && let Some(first) = weakest.first()
    {
        notes.push(format!(
            "A signature for the SDKs leaves out {} of the card's values, starting with {first}, so \
             their clients would not notice a change there.",
            weakest.len()
        ));
    }
    notes
}

/// The SDKs verify the card as they parsed it, so whatever they translate or refuse changes the bytes.
fn sdk_objection(card: &Json, report: &Report) -> Option<String> {
    const MISREAD: [&str; 5] =
        ["snake-case", "wrong-type", "several-alternatives", "legacy-scheme", "contradicting-copy"];
    let has = |holder: &Json, name| holder.get(name).is_some_and(|value| !value.is_empty());
    if !has(card, "supportedInterfaces") {
        return Some(
            "they convert a card without `supportedInterfaces` to A2A 1.0 before verifying".into(),
        );
    }
    let skills = card.get("skills").map_or(&[][..], Json::elements);
    let schemes = card.get("securitySchemes").map_or(&[][..], Json::members);
    let has_old_security = |holder| has(holder, "security") && !has(holder, "securityRequirements");
    let has_old_flag = card.get("supportsAuthenticatedExtendedCard") == Some(&Json::Bool(true))
        && card.get("capabilities").is_none_or(|found| !has(found, "extendedAgentCard"));
    if has_old_flag
        || skills.iter().chain([card]).any(has_old_security)
        || schemes.iter().any(|(_, scheme)| has(scheme, "type") || has(scheme, "scheme"))
    {
        return Some("they translate its 0.3 security members before verifying".into());
    }
    let misread =
        report.verdict.findings.iter().find(|one| MISREAD.contains(&one.code.as_str()))?;
    Some(format!("they rewrite or refuse {} ({})", misread.pointer, misread.code))
}
