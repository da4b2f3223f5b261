//! Describes the model's XLM-RoBERTa layers to RTen, which runs them. Its makers publish weights
//! that are checked against a hash, and the graph around them is made here, with 8-bit matrices.

use std::io;
use std::sync::Arc;

use rten::{Model, ModelOptions, RunOptions, ThreadPool};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, Tensor};

use super::Failure;
use super::onnx::{Attribute, DataType, Graph};
use super::weights::Weights;
use crate::search::embeddings::vectors::DIMENSIONS;

const LAYERS: usize = 6;
const HEADS: usize = 12;
const HEAD_WIDTH: usize = DIMENSIONS / HEADS;
const EPSILON: f32 = 1e-12;
/// Weights keep to seven bits, since sums of larger products overflow on AVX2.
const LARGEST_WEIGHT: f32 = 63.0;

/// The layers, which turn the vectors of a text's tokens into one vector.
pub struct Network(Model);

impl Network {
    /// Builds the graph from the weights.
    pub fn load(weights: &mut Weights) -> Result<Self, Failure> {
        let (graph, input) = Graph::with_input();
        let mut builder = Builder { graph, weights };
        let mut states = builder.normalise(&input, "embeddings.LayerNorm")?;
        for layer in 0..LAYERS {
            states = builder.layer(&states, layer)?;
        }
        // These are all that the graph uses. The linker drops the code of the others.
        #[rustfmt::skip]
        let operators = rten::op_registry!(
            Add, Cast, DynamicQuantizeLinear, Gather, Gelu, LayerNormalization, MatMul,
            MatMulInteger, Mul, Reshape, Softmax, Transpose
        );
        let model = builder.graph.into_model(states);
        Ok(Self(ModelOptions::with_ops(operators).prepack_weights(true).load(model)?))
    }

    /// Returns the final state of the first token, which stands for the text.
    pub fn run(&self, pool: &Arc<ThreadPool>, tokens: Vec<f32>) -> Result<Vec<f32>, Failure> {
        let input = Tensor::from_data(&[tokens.len() / DIMENSIONS, DIMENSIONS], tokens);
        let mut options = RunOptions::default();
        options.thread_pool = Some(pool.clone());
        Ok(NdTensor::<f32, 2>::try_from(self.0.run_one(input.into(), Some(options))?)?.to_vec())
    }
}

struct Builder<'a> {
    graph: Graph,
    weights: &'a mut Weights,
}

impl Builder<'_> {
    fn layer(&mut self, states: &str, layer: usize) -> io::Result<String> {
        let name = |part: &str| format!("encoder.layer.{layer}.{part}");
        // Of the last layer, only the first token's state is read.
        let asking = match layer + 1 {
            LAYERS => {
                let first = self.graph.ints(&[0]);
                self.graph.op("Gather", &[states, &first])
            }
            _ => states.to_owned(),
        };
        let queries = self.heads(&asking, &name("attention.self.query"), [1, 0, 2])?;
        let keys = self.heads(states, &name("attention.self.key"), [1, 2, 0])?;
        let values = self.heads(states, &name("attention.self.value"), [1, 0, 2])?;
        let attended = self.attend(&queries, &keys, &values);
        let states = self.add_back(&attended, &asking, &name("attention.output"))?;
        let wide = self.linear(&states, &name("intermediate.dense"))?;
        let wide = self.graph.op("Gelu", &[&wide]);
        self.add_back(&wide, &states, &name("output"))
    }

    fn heads(&mut self, states: &str, name: &str, order: [i64; 3]) -> io::Result<String> {
        let projected = self.linear(states, name)?;
        let shape = self.graph.ints(&[-1, HEADS as i64, HEAD_WIDTH as i64]);
        let split = self.graph.op("Reshape", &[&projected, &shape]);
        Ok(self.graph.with("Transpose", &[&split], Attribute::ints("perm", &order)))
    }

    fn attend(&mut self, queries: &str, keys: &str, values: &str) -> String {
        let graph = &mut self.graph;
        let scale = graph.floats(&[(HEAD_WIDTH as f32).sqrt().recip()]);
        let scores = graph.op("MatMul", &[queries, keys]);
        let scores = graph.op("Mul", &[&scores, &scale]);
        let shares = graph.op("Softmax", &[&scores]);
        let mixed = graph.op("MatMul", &[&shares, values]);
        let by_token = graph.with("Transpose", &[&mixed], Attribute::ints("perm", &[1, 0, 2]));
        let shape = graph.ints(&[-1, DIMENSIONS as i64]);
        graph.op("Reshape", &[&by_token, &shape])
    }

    fn add_back(&mut self, result: &str, residual: &str, name: &str) -> io::Result<String> {
        let projected = self.linear(result, &format!("{name}.dense"))?;
        let sum = self.graph.op("Add", &[&projected, residual]);
        self.normalise(&sum, &format!("{name}.LayerNorm"))
    }

    fn normalise(&mut self, states: &str, name: &str) -> io::Result<String> {
        let scale = self.graph.floats(&self.weights.tensor(&format!("{name}.weight"))?);
        let bias = self.graph.floats(&self.weights.tensor(&format!("{name}.bias"))?);
        let epsilon = Attribute::float("epsilon", EPSILON);
        Ok(self.graph.with("LayerNormalization", &[states, &scale, &bias], epsilon))
    }

    fn linear(&mut self, states: &str, name: &str) -> io::Result<String> {
        let bias = self.weights.tensor(&format!("{name}.bias"))?;
        let weights = self.weights.tensor(&format!("{name}.weight"))?;
        let shape = [weights.len() / bias.len(), bias.len()];
        let (matrix, scales) = quantize(&weights, bias.len());
        let graph = &mut self.graph;
        let matrix = graph.constant(DataType::Int8, &shape, matrix);
        let zero = graph.constant(DataType::Int8, &[], vec![0]);
        let (scales, bias) = (graph.floats(&scales), graph.floats(&bias));
        let [bytes, scale, offset] = graph.node("DynamicQuantizeLinear", &[states], None);
        let sums = graph.op("MatMulInteger", &[&bytes, &matrix, &offset, &zero]);
        let sums = graph.with("Cast", &[&sums], Attribute::int("to", DataType::Float as i64));
        let scales = graph.op("Mul", &[&scale, &scales]);
        let product = graph.op("Mul", &[&sums, &scales]);
        Ok(graph.op("Add", &[&product, &bias]))
    }
}

/// Turns a matrix with a row for each output into signed bytes with a column for each, and returns
/// the columns' scales too.
fn quantize(weights: &[f32], outputs: usize) -> (Vec<u8>, Vec<f32>) {
    let (mut matrix, mut scales) = (vec![0; weights.len()], Vec::new());
    for (column, row) in weights.chunks(weights.len() / outputs).enumerate() {
        let scale =
            row.iter().fold(f32::MIN_POSITIVE, |most, it| most.max(it.abs())) / LARGEST_WEIGHT;
        for (cell, value) in matrix[column..].iter_mut().step_by(outputs).zip(row) {
            *cell = (value / scale).round() as i8 as u8;
        }
        scales.push(scale);
    }
    (matrix, scales)
}
