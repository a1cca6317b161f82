//! A dense layer with 8-bit weights, whose input is quantized as it comes.

use bytemuck::{cast_slice, cast_slice_mut};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::ops::{BitOps, FloatOps, NarrowSaturate, NumOps, ToFloat};
use rten_simd::{Isa, SimdOp};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, NdTensorView};
use rten_vecmath::MinMax;

use super::weights::QuantizedMatrix;

/// The most bytes that any processor takes in one instruction. Every row is a multiple of it.
const LANES: usize = 64;

thread_local! {
    // Making one asks the processor what it can do, which is slow in a virtual machine.
    static GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

/// One row of bytes for each token.
pub struct Activations {
    levels: Vec<u8>,
    /// For each row, the level that stands for zero and what one level is worth.
    zeros: Vec<u8>,
    steps: Vec<f32>,
}

impl Activations {
    /// Quantizes rows of numbers. `groups` gives the number of rows in each run that shares a range.
    /// No run spans two texts, so the result for one does not depend on the others in its batch.
    pub fn of(values: &[f32], groups: &[usize]) -> Self {
        let width = values.len() / groups.iter().sum::<usize>();
        let (mut levels, mut zeros, mut steps) = (vec![0; values.len()], vec![], vec![]);
        for &rows in groups {
            let own = steps.len() * width..(steps.len() + rows) * width;
            let (group, levels) = (&values[own.clone()], &mut levels[own]);
            let (least, most) = MinMax::new(group).dispatch();
            let step = (most.max(f32::EPSILON) - least.min(0.0)) / 255.0;
            let zero = (-least / step).round_ties_even() as u8;
            Quantize { values: group, levels, step, zero, flipped_bits: 0 }.dispatch();
            zeros.resize(zeros.len() + rows, zero);
            steps.resize(steps.len() + rows, step);
        }
        Self { levels, zeros, steps }
    }
}

/// Quantizes weights that have one row for each of so many outputs.
pub fn quantized(weights: &[f32], outputs: usize) -> QuantizedMatrix {
    // Without VNNI, x86 adds pairs of products in 16 bits, which 8-bit weights could overflow. Every
    // processor gets 7 bits, so that nodes which share vectors make the same ones.
    const HIGHEST: f32 = 63.0;
    const MIDDLE: u8 = 128;
    let inputs = weights.len() / outputs;
    let (mut levels, mut steps) = (vec![0; weights.len()], Vec::new());
    for (values, levels) in weights.chunks_exact(inputs).zip(levels.chunks_exact_mut(inputs)) {
        let (least, most) = MinMax::new(values).dispatch();
        let (step, levels) = (most.max(-least) / HIGHEST, cast_slice_mut::<i8, u8>(levels));
        Quantize { values, levels, step, zero: MIDDLE, flipped_bits: MIDDLE }.dispatch();
        steps.push(step);
    }
    let mut levels = NdTensor::from_data([outputs, inputs], levels);
    levels.transpose();
    QuantizedMatrix { levels, steps }
}

/// Rounds numbers to bytes. rten's own is not inlined, and takes a quarter of a long text's time.
struct Quantize<'a> {
    values: &'a [f32],
    levels: &'a mut [u8],
    step: f32,
    zero: u8,
    /// Flipping the highest turns levels around 128 into signed ones around zero.
    flipped_bits: u8,
}

impl SimdOp for Quantize<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (floats, integers, bytes) = (isa.f32(), isa.i32(), isa.u8());
        let (per_step, zero) = (floats.splat(self.step.recip()), integers.splat(self.zero.into()));
        let (flipped_bits, mut parts) = (bytes.splat(self.flipped_bits), [zero; 4]);
        for at in (0..self.values.len()).step_by(bytes.len()) {
            for (number, part) in parts.iter_mut().enumerate() {
                let values = floats.load(&self.values[at + number * floats.len()..]);
                *part = integers.add(floats.to_int_round(floats.mul(values, per_step)), zero);
            }
            let low = integers.narrow_saturate(parts[0], parts[1]);
            let high = integers.narrow_saturate(parts[2], parts[3]);
            let levels = bytes.xor(isa.i16().narrow_saturate(low, high), flipped_bits);
            bytes.store(levels, &mut self.levels[at..]);
        }
    }
}

/// A matrix and a bias.
pub struct Dense {
    weights: PackedBMatrix<i8>,
    steps: Vec<f32>,
    bias: Vec<f32>,
}

impl Dense {
    /// Lays the matrix out as this processor multiplies it.
    pub fn new(QuantizedMatrix { levels, steps }: QuantizedMatrix, bias: Vec<f32>) -> Self {
        assert!(
            levels.shape().iter().all(|size| size.is_multiple_of(LANES)),
            "rows are read in whole vectors"
        );
        Self { weights: GEMM.with(|gemm| gemm.prepack_b(levels.view())), steps, bias }
    }

    /// Passes each row through the layer, and adds the same row of `residual` if there is one.
    pub fn apply(&self, input: &Activations, residual: Option<&[f32]>) -> anyhow::Result<Vec<f32>> {
        let (rows, zero_point) = (input.steps.len(), &input.zeros);
        let mut outputs = vec![0.0; rows * self.bias.len()];
        let levels = NdTensorView::from_data([rows, self.weights.rows()], &input.levels[..]);
        let (levels, weights) = (GemmInputA::Unpacked(levels), GemmInputB::Packed(&self.weights));
        let options = GemmOptions { a_quant: Some(QuantParams { zero_point }), ..<_>::default() };
        GEMM.with(|gemm| gemm.gemm(cast_slice_mut(&mut outputs), levels, weights, options))?;
        Rescale { outputs: &mut outputs, layer: self, row_steps: &input.steps, residual }
            .dispatch();
        Ok(outputs)
    }
}

/// Turns sums of levels into a layer's outputs, in place.
struct Rescale<'a> {
    /// At first it holds the bits of whole numbers.
    outputs: &'a mut [f32],
    layer: &'a Dense,
    row_steps: &'a [f32],
    residual: Option<&'a [f32]>,
}

impl SimdOp for Rescale<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (floats, Dense { steps, bias, .. }) = (isa.f32(), self.layer);
        for (number, row) in self.outputs.chunks_exact_mut(bias.len()).enumerate() {
            let row_step = floats.splat(self.row_steps[number]);
            for at in (0..row.len()).step_by(floats.len()) {
                let sums = isa.i32().to_float(isa.i32().load(cast_slice(&row[at..])));
                let products = floats.mul(sums, floats.mul(row_step, floats.load(&steps[at..])));
                let mut outputs = floats.add(products, floats.load(&bias[at..]));
                if let Some(residual) = self.residual {
                    outputs =
                        floats.add(outputs, floats.load(&residual[number * row.len() + at..]));
                }
                floats.store(outputs, &mut row[at..]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eight_bits_keep_the_product() {
        let wave = |count, step: f32| Vec::from_iter((0..count).map(|at| (at as f32 * step).sin()));
        let (weights, bias, input) = (wave(64 * 128, 1.7), wave(64, 0.9), wave(3 * 128, 1.71));
        let (dense, residual) =
            (Dense::new(quantized(&weights, 64), bias.clone()), wave(3 * 64, 0.3));
        let output = dense.apply(&Activations::of(&input, &[1, 2]), Some(&residual)).unwrap();
        assert_eq!(output.len(), 3 * 64);
        for (at, found) in output.iter().enumerate() {
            let pairs = input[at / 64 * 128..][..128].iter().zip(&weights[at % 64 * 128..]);
            let exact = pairs.map(|(a, b)| a * b).sum::<f32>() + bias[at % 64] + residual[at];
            assert!((found - exact).abs() < 0.2, "{found} for {exact}");
        }
        let alone = dense.apply(&Activations::of(&input[128..], &[2]), Some(&residual[64..]));
        assert_eq!(alone.unwrap(), output[64..]);
    }
}
