//! Running BERT-like encoders from safetensors files, with 8-bit weights.
//!
//! rten would hold each matrix twice, once as read and once packed. So the matrices are packed and
//! multiplied here, and small rten graphs do all that lies between them. The arithmetic
//! thus stays in rten, which even a debug build optimises. The table of
//! words, which is most of a multilingual model, stays on disk.

mod dense;
mod graph;
mod linear_map;
mod safetensors;
mod transformer;
mod unigram;

pub use linear_map::LinearMap;
pub use transformer::{Architecture, Encoder, Tokens};
pub use unigram::Unigram;
