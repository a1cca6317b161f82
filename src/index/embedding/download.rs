//! The model's files: read from their folder, or downloaded into it, and always checked.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};
use sha2::{Digest, Sha256};

use super::model::EmbeddingModel;
use super::spec::{ModelFile, ModelSpec};

const HUB: &str = "https://huggingface.co";

/// Loads the model from `folder`, first downloading whichever file is missing or damaged.
pub async fn obtain_model(
    spec: &'static ModelSpec,
    folder: &Path,
    client: &reqwest::Client,
    progress: impl Fn(String),
) -> anyhow::Result<EmbeddingModel> {
    let source = format!("{HUB}/{}/resolve/{}", spec.repository, spec.revision);
    let tokenizer = spec.tokenizer.obtain(&source, folder, client, &progress).await?;
    let weights = spec.weights.obtain(&source, folder, client, &progress).await?;
    tokio::task::spawn_blocking(move || EmbeddingModel::load(spec, &tokenizer, weights)).await?
}

impl ModelFile {
    fn is(&self, bytes: &[u8]) -> bool {
        hex::encode(Sha256::digest(bytes)) == self.sha256
    }

    async fn obtain(
        &self,
        source: &str,
        folder: &Path,
        client: &reqwest::Client,
        progress: impl Fn(String),
    ) -> anyhow::Result<Vec<u8>> {
        let name = self.path.rsplit('/').next().unwrap_or(self.path);
        // The second place is where a clone of the model's repository has the file.
        for path in [folder.join(name), folder.join(self.path)] {
            if let Some(bytes) = tokio::fs::read(path).await.ok().filter(|bytes| self.is(bytes)) {
                return Ok(bytes);
            }
        }
        let downloaded = self.download(source, client, |percent| {
            progress(format!("downloading {name}: {percent}% of {} kB", self.bytes / 1000));
        });
        let bytes = downloaded.await.with_context(|| format!("cannot download {name}"))?;
        let save = || -> anyhow::Result<_> {
            std::fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(&bytes)?;
            Ok(draft.persist(folder.join(name))?)
        };
        save().with_context(|| format!("cannot save {name} in {}", folder.display()))?;
        Ok(bytes)
    }

    async fn download(
        &self,
        source: &str,
        client: &reqwest::Client,
        progress: impl Fn(usize),
    ) -> anyhow::Result<Vec<u8>> {
        let request = client.get(format!("{source}/{}", self.path));
        let mut response = request.send().await?.error_for_status()?;
        let mut bytes = Vec::with_capacity(self.bytes);
        while let Some(chunk) = response.chunk().await? {
            let quarters_before = bytes.len() * 4 / self.bytes;
            bytes.extend_from_slice(&chunk);
            ensure!(bytes.len() <= self.bytes, "the file is longer than the pinned one");
            let quarters = bytes.len() * 4 / self.bytes;
            if quarters > quarters_before {
                progress(quarters * 25);
            }
        }
        ensure!(self.is(&bytes), "its SHA-256 is not the pinned {}", self.sha256);
        Ok(bytes)
    }
}
