//! Runs the embedding model, on threads of its own.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::Builder;

use ctxmgr_core::model::{ModelFile, TOKENIZER, WEIGHTS};
use ctxmgr_core::{Error, ErrorKind, platform};
use rten::{Model, ModelOptions, RunOptions, ThreadPool};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, Tensor};
use rten_text::Tokenizer;
use tokio::sync::oneshot;

use super::vectors::DIMENSIONS;

/// The model's vector for a text, scaled to unit length.
pub type Embedding = [f32; DIMENSIONS];

/// The longest text that the model was trained on.
const DOCUMENT_TOKENS: usize = 256;
/// A query gets fewer tokens, since each one takes time and a prompt is waiting.
const QUERY_TOKENS: usize = 96;

type Answer = oneshot::Sender<Result<Embedding, String>>;

enum Text {
    Query(String),
    Document(String),
}

/// The loaded model. Two threads share its weights, so that a prompt never waits while a document
/// is embedded. The first tokenises the documents too, since a second vocabulary would cost 7 MiB.
pub struct Encoder(mpsc::Sender<(Text, Answer)>);

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Config,
        format!("the model cannot be used: {cause}"),
        "Run `ctxmgr model fetch`.",
    )
}

fn read(folder: &Path, file: &ModelFile) -> Result<Vec<u8>, Error> {
    let path = file.find_in(folder).ok_or_else(|| unusable(format!("{} is gone", file.name)))?;
    let is_its_size = path.metadata().is_ok_and(|found| found.len() == file.bytes);
    let content = if is_its_size { std::fs::read(&path).map_err(unusable)? } else { Vec::new() };
    if !file.matches(&content) {
        return Err(unusable(format!("{} has the wrong checksum", path.display())));
    }
    Ok(content)
}

impl Encoder {
    /// Loads the model and starts its threads. Fails if a file is missing or has the wrong
    /// checksum.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let vocabulary = ctxmgr_core::text::decode(&read(folder, &TOKENIZER)?).into_owned();
        let weights = read(folder, &WEIGHTS)?;
        // These are all that the pinned weights use. The linker drops the code of the others.
        #[rustfmt::skip]
        let operators = rten::op_registry!(
            Add, Cast, Concat, DequantizeLinear, Div, DynamicQuantizeLinear, Erf, Gather, MatMul,
            MatMulInteger, Mul, Pow, ReduceMean, Reshape, Shape, Slice, Softmax, Sqrt, Sub,
            Transpose, Unsqueeze
        );
        let model = ModelOptions::with_ops(operators).prepack_weights(true).load(weights);
        let model = Arc::new(model.map_err(unusable)?);
        let ((sender, texts), (background, documents)) = (mpsc::channel(), mpsc::channel());
        let shared = model.clone();
        Builder::new().spawn(move || serve_documents(&shared, documents)).map_err(unusable)?;
        Builder::new()
            .spawn(move || serve(&model, vocabulary, texts, &background))
            .map_err(unusable)?;
        Ok(Self(sender))
    }

    /// Embeds a query at normal priority. Fails if the model fails on the text.
    pub async fn query(&self, text: String) -> Result<Embedding, Error> {
        self.submit(Text::Query(text)).await
    }

    /// Embeds a document on the low-priority thread. Fails if the model fails on the text.
    pub async fn document(&self, text: String) -> Result<Embedding, Error> {
        self.submit(Text::Document(text)).await
    }

    async fn submit(&self, text: Text) -> Result<Embedding, Error> {
        let (sender, answer) = oneshot::channel();
        let _ = self.0.send((text, sender));
        answer.await.map_err(unusable)?.map_err(unusable)
    }
}

fn serve(
    model: &Model,
    vocabulary: String,
    texts: mpsc::Receiver<(Text, Answer)>,
    background: &mpsc::Sender<(Vec<i32>, Answer)>,
) {
    // A tokenizer cannot move between threads.
    let Ok(tokenizer) = Tokenizer::from_json(&vocabulary) else { return };
    drop(vocabulary);
    let pool = Arc::new(ThreadPool::with_num_threads(1));
    // A caller that has stopped waiting must not hold up the next.
    for (text, answer) in texts.into_iter().filter(|(_, answer)| !answer.is_closed()) {
        match text {
            Text::Query(text) => {
                let run = || embed(model, &pool, tokens(&tokenizer, &text, QUERY_TOKENS)?);
                drop(answer.send(attempt(run)));
            }
            Text::Document(text) => match attempt(|| tokens(&tokenizer, &text, DOCUMENT_TOKENS)) {
                Ok(ids) => drop(background.send((ids, answer))),
                Err(cause) => drop(answer.send(Err(cause))),
            },
        }
    }
}

fn serve_documents(model: &Model, documents: mpsc::Receiver<(Vec<i32>, Answer)>) {
    // The pool's thread inherits this one's priority.
    platform::lower_thread_priority();
    let pool = Arc::new(ThreadPool::with_num_threads(1));
    for (ids, answer) in documents {
        let _ = answer.send(attempt(|| embed(model, &pool, ids)));
    }
}

fn attempt<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, String> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| Err("it failed on a text".into())).map_err(|e| e.to_string())
}

type Failure = Box<dyn std::error::Error>;

/// Returns at most `most` token ids. A text that is too long keeps its start and its end.
fn tokens(tokenizer: &Tokenizer, text: &str, most: usize) -> Result<Vec<i32>, Failure> {
    let mut ids: Vec<i32> =
        tokenizer.encode(text, None)?.token_ids().iter().map(|id| *id as i32).collect();
    if ids.len() > most {
        ids.drain(most * 3 / 4..ids.len() - most / 4);
    }
    Ok(ids)
}

fn embed(model: &Model, pool: &Arc<ThreadPool>, ids: Vec<i32>) -> Result<Embedding, Failure> {
    let shape = [1, ids.len()];
    let inputs = vec![
        (model.node_id("input_ids")?, Tensor::from_data(&shape, ids).into()),
        (model.node_id("attention_mask")?, Tensor::full(&shape, 1).into()),
        (model.node_id("token_type_ids")?, Tensor::full(&shape, 0).into()),
    ];
    let mut options = RunOptions::default();
    options.thread_pool = Some(pool.clone());
    let [states] = model.run_n(inputs, [model.node_id("last_hidden_state")?], Some(options))?;
    let mut sum = [0.0; DIMENSIONS];
    for (at, value) in NdTensor::<f32, 3>::try_from(states)?.iter().enumerate() {
        sum[at % DIMENSIONS] += value;
    }
    let length = sum.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    Ok(sum.map(|value| value / length))
}
