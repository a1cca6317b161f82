//! Search use cases.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Error, Registry, Result};
use crate::model::Caller;
use crate::model::search::Stats;
use crate::store::Store;

pub struct SearchSettings {
    pub index_dir: PathBuf,
    pub model_dir: Option<PathBuf>,
    pub meili: Option<MeiliSettings>,
}

pub struct MeiliSettings {
    pub url: String,
    pub key: Option<String>,
}

pub struct Searcher;

impl Searcher {
    pub async fn open(_: SearchSettings, _: &Store) -> anyhow::Result<Self> {
        Ok(Self)
    }

    fn unavailable(&self) -> Error {
        Error::Unavailable("There is no index.".to_owned())
    }
}

impl Registry {
    pub async fn keep_index_current(self: Arc<Self>, stop: CancellationToken) {
        stop.cancelled().await;
    }

    pub async fn sync_index(&self) -> Result<()> {
        Ok(())
    }

    pub async fn stats(&self, _: &Caller) -> Result<Stats> {
        Err(self.searcher.unavailable())
    }
}
