//! Search, and the services that keep its index current. `jobs` runs their steps.
//!
//! [`Search`] answers queries. [`Indexer`] follows the change rows into the index, [`ModelLoader`]
//! gets the models, [`CardEmbedder`] gives the indexed agents their vectors, and
//! [`MeiliMirror`] keeps a copy in Meilisearch.

mod backlog;
mod blocking;
mod cards;
mod comparer;
mod embed;
mod indexer;
mod mirror;
mod models;
mod precedence;
mod progress;
mod queries;
mod router;
mod routing;

pub use comparer::Comparer;
pub use embed::CardEmbedder;
pub use indexer::Indexer;
pub use mirror::MeiliMirror;
pub use models::{ModelLoader, ModelSettings};
pub use queries::{Search, SearchSettings};
pub use router::RouterSettings;

pub use crate::index::{MeiliSettings, highlights};
