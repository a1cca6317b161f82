//! `agentdex backup` and `restore`.

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Context;
use clap::Args;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use super::WrongUsage;
use super::serve::StorageArgs;
use crate::store::Store;

#[derive(Args)]
pub struct BackupArgs {
    /// The file to write. It holds the registry's signing key, so only its owner can read it
    file: PathBuf,

    #[command(flatten)]
    storage: StorageArgs,
}

impl BackupArgs {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let database = self.storage.data_dir().database_file();
        if self.storage.database_url.is_none() && !database.exists() {
            return Err(WrongUsage(format!(
                "{} does not exist; give --data-dir or --database-url",
                database.display()
            ))
            .into());
        }
        if self
            .file
            .canonicalize()
            .is_ok_and(|file| database.canonicalize().is_ok_and(|database| file == database))
        {
            return Err(
                WrongUsage("that file is the database itself; name another".to_owned()).into()
            );
        }
        let store = Store::open(&self.storage.url()).await.context("cannot open the database")?;
        // An earlier backup of that name is replaced only by a whole one.
        let folder =
            self.file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let draft = NamedTempFile::new_in(folder)
            .with_context(|| format!("cannot write in {}", folder.display()))?;
        let mut out = BufWriter::new(GzEncoder::new(draft, Compression::fast()));
        let listings = store.back_up(&mut out).await?;
        let draft = out.into_inner().map_err(|error| error.into_error())?.finish()?;
        draft.as_file().sync_all()?;
        draft.persist(&self.file)?;
        store.close().await;
        eprintln!("Wrote {listings} listings to {}.", self.file.display());
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub struct RestoreArgs {
    /// A file that `agentdex backup` wrote
    file: PathBuf,

    #[command(flatten)]
    storage: StorageArgs,
}

impl RestoreArgs {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let file = File::open(&self.file)
            .map_err(|error| WrongUsage(format!("cannot read {}: {error}", self.file.display())))?;
        let _lock = self
            .storage
            .database_url
            .is_none()
            .then(|| self.storage.data_dir().lock())
            .transpose()?;
        let store = Store::open(&self.storage.url()).await.context("cannot open the database")?;
        let restored = store.restore(BufReader::new(GzDecoder::new(file))).await;
        store.close().await;
        eprintln!(
            "Restored {} listings. `agentdex serve` builds the index again as it starts.",
            restored?
        );
        Ok(ExitCode::SUCCESS)
    }
}
