//! `agentdex keygen`: a signing key, and the key set to publish.

use std::path::{self, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::builder::NonEmptyStringValueParser;

use super::files;
use crate::cli::terminal::{self, plain};
use crate::model::KEY_SET_PATH;
use crate::verify::{KeyAlgorithm, SigningKey, with_key_added};

/// Where `keygen` writes the private key and `sign` looks for it.
pub const DEFAULT_KEY_FILE: &str = "agent-key.private.json";

/// The arguments of `agentdex keygen`.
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
    /// Makes a private key, and adds its public key to the key set.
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
        let set = match self.jwks.exists() {
            true => with_key_added(&files::read(&self.jwks)?, key.public_jwk())
                .with_context(|| format!("cannot add a key to {set_file}"))?,
            false => key.public_jwks(),
        };

        files::create_private(&self.key, &key.private_jwk())?;
        if let Err(error) = files::write(&self.jwks, &format!("{set:#}\n")) {
            // A key that is in no set is of no use, and would block a second try.
            std::fs::remove_file(&self.key)?;
            return Err(error);
        }
        terminal::print(&format!(
            "Made the {} key {}.\n\
             Keep private:  {key_file}\n\
             Publish:       {set_file}, at {KEY_SET_PATH} on the card's origin\n\
             Sign a card:   agentdex sign CARD --key {key_file} --output SIGNED",
            self.algorithm,
            plain(key.kid()),
        ))?;
        Ok(ExitCode::SUCCESS)
    }
}
