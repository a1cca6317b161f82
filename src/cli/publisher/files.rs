//! Reading and writing the publisher's files.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use crate::cli::usage::WrongUsage;
use crate::model::MAX_CARD_BYTES;

/// Reads a file, or standard input for `-`, to just past the limit of a card.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let source: io::Result<Box<dyn Read>> = match path == Path::new("-") {
        true => Ok(Box::new(io::stdin())),
        false => File::open(path).map(|file| Box::new(file) as _),
    };
    source
        .and_then(|source| source.take(MAX_CARD_BYTES as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| WrongUsage(format!("cannot read {}", path.display())))?;
    Ok(bytes)
}

/// Reads a file as [`read`] does, and requires it to be UTF-8.
pub fn read_text(path: &Path) -> Result<String> {
    String::from_utf8(read(path)?).with_context(|| format!("{} is not UTF-8", path.display()))
}

/// Writes a public file. One that exists keeps its permissions, and is never left half written.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let outcome = match fs::canonicalize(path) {
        Ok(existing) if existing.is_file() => staged(&existing, text).and_then(|file| {
            file.as_file().set_permissions(existing.metadata()?.permissions())?;
            file.persist(&existing)?;
            Ok(())
        }),
        _ => fs::write(path, text),
    };
    outcome.with_context(|| format!("cannot write {}", path.display()))
}

/// Writes a new file that only its owner can read.
pub fn create_private(path: &Path, text: &str) -> Result<()> {
    staged(path, text)
        .and_then(|file| file.persist_noclobber(path).map(drop).map_err(io::Error::from))
        .with_context(|| format!("cannot create {}", path.display()))
}

/// A private temporary file beside `path`.
fn staged(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(std::path::absolute(path)?.parent().unwrap_or(path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}
