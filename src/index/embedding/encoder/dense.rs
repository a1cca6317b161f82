//! A dense layer with 8-bit weights, whose input is quantized as it comes.

use std::mem::MaybeUninit;

use bytemuck::{cast_slice, cast_slice_mut};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_simd::ops::{BitOps, NumOps, ToFloat};
use rten_simd::{Isa, SimdOp};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, NdTensorView};
use rten_vecmath::{MinMax, Quantize};

use super::weights::QuantizedMatrix;

/// The most numbers that any processor takes in one instruction.
const LANES: usize = 16;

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
    pub fn of(mut values: &[f32], groups: &[usize]) -> Self {
        let width = values.len() / groups.iter().sum::<usize>();
        let mut buffer = Box::new_uninit_slice(values.len());
        let (mut levels, mut zeros, mut steps) = (Vec::with_capacity(values.len()), vec![], vec![]);
        for &rows in groups {
            let group;
            (group, values) = values.split_at(rows * width);
            let (least, most) = MinMax::new(group).dispatch();
            let step = (most.max(f32::EPSILON) - least.min(0.0)) / 255.0;
            let zero = (-least / step).round_ties_even() as u8;
            let quantize = Quantize::new(group, &mut buffer[..group.len()], step.recip(), zero);
            levels.extend_from_slice(quantize.dispatch());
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
    let (mut levels, mut steps) = (Vec::with_capacity(weights.len()), Vec::new());
    let mut buffer = vec![MaybeUninit::uninit(); inputs];
    for row in weights.chunks_exact(inputs) {
        let (least, most) = MinMax::new(row).dispatch();
        let step = most.max(-least) / HIGHEST;
        let unsigned = Quantize::new(row, &mut buffer, step.recip(), MIDDLE).dispatch();
        let signed = Signed(unsigned).dispatch();
        levels.extend_from_slice(signed);
        steps.push(step);
    }
    let mut levels = NdTensor::from_data([outputs, inputs], levels);
    levels.transpose();
    QuantizedMatrix { levels, steps }
}

/// Turns levels around 128 into levels around zero.
struct Signed<'a>(&'a mut [u8]);

impl<'a> SimdOp for Signed<'a> {
    type Output = &'a [i8];

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) -> &'a [i8] {
        let (bytes, highest_bit) = (isa.u8(), isa.u8().splat(128));
        cast_slice(rten_simd::functional::simd_map(
            bytes,
            self.0,
            #[inline(always)]
            |levels| bytes.xor(levels, highest_bit),
        ))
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
        assert!(bias.len().is_multiple_of(LANES), "outputs are scaled in whole vectors");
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
        let (weights, bias, input) = (wave(48 * 96, 1.7), wave(48, 0.9), wave(3 * 96, 1.71));
        let (dense, residual) = (Dense::new(quantized(&weights, 48), bias.clone()), wave(144, 0.3));
        let output = dense.apply(&Activations::of(&input, &[1, 2]), Some(&residual)).unwrap();
        assert_eq!(output.len(), 3 * 48);
        for (at, found) in output.iter().enumerate() {
            let pairs = input[at / 48 * 96..][..96].iter().zip(&weights[at % 48 * 96..]);
            let exact = pairs.map(|(a, b)| a * b).sum::<f32>() + bias[at % 48] + residual[at];
            assert!((found - exact).abs() < 0.2, "{found} for {exact}");
        }
        let alone = dense.apply(&Activations::of(&input[96..], &[2]), Some(&residual[48..]));
        assert_eq!(alone.unwrap(), output[48..]);
    }
}
