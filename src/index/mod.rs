//! Text indexes, vectors and ranking. All of it is derived from the listings, and can be rebuilt.
//!
//! `catalog` holds every listed agent in memory, analysed by `profile`. `text` and `meaning` find
//! candidates, `rank` scores them, and `answer` makes pages of results. `upkeep` has the writes.

mod analysis;
mod answer;
mod catalog;
mod meaning;
mod profile;
mod rank;
mod simd;
mod summary;
mod text;
mod top;
mod upkeep;
mod weights;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use analysis::highlights;
use anyhow::Context;
use catalog::{Catalog, Snapshot};
pub use meaning::{Embedder, Model, Runner, Vectors, obtain_model};
use parking_lot::{Mutex, RwLock};
use text::{Embedded, Segments, TextIndex};
pub use text::{Meili, MeiliSettings};

/// Change the number with analysis, weights or an entry's layout: indexes are then rebuilt.
const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "/3");

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unavailable(String),
    #[error(transparent)]
    Failed(#[from] anyhow::Error),
}

pub struct Index {
    state: RwLock<State>,
    text: TextIndex,
    written: tokio::sync::Mutex<upkeep::Written>,
    pub embedder: Embedder,
    /// Locked while a snapshot is written.
    snapshot_path: Mutex<PathBuf>,
    label: String,
}

/// Under one lock, because the segments refer to the catalog's slots.
struct State {
    catalog: Catalog,
    segments: Segments,
}

/// The database that an index follows.
pub struct Source {
    pub catalog_id: String,
    pub last_sequence: i64,
}

impl Index {
    /// Starts from the snapshot in `folder` if it is of this database, and else empty. It blocks.
    pub fn open(
        folder: &Path,
        source: Source,
        meili: Option<Meili>,
        embedder: Embedder,
    ) -> anyhow::Result<Self> {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot create the index folder {}", folder.display()))?;
        let snapshot_path = folder.join("catalog");
        let label = format!("{FORMAT} {}", source.catalog_id);
        let catalog = Snapshot::read(&snapshot_path, &label, source.last_sequence);
        let catalog = catalog.unwrap_or_else(|error| {
            if snapshot_path.exists() {
                tracing::warn!("rebuilding the index, as its snapshot cannot be used: {error:#}");
            }
            Catalog::default()
        });
        Ok(Self {
            state: RwLock::new(State { catalog, segments: Segments::default() }),
            text: match meili {
                Some(meili) => TextIndex::Meili(Box::new(meili)),
                None => TextIndex::Embedded(Arc::new(Embedded::new(folder.join("text")))),
            },
            written: Default::default(),
            embedder,
            snapshot_path: Mutex::new(snapshot_path),
            label,
        })
    }
}
