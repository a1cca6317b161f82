//! Sentence embeddings of agents and queries, and the search for near ones.
//!
//! The index's vectors lie in the space of one small English model. Text in other languages passes
//! through two multilingual models and a fitted map into that same space, so English costs no more
//! for it. The reranker has vectors of its own.

mod download;
mod embedder;
mod encoder;
mod full;
mod language;
mod model;
mod models;
mod nearest;
mod passage;
mod pool;
mod quantized;
mod reranker;
mod spec;
mod stored;
mod vector;

pub use download::ModelFiles;
pub use embedder::Embedder;
pub use full::FullModels;
pub use language::Familiarity;
pub use model::EmbeddingModel;
pub use models::{EVERY_TOKEN, Models};
pub use nearest::VectorIndex;
pub use passage::{passages_digest, skill_description};
pub use pool::ModelPool;
pub use quantized::{AgentVectors, QueryVector};
pub use reranker::{Cosines, TaskVectors};
pub use stored::{StoredVectors, VectorKind};
pub use vector::Embedding;
