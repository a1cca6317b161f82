//! A dense layer with 8-bit weights. Its input is quantized row by row, so the result for one text
//! does not depend on the others in its batch.

use std::sync::Arc;

use rten::{ThreadPool, Value, ValueOrView};
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions, PackedBMatrix, QuantParams};
use rten_onnx::onnx::DataType;
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, NdTensorView};

use super::graph::{Graph, GraphBuilder, GraphValue, OperatorSetting};

const EACH_ROW: &[OperatorSetting] = &[OperatorSetting::Ints("axes", &[1])];

thread_local! {
    static GEMM: GemmExecutor<u8, i8, i32> = GemmExecutor::new();
}

/// One row of numbers for each token, both as they are and in bytes.
pub struct Activations {
    pub values: Value,
    levels: NdTensor<u8, 2>,
    /// For each row, the level that stands for zero and what one level is worth.
    zeros: NdTensor<u8, 2>,
    steps: Value,
}

impl Activations {
    /// Ends a graph with the outputs that [`Self::of`] reads.
    pub fn finish(mut graph: GraphBuilder, values: GraphValue) -> anyhow::Result<Graph> {
        let [below_zero, above_zero, levels] =
            [-1e-9, 1e-9, 255.0].map(|x| graph.floats(&[], &[x]));
        let least = graph.apply_with("ReduceMin", &[values], EACH_ROW);
        let least = graph.apply("Min", &[least, below_zero]);
        let most = graph.apply_with("ReduceMax", &[values], EACH_ROW);
        let most = graph.apply("Max", &[most, above_zero]);
        let range = graph.apply("Sub", &[most, least]);
        let steps = graph.apply("Div", &[range, levels]);
        let per_step = graph.apply("Div", &[levels, range]);
        let lowest = graph.apply("Mul", &[least, per_step]);
        let zeros = graph.apply("Neg", &[lowest]);
        let zeros = graph.apply("Round", &[zeros]);
        let scaled = graph.apply("Mul", &[values, per_step]);
        let levels = graph.apply("Add", &[scaled, zeros]);
        let [levels, zeros] = [levels, zeros].map(|it| graph.bytes_of(it, DataType::UINT8));
        graph.finish(&[values, levels, zeros, steps])
    }

    /// Runs a graph that [`Self::finish`] has ended.
    pub fn of(
        graph: &Graph,
        inputs: Vec<ValueOrView>,
        thread: &Arc<ThreadPool>,
    ) -> anyhow::Result<Self> {
        let [values, levels, zeros, steps] = graph.run(inputs, thread)?;
        Ok(Self { values, levels: levels.try_into()?, zeros: zeros.try_into()?, steps })
    }
}

/// A matrix and a bias, and whatever follows them up to the next matrix.
pub struct Dense {
    weights: PackedBMatrix<i8>,
    rest: Graph,
}

impl Dense {
    /// Takes one row of weights for each output. `rest` writes what is done with the outputs, and
    /// may add one input of its own.
    pub fn new(
        (weights, bias): (Vec<f32>, Vec<f32>),
        rest: impl FnOnce(&mut GraphBuilder, GraphValue) -> GraphValue,
        thread: &Arc<ThreadPool>,
    ) -> anyhow::Result<Self> {
        let weights = NdTensor::from_data([bias.len(), weights.len() / bias.len()], weights);
        let (levels, scales) = quantized(weights, thread)?;
        let weights = GEMM.with(|gemm| gemm.prepack_b(levels.transposed()));

        let mut graph = GraphBuilder::default();
        let (sums, steps) = (graph.input(), graph.input());
        let [scales, bias] = [scales, bias].map(|it| graph.floats(&[it.len()], &it));
        let to_float = OperatorSetting::Int("to", DataType::FLOAT.0.into());
        let mut outputs = graph.apply_with("Cast", &[sums], &[to_float]);
        for (operator, operand) in [("Mul", steps), ("Mul", scales), ("Add", bias)] {
            outputs = graph.apply(operator, &[outputs, operand]);
        }
        let outputs = rest(&mut graph, outputs);
        Ok(Self { weights, rest: Activations::finish(graph, outputs)? })
    }

    /// Passes each row through the layer. `other` is the input that its `rest` added.
    pub fn apply(
        &self,
        input: &Activations,
        other: Option<&Value>,
        thread: &Arc<ThreadPool>,
    ) -> anyhow::Result<Activations> {
        let shape = [input.levels.size(0), self.weights.cols()];
        let (mut sums, zero_point) = (vec![0; shape[0] * shape[1]], &input.zeros.to_vec());
        let options = GemmOptions { a_quant: Some(QuantParams { zero_point }), ..<_>::default() };
        let (levels, weights) = (GemmInputA::Unpacked(input.levels.view()), &self.weights);
        GEMM.with(|gemm| gemm.gemm(&mut sums, levels, GemmInputB::Packed(weights), options))?;
        let inputs = [NdTensorView::from_data(shape, &sums[..]).into(), (&input.steps).into()];
        Activations::of(
            &self.rest,
            inputs.into_iter().chain(other.map(Into::into)).collect(),
            thread,
        )
    }
}

/// Returns the weights as signed bytes, and for each row what one level is worth.
fn quantized(
    weights: NdTensor<f32, 2>,
    thread: &Arc<ThreadPool>,
) -> anyhow::Result<(NdTensor<i8, 2>, Vec<f32>)> {
    // Without VNNI, x86 adds pairs of products in 16 bits, which 8-bit weights could overflow. Every
    // processor gets 7 bits, so that nodes which share vectors make the same ones.
    const HIGHEST: f32 = 63.0;
    let mut graph = GraphBuilder::default();
    let (input, highest) = (graph.input(), graph.floats(&[], &[HIGHEST]));
    let sizes = graph.apply("Abs", &[input]);
    let most = graph.apply_with("ReduceMax", &[sizes], EACH_ROW);
    let scales = graph.apply("Div", &[most, highest]);
    let levels = graph.apply("Div", &[input, scales]);
    let levels = graph.bytes_of(levels, DataType::INT8);
    let [levels, scales] = graph.finish(&[levels, scales])?.run(vec![weights.into()], thread)?;
    Ok((levels.try_into()?, NdTensor::<f32, 2>::try_from(scales)?.into_data()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn eight_bits_keep_the_product() {
        let wave = |count, step: f32| Vec::from_iter((0..count).map(|at| (at as f32 * step).sin()));
        let (weights, bias, input) = (wave(40 * 96, 1.7), wave(40, 0.9), wave(3 * 96, 1.71));
        let (thread, mut graph) =
            (Arc::new(ThreadPool::with_num_threads(1)), GraphBuilder::default());
        let given = graph.input();
        let values = graph.apply("Identity", &[given]);
        let graph = Activations::finish(graph, values).unwrap();
        let rows = NdTensor::from_data([3, 96], input.clone());
        let rows = Activations::of(&graph, vec![rows.into()], &thread).unwrap();

        let dense = Dense::new((weights.clone(), bias.clone()), |_, it| it, &thread).unwrap();
        let output = dense.apply(&rows, None, &thread).unwrap().values;
        let output = NdTensor::<f32, 2>::try_from(output).unwrap().into_data();
        assert_eq!(output.len(), 3 * 40);
        for (at, found) in output.iter().enumerate() {
            let pairs = input[at / 40 * 96..][..96].iter().zip(&weights[at % 40 * 96..]);
            let exact = pairs.map(|(a, b)| a * b).sum::<f32>() + bias[at % 40];
            assert!((found - exact).abs() < 0.2, "{found} for {exact}");
        }
    }
}
