//! The search index. All of it is derived from search documents, and can be rebuilt.
//!
//! `corpus` holds every listed agent in memory, and `embedding` turns texts into vectors.
//! `search_index` owns both, and has the writes.
//!
//! A search passes through four steps, which `pipeline` runs in order:
//!
//! 1. `query` analyses the text into terms, sentences and vectors.
//! 2. `matching` finds the agents that match by words or, through `near`, by meaning,
//!    and a shortlist of the likeliest.
//! 3. `rank` scores the shortlist skill by skill.
//! 4. `page` picks what was asked for, and builds the results after the lock is released.
//!
//! `categories` files each agent under a few broad kinds of work.
//! `resemblance` finds the agents that repeat one another, by `overlap` and `lookalike`.
//! `routing` splits a task into steps, and judges the shortlist that a search gives for each.
//! `meilisearch` is the optional copy of agents and skills on a Meilisearch server.

mod analysis;
mod categories;
mod corpus;
mod embedding;
mod error;
mod hash;
mod json;
mod lookalike;
mod matching;
mod meilisearch;
mod near;
mod overlap;
mod page;
mod pipeline;
mod prefixes;
mod query;
mod rank;
mod record;
mod resemblance;
mod routing;
mod search_index;
mod simd;
mod slots;
mod summary;
mod top;
mod weights;

pub use analysis::highlights;
pub use categories::Topics;
pub use corpus::AnalysedDocument;
pub use embedding::{
    EVERY_TOKEN, Embedder, FullModels, ModelFiles, ModelPool, Models, StoredVectors, VectorKind,
};
pub use error::SearchError;
pub use meilisearch::{Checkpoint, MeiliSettings, Meilisearch};
pub use page::{Hit, NameMatch};
pub use routing::{Judged, Shortlist, lead};
pub use search_index::Index;
