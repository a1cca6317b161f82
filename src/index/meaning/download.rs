//! The model's files: read from their folder, or downloaded into it, and always checked.

use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};
use sha2::{Digest, Sha256};

use super::Model;

const SOURCE: &str = "https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/\
                      751bff37182d3f1213fa05d7196b954e230abad9";

struct Pinned {
    /// Within the model's repository.
    path: &'static str,
    bytes: usize,
    sha256: &'static str,
}

const TOKENIZER: Pinned = Pinned {
    path: "tokenizer.json",
    bytes: 711_661,
    sha256: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
};
const WEIGHTS: Pinned = Pinned {
    path: "onnx/model_quantized.onnx",
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};

/// Loads the model from `folder`, first downloading whichever file is missing or damaged.
pub async fn obtain_model(
    folder: &Path,
    client: &reqwest::Client,
    progress: impl Fn(String),
) -> anyhow::Result<Model> {
    let tokenizer = TOKENIZER.obtain(folder, client, &progress).await?;
    let weights = WEIGHTS.obtain(folder, client, &progress).await?;
    tokio::task::spawn_blocking(move || Model::load(&tokenizer, weights)).await?
}

impl Pinned {
    fn is(&self, bytes: &[u8]) -> bool {
        hex::encode(Sha256::digest(bytes)) == self.sha256
    }

    async fn obtain(
        &self,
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
        let downloaded = self.download(client, |percent| {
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
        client: &reqwest::Client,
        progress: impl Fn(usize),
    ) -> anyhow::Result<Vec<u8>> {
        let request = client.get(format!("{SOURCE}/{}", self.path));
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
