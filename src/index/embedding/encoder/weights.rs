//! What an encoder reads from a model's file, whatever the file's format.

use std::ops::Range;

use rten_tensor::NdTensor;

/// The matrix of a dense layer in signed bytes.
pub struct QuantizedMatrix {
    /// One row for each input, and one column for each output.
    pub levels: NdTensor<i8, 2>,
    /// For each output, what one level is worth.
    pub steps: Vec<f32>,
}

/// A model's tensors, by the names that Hugging Face's Transformers gives them.
pub trait ModelWeights: Send + Sync {
    /// Returns all of a tensor, or nothing if the model has none of this name.
    fn tensor(&self, name: &str) -> anyhow::Result<Option<Vec<f32>>>;

    /// Returns some rows of a table, one after another.
    fn rows(&self, name: &str, rows: Range<usize>) -> anyhow::Result<Vec<f32>>;

    /// Returns the matrix of a dense layer, which can be taken only once.
    fn take_matrix(&mut self, layer: &str) -> anyhow::Result<QuantizedMatrix>;

    /// Returns a tensor that the model must have.
    fn required(&self, name: &str) -> anyhow::Result<Vec<f32>> {
        self.tensor(name)?.ok_or_else(|| anyhow::anyhow!("the model has no tensor {name}"))
    }
}
