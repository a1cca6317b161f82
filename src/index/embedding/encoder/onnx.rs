//! Reading the weights of a BERT that ONNX Runtime has quantized. Its graph is not run.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, ensure};
use rten_onnx::onnx::{ModelProto, TensorProto};
use rten_tensor::NdTensor;

use super::weights::{ModelWeights, QuantizedMatrix};

/// The tensors of an ONNX file.
pub struct OnnxWeights {
    tensors: HashMap<String, OnnxTensor>,
    /// The second input of each node, by the node's name. A matrix has no name of its layer.
    operands: HashMap<String, String>,
}

/// A tensor has its numbers in one of three fields, as its writer chose.
struct OnnxTensor {
    columns: usize,
    bytes: Vec<u8>,
    floats: Vec<f32>,
    integers: Vec<i32>,
}

impl OnnxWeights {
    /// Parses a file.
    pub fn parse(file: &[u8]) -> anyhow::Result<Self> {
        let graph = ModelProto::parse_buf(file)?.graph.context("the model has no graph")?;
        let named = |tensor: TensorProto| {
            let columns = tensor.dims.last().map_or(1, |&size| size as usize);
            let bytes = tensor.raw_data.unwrap_or_default().into_inner();
            let (floats, integers) = (tensor.float_data, tensor.int32_data);
            Some((tensor.name?, OnnxTensor { columns, bytes, floats, integers }))
        };
        let operands =
            graph.node.into_iter().filter_map(|it| it.name.zip(it.input.get(1).cloned()));
        let tensors = graph.initializer.into_iter().filter_map(named).collect();
        Ok(Self { tensors, operands: operands.collect() })
    }

    /// Returns one of the three tensors into which a tensor was quantized.
    fn part(&self, name: &str, part: &str) -> anyhow::Result<&OnnxTensor> {
        let found = self.tensors.get(&format!("{name}_{part}"));
        found.with_context(|| format!("the model has no tensor {name}_{part}"))
    }
}

impl ModelWeights for OnnxWeights {
    fn tensor(&self, name: &str) -> anyhow::Result<Option<Vec<f32>>> {
        let floats =
            |bytes: &[u8]| bytes.as_chunks().0.iter().map(|&it| f32::from_le_bytes(it)).collect();
        Ok(self.tensors.get(name).map(|tensor| floats(&tensor.bytes)))
    }

    fn rows(&self, name: &str, rows: Range<usize>) -> anyhow::Result<Vec<f32>> {
        let OnnxTensor { columns, bytes, .. } = self.part(name, "quantized")?;
        let zero = self.part(name, "zero_point")?.integers[0];
        let step = self.part(name, "scale")?.floats[0];
        let levels = &bytes[rows.start * columns..rows.end * columns];
        Ok(levels.iter().map(|&level| (i32::from(level) - zero) as f32 * step).collect())
    }

    fn take_matrix(&mut self, layer: &str) -> anyhow::Result<QuantizedMatrix> {
        let path = layer.replace('.', "/").replace("layer/", "layer.");
        let operand = self.operands.get(&format!("/{path}/MatMul_quant"));
        let operand = operand.with_context(|| format!("the model has no layer {layer}"))?;
        let name = operand.trim_end_matches("_quantized");
        let zeros = &self.part(name, "zero_point")?.integers;
        ensure!(zeros.iter().all(|&zero| zero == 0), "{layer} is not quantized symmetrically");
        let steps = self.part(name, "scale")?.floats.clone();
        let matrix =
            self.tensors.remove(operand).with_context(|| format!("{layer} has no matrix"))?;
        let shape = [matrix.bytes.len() / matrix.columns, matrix.columns];
        let levels = NdTensor::from_data(shape, bytemuck::cast_slice(&matrix.bytes).to_vec());
        Ok(QuantizedMatrix { levels, steps })
    }
}
