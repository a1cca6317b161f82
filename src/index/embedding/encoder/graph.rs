//! Writing a small ONNX graph, and running it in rten.

use std::sync::Arc;

use rten::{ModelOptions, NodeId, RunOptions, ThreadPool, Value, ValueOrView};
use rten_onnx::onnx::{
    AttributeProto, AttributeType, DataType, GraphProto, ModelProto, NodeProto, OperatorSetIdProto,
    TensorProto, ValueInfoProto,
};

const OPERATOR_SET: i64 = 20;

/// A value in a graph that is being written.
#[derive(Clone, Copy)]
pub struct GraphValue(usize);

impl GraphValue {
    fn name(self) -> String {
        format!("v{}", self.0)
    }

    fn info(self) -> ValueInfoProto {
        ValueInfoProto { name: Some(self.name()), r#type: None }
    }
}

/// The setting of an operator.
pub enum OperatorSetting {
    Int(&'static str, i64),
    Ints(&'static str, &'static [i64]),
    Float(&'static str, f32),
}

/// A graph that is being written.
#[derive(Default)]
pub struct GraphBuilder {
    graph: GraphProto,
    values: usize,
}

impl GraphBuilder {
    /// Adds the next input.
    pub fn input(&mut self) -> GraphValue {
        let value = self.next_value();
        self.graph.input.push(value.info());
        value
    }

    /// Adds a constant tensor.
    pub fn floats(&mut self, shape: &[usize], data: &[f32]) -> GraphValue {
        self.constant(DataType::FLOAT, shape, bytemuck::cast_slice(data))
    }

    /// Adds a constant list, such as a shape.
    pub fn ints(&mut self, data: &[i64]) -> GraphValue {
        self.constant(DataType::INT64, &[data.len()], bytemuck::cast_slice(data))
    }

    /// Rounds a tensor to bytes, which are `UINT8` or `INT8`.
    pub fn bytes_of(&mut self, value: GraphValue, kind: DataType) -> GraphValue {
        let (one, zero) = (self.floats(&[], &[1.0]), self.constant(kind, &[], &[0]));
        self.apply("QuantizeLinear", &[value, one, zero])
    }

    /// Adds an operator with its default settings.
    pub fn apply(&mut self, operator: &str, inputs: &[GraphValue]) -> GraphValue {
        self.apply_with(operator, inputs, &[])
    }

    /// Adds an operator.
    pub fn apply_with(
        &mut self,
        operator: &str,
        inputs: &[GraphValue],
        settings: &[OperatorSetting],
    ) -> GraphValue {
        let named = |name: &str, kind| AttributeProto {
            name: Some(name.to_owned()),
            r#type: Some(kind),
            ..<_>::default()
        };
        let attributes = settings.iter().map(|setting| match *setting {
            OperatorSetting::Int(name, i) => {
                AttributeProto { i: Some(i), ..named(name, AttributeType::INT) }
            }
            OperatorSetting::Ints(name, ints) => {
                AttributeProto { ints: ints.to_vec(), ..named(name, AttributeType::INTS) }
            }
            OperatorSetting::Float(name, f) => {
                AttributeProto { f: Some(f), ..named(name, AttributeType::FLOAT) }
            }
        });
        let output = self.next_value();
        self.graph.node.push(NodeProto {
            op_type: Some(operator.to_owned()),
            input: inputs.iter().map(|input| input.name()).collect(),
            output: vec![output.name()],
            attribute: attributes.collect(),
            ..<_>::default()
        });
        output
    }

    /// Loads the graph.
    pub fn finish(mut self, outputs: &[GraphValue]) -> anyhow::Result<Graph> {
        self.graph.output = outputs.iter().map(|output| output.info()).collect();
        let model = ModelProto {
            ir_version: Some(9),
            graph: Some(self.graph),
            opset_import: vec![OperatorSetIdProto { domain: None, version: Some(OPERATOR_SET) }],
            ..<_>::default()
        };
        Ok(Graph(ModelOptions::with_all_ops().load(model.write_buf()?)?))
    }

    fn constant(&mut self, kind: DataType, shape: &[usize], bytes: &[u8]) -> GraphValue {
        let value = self.next_value();
        self.graph.initializer.push(TensorProto {
            name: Some(value.name()),
            dims: shape.iter().map(|&size| size as i64).collect(),
            data_type: Some(kind),
            raw_data: Some(bytes.to_vec().into()),
            ..<_>::default()
        });
        value
    }

    fn next_value(&mut self) -> GraphValue {
        self.values += 1;
        GraphValue(self.values)
    }
}

/// A loaded graph.
pub struct Graph(rten::Model);

impl Graph {
    /// Takes the inputs in the order in which they were added, and returns the outputs.
    pub fn run<const OUTPUTS: usize>(
        &self,
        inputs: Vec<ValueOrView>,
        thread: &Arc<ThreadPool>,
    ) -> anyhow::Result<[Value; OUTPUTS]> {
        let inputs = self.0.input_ids().iter().copied().zip(inputs).collect();
        let outputs: [NodeId; OUTPUTS] = self.0.output_ids().try_into()?;
        let options = RunOptions::default().with_thread_pool(Some(thread.clone()));
        Ok(self.0.run_n(inputs, outputs, Some(options))?)
    }
}
