//! The data folder: the SQLite database, the index, the models and the admin token.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use tempfile::NamedTempFile;

use crate::model::generate_token;
use crate::store::Store;

/// The folder in which a node keeps its files.
pub struct DataDir(PathBuf);

impl DataDir {
    /// Names the folder, without touching it.
    pub fn at(path: &Path) -> Self {
        Self(path.to_owned())
    }

    /// Makes the folder if need be, and keeps other processes out for as long as the file is open.
    pub fn lock(&self) -> anyhow::Result<File> {
        let mut folder = DirBuilder::new();
        // It holds the registry's signing key, and a private registry's whole catalog.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        let opened =
            folder.recursive(true).create(&self.0).and_then(|()| File::create(self.0.join("lock")));
        let lock = opened
            .with_context(|| format!("cannot use {} as the data folder", self.0.display()))?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => bail!(
                "another agentdex is using {}; give each its own --data-dir",
                self.0.display()
            ),
            locked => locked?,
        }
        // SQLite gives its journal the mode of this file, also in a folder that others can read.
        if !self.database_file().exists() {
            NamedTempFile::new_in(&self.0)?.persist_noclobber(self.database_file())?;
        }
        Ok(lock)
    }

    /// Returns the path of the SQLite database.
    pub fn database_file(&self) -> PathBuf {
        self.0.join("agentdex.db")
    }

    /// Returns the URL of the SQLite database.
    pub fn database_url(&self) -> String {
        Store::sqlite_url(&self.database_file())
    }

    /// Returns the folder of the node's search index.
    pub fn index_dir(&self) -> PathBuf {
        self.0.join("index")
    }

    /// Returns the folder to which the models are downloaded.
    pub fn model_dir(&self) -> PathBuf {
        self.0.join("model")
    }

    /// Returns the path of the generated admin token.
    pub fn admin_token_file(&self) -> PathBuf {
        self.0.join("admin-token")
    }

    /// Returns the kept admin token, which the first call makes.
    pub fn admin_token(&self) -> anyhow::Result<String> {
        let path = self.admin_token_file();
        match fs::read_to_string(&path) {
            Ok(token) => {
                ensure!(
                    !token.trim().is_empty(),
                    "{} is empty; delete it to have a token made",
                    path.display()
                );
                Ok(token.trim().to_owned())
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                let token = generate_token("admin");
                // A temporary file is readable by its owner alone, and appears whole or not at all.
                let mut file = NamedTempFile::new_in(&self.0)?;
                writeln!(file, "{token}")?;
                file.as_file().sync_all()?;
                file.persist(&path)?;
                Ok(token)
            }
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }
}
