//! The models' files: found in their folder, or downloaded into it, and always checked.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use aws_lc_rs::digest;
use tokio::io::AsyncWriteExt;
use tokio::task::spawn_blocking;
use url::Url;

use super::spec::{ModelFile, Repository};

/// Progress is reported at each such share of a file.
const PERCENT_A_REPORT: u64 = 10;

/// Where the models' files are kept, and where those that are missing come from.
pub struct ModelFiles<'a> {
    pub folder: &'a Path,
    /// Hugging Face, or a mirror of it.
    pub hub: &'a Url,
    pub client: &'a reqwest::Client,
    /// Takes a line about a download that is under way.
    pub progress: &'a (dyn Fn(String) + Sync),
}

impl ModelFiles<'_> {
    /// Opens a file, first downloading it if it is missing or damaged.
    pub(super) async fn open(&self, file: &'static ModelFile) -> anyhow::Result<File> {
        let folder = self.folder.join(file.repository.folder);
        let place = folder.join(file.path.rsplit('/').next().unwrap_or(file.path));
        // The second place is where a clone of the model's repository has the file.
        for path in [place.clone(), folder.join(file.path)] {
            if let Ok(found) = open_checked(file, path).await {
                return Ok(found);
            }
        }
        let failure = || format!("cannot download {} to {}", file.path, folder.display());
        self.download(file, &place).await.with_context(failure)
    }

    /// Returns the bytes of a file, as [`Self::open`] finds it.
    pub(super) async fn read(&self, file: &'static ModelFile) -> anyhow::Result<Vec<u8>> {
        let (mut found, mut bytes) = (self.open(file).await?, Vec::new());
        Ok(spawn_blocking(move || found.read_to_end(&mut bytes).map(|_| bytes)).await??)
    }

    async fn download(&self, file: &'static ModelFile, place: &Path) -> anyhow::Result<File> {
        std::fs::create_dir_all(place.parent().unwrap_or(self.folder))?;
        // The draft has a fixed name, so that downloads that were killed do not pile up.
        let (draft, lock) = (place.with_extension("part"), self.folder.join("download.lock"));
        let lock = File::create(lock)?;
        lock.try_lock().context("another process is downloading into this folder")?;
        let checked = async {
            self.fetch(file, &draft).await?;
            open_checked(file, draft.clone()).await
        };
        let found = checked.await.inspect_err(|_| _ = std::fs::remove_file(&draft))?;
        std::fs::rename(draft, place)?;
        Ok(found)
    }

    async fn fetch(&self, file: &ModelFile, draft: &Path) -> anyhow::Result<()> {
        let ModelFile { repository: Repository { name, revision, .. }, path, bytes, .. } = file;
        let report = |percent| {
            let megabytes = bytes.div_ceil(1_000_000);
            (self.progress)(format!("downloading {path} of {name}: {percent}% of {megabytes} MB"));
        };
        report(0);
        let hub = self.hub.as_str().trim_end_matches('/');
        let request = self.client.get(format!("{hub}/{name}/resolve/{revision}/{path}"));
        let mut response = request.send().await?.error_for_status()?;
        let (mut draft, mut written) = (tokio::fs::File::create(draft).await?, 0);
        let percent = |written| written * 100 / bytes / PERCENT_A_REPORT * PERCENT_A_REPORT;
        while let Some(chunk) = response.chunk().await? {
            let before = percent(written);
            written += chunk.len() as u64;
            ensure!(written <= *bytes, "the file is longer than the pinned one");
            draft.write_all(&chunk).await?;
            if percent(written) > before {
                report(percent(written));
            }
        }
        Ok(draft.flush().await?)
    }
}

/// Opens a file if it is the pinned one. AWS-LC hashes a gigabyte quickly in a debug build too.
async fn open_checked(file: &'static ModelFile, path: PathBuf) -> anyhow::Result<File> {
    let check = move || {
        let (mut found, mut hash) = (File::open(path)?, digest::Context::new(&digest::SHA256));
        let mut buffer = vec![0; 1 << 18];
        while let length @ 1.. = found.read(&mut buffer)? {
            hash.update(&buffer[..length]);
        }
        let sha256 = hex::encode(hash.finish());
        ensure!(sha256 == file.sha256, "its SHA-256 is not the pinned {}", file.sha256);
        found.rewind()?;
        Ok(found)
    };
    spawn_blocking(check).await?
}
