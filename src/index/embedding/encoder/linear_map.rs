//! Products of matrices at full precision, and an affine map from one model's vectors to another's.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, GemmResult};
use rten_tensor::NdTensorView;

use super::safetensors::from_bfloat16;

thread_local! {
    static GEMM: GemmExecutor = GemmExecutor::new();
}

/// Adds the product of two matrices, times a factor, to `sums`.
pub fn add_product(
    sums: &mut [f32],
    [left, right]: [NdTensorView<f32, 2>; 2],
    factor: f32,
) -> GemmResult {
    let (left, right) = (GemmInputA::Unpacked(left), GemmInputB::Unpacked(right));
    let options = GemmOptions { alpha: factor, beta: 1.0, ..<_>::default() };
    GEMM.with(|gemm| gemm.gemm(sums, left, right, options))
}

/// Returns the sum of some rows, each times its weight.
pub fn weighted_sum(rows: &[f32], weights: &[f32]) -> GemmResult<Vec<f32>> {
    let mut sum = vec![0.0; rows.len() / weights.len()];
    let rows = NdTensorView::from_data([weights.len(), sum.len()], rows);
    add_product(&mut sum, [NdTensorView::from_data([1, weights.len()], weights), rows], 1.0)?;
    Ok(sum)
}

/// A loaded map.
pub struct LinearMap(Vec<f32>);

impl LinearMap {
    /// Reads a matrix of bfloat16 with one row for each input, and a last for the bias.
    pub fn load(bytes: &[u8]) -> Self {
        Self(from_bfloat16(bytes))
    }

    /// Maps a vector.
    pub fn apply(&self, mut input: Vec<f32>) -> anyhow::Result<Vec<f32>> {
        input.push(1.0);
        Ok(weighted_sum(&self.0, &input)?)
    }
}
