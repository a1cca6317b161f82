//! Files that the configuration names, such as certificates and secrets.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use anyhow::ensure;
use reqwest::Certificate;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

thread_local! {
    /// The folder of the configuration that is being read. Serde has no other way to pass it down.
    static FOLDER: RefCell<PathBuf> = RefCell::default();
}

/// Runs `read` with relative paths resolved against `folder`.
pub(super) fn relative_to<T>(folder: &Path, read: impl FnOnce() -> T) -> T {
    let outer = FOLDER.replace(folder.to_owned());
    let value = read();
    FOLDER.set(outer);
    value
}

/// Reads a text file: UTF-8, or what its byte order mark says.
pub(super) fn read_text(path: &Path) -> io::Result<String> {
    Ok(encoding_rs::UTF_8.decode(&fs::read(path)?).0.into_owned())
}

fn resolved<'de, D: Deserializer<'de>>(deserializer: D) -> Result<PathBuf, D::Error> {
    let typed = PathBuf::deserialize(deserializer)?;
    Ok(FOLDER.with_borrow(|folder| folder.join(typed)))
}

/// A text file that could be read when the configuration was. A relative path starts at the
/// configuration's folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedFile(PathBuf);

impl NamedFile {
    /// Names a file, without looking at it.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(path.into())
    }

    /// Returns where the file is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Returns what the file holds now. An error names the file.
    pub fn read(&self) -> io::Result<String> {
        read_text(&self.0).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot read {}: {error}", self.0.display()))
        })
    }

    /// Returns the certificates that the file holds now, of which there must be at least one.
    pub fn certificates(&self) -> anyhow::Result<Vec<Certificate>> {
        let all = Certificate::from_pem_bundle(self.read()?.as_bytes()).unwrap_or_default();
        ensure!(!all.is_empty(), "{} holds no certificate in PEM form", self.0.display());
        Ok(all)
    }
}

impl<'de> Deserialize<'de> for NamedFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let file = Self(resolved(deserializer)?);
        file.read().map(|_| file).map_err(D::Error::custom)
    }
}

/// A file that holds a secret. It is read at each use, so a replaced secret needs no restart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretFile(NamedFile);

impl SecretFile {
    /// Names a file, without looking at it.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self(NamedFile::at(path))
    }

    /// Returns where the file is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Returns the secret, without the white space around it. An error names the file.
    pub fn read(&self) -> io::Result<Secret> {
        match self.0.read()?.trim() {
            "" => Err(io::Error::other(format!("{} is empty", self.path().display()))),
            secret => Ok(Secret::new(secret)),
        }
    }
}

impl<'de> Deserialize<'de> for SecretFile {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let file = Self::at(resolved(deserializer)?);
        // What was typed may be the secret itself, so this message does not repeat it.
        if !file.path().exists() {
            return Err(D::Error::custom(
                "there is no such file; name the file that holds the secret, by a path that is \
                 absolute or starts at this file's folder",
            ));
        }
        file.read().map(|_| file).map_err(D::Error::custom)
    }
}

/// Text that must stay out of logs and messages. It has no `Display`, and `Debug` hides it.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// Wraps a secret.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// Returns the text, to be sent where it belongs.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}
