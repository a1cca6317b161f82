//! Sentence embeddings of agents and queries, and the search for near ones.

mod download;
mod embedder;
mod model;
mod nearest;
mod pool;
mod quantized;
mod spec;
mod stored;
mod vector;

pub use download::obtain_model;
pub use embedder::Embedder;
pub use model::EmbeddingModel;
pub use nearest::VectorIndex;
pub use pool::ModelPool;
pub use quantized::QueryVector;
pub use spec::MINILM;
pub use stored::{StoredVectors, passages_digest};
pub use vector::Embedding;
