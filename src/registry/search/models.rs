//! Getting the models: the small one first, so that search by meaning need not wait for the rest.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;
use tokio::time::sleep;
use url::Url;

use crate::fetch::trusted_client;
use crate::index::{FullModels, Index, ModelFiles, Models};
use crate::model::search::ModelSet;
use crate::registry::Result;

const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(600);
const DOWNLOAD_SILENCE: Duration = Duration::from_secs(60);

/// Which models a node uses, and where it gets them.
#[derive(Clone)]
pub struct ModelSettings {
    pub set: ModelSet,
    /// Where they are kept.
    pub folder: PathBuf,
    /// Hugging Face, or a mirror of it.
    pub hub: Url,
}

/// The service that downloads and loads the models.
pub struct ModelLoader {
    index: Arc<Index>,
    settings: ModelSettings,
    /// How long to wait before the next attempt.
    retry_pause: Mutex<Duration>,
}

impl ModelLoader {
    pub(super) fn new(index: Arc<Index>, settings: ModelSettings) -> Self {
        Self { index, settings, retry_pause: Mutex::default() }
    }

    /// Gets the next models that are missing, and returns whether there were any.
    pub async fn step(self: Arc<Self>) -> Result<bool> {
        let embedder = &self.index.embedder;
        if embedder.loaded() == embedder.wanted() {
            return Ok(false);
        }
        let pause = *self.retry_pause.lock();
        *self.retry_pause.lock() = (pause * 2).clamp(FIRST_RETRY, LONGEST_RETRY);
        sleep(pause).await;
        // The causes may name local paths, so they go to the log alone.
        Box::pin(self.load_next()).await.inspect_err(|_| {
            embedder.report("a model could not be downloaded; trying again".to_owned());
        })?;
        *self.retry_pause.lock() = Duration::ZERO;
        Ok(true)
    }

    async fn load_next(&self) -> anyhow::Result<()> {
        let (embedder, ModelSettings { folder, hub, .. }) = (&self.index.embedder, &self.settings);
        let progress = &|progress: String| {
            tracing::info!("{progress}");
            embedder.report(progress);
        };
        let client = trusted_client().connect_timeout(DOWNLOAD_SILENCE);
        let client = &client.read_timeout(DOWNLOAD_SILENCE).build()?;
        let files = ModelFiles { folder, hub, client, progress };
        if let Some(models) = embedder.models() {
            let full = FullModels::obtain(&files).await;
            let full = full.context("search goes by English meaning until all models are there")?;
            models.full.get_or_init(|| full);
            tracing::info!("all models are loaded: search now crosses languages");
        } else {
            let models = Models::obtain(&files).await;
            embedder.start(models.context("search goes by words alone until a model is there")?);
            tracing::info!("the English model is loaded: search now goes by meaning too");
        }
        Ok(())
    }
}
