//! `agentdex backup` and `restore`.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, IsTerminal, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use clap::Args;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use tempfile::NamedTempFile;

use super::storage::StorageArgs;
use super::usage::WrongUsage;
use crate::store::Store;

/// The arguments of `agentdex backup`.
#[derive(Args)]
pub struct BackupArgs {
    /// The file to write, or - for standard output. It holds the registry's signing key
    file: PathBuf,

    #[command(flatten)]
    storage: StorageArgs,
}

impl BackupArgs {
    /// Writes the backup.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (url, database) =
            (self.storage.database_url()?, self.storage.data_dir().database_file());
        ensure!(
            !self.storage.is_sqlite() || database.exists(),
            WrongUsage(format!(
                "{} does not exist; give --data-dir or --database-url",
                database.display()
            ))
        );
        let listings = if self.file == Path::new("-") {
            let out = std::io::stdout();
            ensure!(!out.is_terminal(), WrongUsage("send the backup to a file or a pipe".into()));
            write_zipped(&url, out).await?
        } else {
            write_file(&url, &self.file).await?
        };
        eprintln!("Wrote {listings} listings.");
        Ok(ExitCode::SUCCESS)
    }
}

/// The file is readable by its owner alone, and an earlier one is replaced only by a whole one.
async fn write_file(database_url: &str, file: &Path) -> anyhow::Result<u64> {
    ensure!(
        is_replaceable(file),
        WrongUsage(format!("{} exists and is not a backup; name another file", file.display()))
    );
    let folder = file.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut draft = NamedTempFile::new_in(folder)
        .with_context(|| format!("cannot write in {}", folder.display()))?;
    let listings = write_zipped(database_url, &mut draft).await?;
    draft.as_file().sync_all()?;
    draft.persist(file)?;
    Ok(listings)
}

/// A slip of the hand must not cost the database, its journal or the admin token.
fn is_replaceable(file: &Path) -> bool {
    let Ok(found) = file.symlink_metadata() else { return true };
    let is_zipped = || File::open(file).is_ok_and(|file| GzDecoder::new(file).header().is_some());
    found.is_file() && (found.len() == 0 || is_zipped())
}

async fn write_zipped(database_url: &str, out: impl Write) -> anyhow::Result<u64> {
    let mut out = BufWriter::new(GzEncoder::new(out, Compression::fast()));
    let listings = Store::back_up(database_url, &mut out).await?;
    out.into_inner().map_err(|error| error.into_error())?.finish()?.flush()?;
    Ok(listings)
}

/// The arguments of `agentdex restore`.
#[derive(Args)]
pub struct RestoreArgs {
    /// A file that `agentdex backup` wrote, or - for standard input
    file: PathBuf,

    #[command(flatten)]
    storage: StorageArgs,
}

impl RestoreArgs {
    /// Loads the backup into an empty database.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (url, backup) = (self.storage.database_url()?, unzipped(&self.file)?);
        let _lock = self.storage.is_sqlite().then(|| self.storage.data_dir().lock()).transpose()?;
        let store = Store::open(&url).await.context("cannot open the database")?;
        let restored = store.restore(backup).await;
        store.close().await;
        eprintln!(
            "Restored {} listings. `agentdex serve` builds the index again as it starts.",
            restored?
        );
        Ok(ExitCode::SUCCESS)
    }
}

fn unzipped(file: &Path) -> Result<impl BufRead, WrongUsage> {
    let unreadable = |error| WrongUsage(format!("cannot read {}: {error}", file.display()));
    let zipped: Box<dyn Read> = if file == Path::new("-") {
        Box::new(std::io::stdin())
    } else {
        Box::new(File::open(file).map_err(unreadable)?)
    };
    Ok(BufReader::new(GzDecoder::new(zipped)))
}
