//! `agentdex keygen`: a signing key, and the key set to publish.

use std::path::{self, Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::NonEmptyStringValueParser;
use serde_json::{Value, json};

use super::files;
use crate::cli::terminal::plain;
use crate::verify::{KeyAlgorithm, SigningKey, validate_pinned_jwks};

pub const DEFAULT_KEY_FILE: &str = "agent-key.private.json";

#[derive(Debug, clap::Args)]
pub struct KeygenArgs {
    /// Ed25519 or ES256
    #[arg(long, visible_alias = "alg", default_value_t, value_parser = algorithm)]
    algorithm: KeyAlgorithm,
    /// Where to write the private key; an existing file is never replaced
    #[arg(long, value_name = "FILE", default_value = DEFAULT_KEY_FILE)]
    key: PathBuf,
    /// The public key set; an existing one gains the new key, as a rotation needs
    #[arg(long, value_name = "FILE", default_value = "jwks.json")]
    jwks: PathBuf,
    /// The key's name in signatures [default: its thumbprint]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    kid: Option<String>,
}

fn algorithm(text: &str) -> Result<KeyAlgorithm, &'static str> {
    text.parse().or(Err("use Ed25519 or ES256"))
}

impl KeygenArgs {
    pub async fn run(self) -> Result<ExitCode> {
        let (key_file, set_file) = (self.key.display(), self.jwks.display());
        ensure!(
            !self.key.exists(),
            "{key_file} exists, and a key is never replaced. Name another file with --key"
        );
        ensure!(
            path::absolute(&self.key)? != path::absolute(&self.jwks)?,
            "--key and --jwks must be two files, since the key set is public"
        );
        let mut key = SigningKey::generate(self.algorithm);
        if let Some(kid) = &self.kid {
            key = key.with_kid(kid);
        }
        let mut keys = published_keys(&self.jwks)?;
        let kid = plain(key.kid());
        ensure!(
            keys.iter().all(|old| old["kid"] != key.kid()),
            "{set_file} has a key {kid} already"
        );
        keys.push(key.public_jwk());

        files::create_private(&self.key, &key.private_jwk())?;
        if let Err(error) = files::write(&self.jwks, &format!("{:#}\n", json!({ "keys": keys }))) {
            // A key that is in no set is of no use, and would block a second try.
            std::fs::remove_file(&self.key)?;
            return Err(error);
        }
        println!("Made the {} key {kid}.", self.algorithm);
        println!("Keep private:  {key_file}");
        println!("Publish:       {set_file}, at /.well-known/jwks.json on the card's origin");
        println!("Sign a card:   agentdex sign CARD --key {key_file} --output SIGNED");
        Ok(ExitCode::SUCCESS)
    }
}

fn published_keys(path: &Path) -> Result<Vec<Value>> {
    if !path.exists() {
        return Ok(Vec::new());
    }
    let set = validate_pinned_jwks(&files::read_text(path)?);
    let set = set.with_context(|| format!("cannot add a key to {}", path.display()))?;
    Ok(serde_json::from_value(serde_json::from_str::<Value>(&set)?["keys"].take())?)
}
