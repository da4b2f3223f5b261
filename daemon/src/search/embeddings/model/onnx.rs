//! Builds an ONNX graph in memory. The messages have the few fields of `onnx.proto` that it needs.

use prost::Message;

const IR_VERSION: i64 = 9;
const OPSET: i64 = 20;

/// The name of the graph's one input.
const INPUT: &str = "input";

#[derive(Message)]
struct ModelProto {
    #[prost(int64, tag = 1)]
    ir_version: i64,
    #[prost(message, optional, tag = 7)]
    graph: Option<Graph>,
    #[prost(message, repeated, tag = 8)]
    opset_import: Vec<OperatorSet>,
}

#[derive(Message)]
struct OperatorSet {
    #[prost(string, optional, tag = 1)]
    domain: Option<String>,
    #[prost(int64, tag = 2)]
    version: i64,
}

/// A graph with one input and one output. Its values go by names that it gives out.
#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = 1)]
    node: Vec<Node>,
    #[prost(message, repeated, tag = 5)]
    initializer: Vec<Tensor>,
    #[prost(message, repeated, tag = 11)]
    input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = 12)]
    output: Vec<ValueInfo>,
}

#[derive(Message)]
struct Node {
    #[prost(string, repeated, tag = 1)]
    input: Vec<String>,
    #[prost(string, repeated, tag = 2)]
    output: Vec<String>,
    #[prost(string, tag = 4)]
    op_type: String,
    #[prost(message, repeated, tag = 5)]
    attribute: Vec<Attribute>,
}

/// A setting of an operator.
#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    name: String,
    #[prost(float, optional, tag = 2)]
    f: Option<f32>,
    #[prost(int64, optional, tag = 3)]
    i: Option<i64>,
    #[prost(int64, repeated, packed = "false", tag = 8)]
    ints: Vec<i64>,
}

#[derive(Message)]
struct Tensor {
    #[prost(int64, repeated, packed = "false", tag = 1)]
    dims: Vec<i64>,
    #[prost(int32, tag = 2)]
    data_type: i32,
    #[prost(string, tag = 8)]
    name: String,
    #[prost(bytes = "vec", tag = 9)]
    raw_data: Vec<u8>,
}

#[derive(Message)]
struct ValueInfo {
    #[prost(string, tag = 1)]
    name: String,
}

/// The types of a tensor's elements, with their numbers in `onnx.proto`.
#[derive(Clone, Copy)]
pub enum DataType {
    Float = 1,
    Int8 = 3,
    Int64 = 7,
}

impl Attribute {
    /// Makes one that holds a real number.
    pub fn float(name: &str, value: f32) -> Self {
        Self { name: name.into(), f: Some(value), ..Self::default() }
    }

    /// Makes one that holds a whole number.
    pub fn int(name: &str, value: i64) -> Self {
        Self { name: name.into(), i: Some(value), ..Self::default() }
    }

    /// Makes one that holds a list of whole numbers.
    pub fn ints(name: &str, values: &[i64]) -> Self {
        Self { name: name.into(), ints: values.into(), ..Self::default() }
    }
}

impl Graph {
    /// Returns an empty graph and the name of its input.
    pub fn with_input() -> (Self, String) {
        (Self { input: vec![ValueInfo { name: INPUT.into() }], ..Self::default() }, INPUT.into())
    }

    /// Adds a constant, given as little-endian bytes.
    pub fn constant(&mut self, kind: DataType, shape: &[usize], raw_data: Vec<u8>) -> String {
        let name = format!("constant {}", self.initializer.len());
        let dims = shape.iter().map(|size| *size as i64).collect();
        let tensor = Tensor { dims, data_type: kind as i32, name: name.clone(), raw_data };
        self.initializer.push(tensor);
        name
    }

    /// Adds a constant vector of real numbers.
    pub fn floats(&mut self, values: &[f32]) -> String {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.constant(DataType::Float, &[values.len()], bytes)
    }

    /// Adds a constant vector of whole numbers.
    pub fn ints(&mut self, values: &[i64]) -> String {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes()).collect();
        self.constant(DataType::Int64, &[values.len()], bytes)
    }

    /// Adds an operator with `N` outputs.
    pub fn node<const N: usize>(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attribute: Option<Attribute>,
    ) -> [String; N] {
        let outputs = std::array::from_fn(|place| format!("value {}.{place}", self.node.len()));
        self.node.push(Node {
            input: inputs.iter().map(|name| (*name).into()).collect(),
            output: outputs.to_vec(),
            op_type: operator.into(),
            attribute: attribute.into_iter().collect(),
        });
        outputs
    }

    /// Adds an operator with one output and one attribute.
    pub fn with(&mut self, operator: &str, inputs: &[&str], attribute: Attribute) -> String {
        let [output] = self.node(operator, inputs, Some(attribute));
        output
    }

    /// Adds an operator with one output and no attribute.
    pub fn op(&mut self, operator: &str, inputs: &[&str]) -> String {
        let [output] = self.node(operator, inputs, None);
        output
    }

    /// Returns the bytes of a model file with this output.
    pub fn into_model(mut self, output: String) -> Vec<u8> {
        self.output.push(ValueInfo { name: output });
        let opset_import = vec![OperatorSet { domain: Some(String::new()), version: OPSET }];
        ModelProto { ir_version: IR_VERSION, graph: Some(self), opset_import }.encode_to_vec()
    }
}
