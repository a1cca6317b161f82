//! An affine map from one model's vectors to another's.

use std::sync::Arc;

use rten::ThreadPool;
use rten_tensor::NdTensor;

use super::graph::{Graph, GraphBuilder};
use super::safetensors::from_bfloat16;

/// A loaded map.
pub struct LinearMap(Graph);

impl LinearMap {
    /// Reads a matrix of bfloat16 with one row for each of the `inputs`, and a last for the bias.
    pub fn load(bytes: &[u8], inputs: usize) -> anyhow::Result<Self> {
        let (matrix, mut graph) = (from_bfloat16(bytes), GraphBuilder::default());
        let shape = [inputs + 1, matrix.len() / (inputs + 1)];
        let operands = [graph.input(), graph.floats(&shape, &matrix)];
        let output = graph.apply("MatMul", &operands);
        graph.finish(&[output]).map(Self)
    }

    /// Maps a vector.
    pub fn apply(&self, mut input: Vec<f32>, thread: &Arc<ThreadPool>) -> anyhow::Result<Vec<f32>> {
        input.push(1.0);
        let input = NdTensor::from_data([1, input.len()], input);
        let [output] = self.0.run(vec![input.into()], thread)?;
        Ok(NdTensor::<f32, 2>::try_from(output)?.into_data())
    }
}
