//! Running BERT-like encoders with 8-bit weights.
//!
//! The layers are written out here, on rten's kernels for matrices and vectors. A general runtime
//! spends two thirds of a short text's time between those kernels, and holds each matrix twice.
//! The table of words, which is most of a multilingual model, stays on disk.

mod attention;
mod dense;
mod linear_map;
mod onnx;
mod safetensors;
mod tokens;
mod transformer;
mod unigram;
mod weights;

pub use linear_map::LinearMap;
pub use onnx::OnnxWeights;
pub use safetensors::Safetensors;
pub use tokens::Tokens;
pub use transformer::{Architecture, Encoder, Quantization};
pub use unigram::Unigram;
