//! Runs the embedding model, on threads of its own.

use std::path::Path;
use std::sync::{Arc, mpsc};

use ctxmgr_core::model::{ModelFile, TOKENIZER, WEIGHTS};
use ctxmgr_core::{Error, ErrorKind, platform};
use rten::{Model, ModelOptions, RunOptions, ThreadPool};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, Tensor};
use rten_text::Tokenizer;
use tokio::sync::oneshot;

use super::vectors::DIMENSIONS;

/// Of unit length.
pub type Embedding = [f32; DIMENSIONS];

/// The longest text that the model was trained on.
const DOCUMENT_TOKENS: usize = 256;
/// Time grows with every token, and a prompt is waiting.
const QUERY_TOKENS: usize = 96;

type Job = (String, oneshot::Sender<Result<Embedding, String>>);

/// Two lanes that share the weights, so that a prompt never waits behind a document.
pub struct Encoder {
    queries: mpsc::Sender<Job>,
    documents: mpsc::Sender<Job>,
}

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
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let vocabulary: Arc<str> = String::from_utf8_lossy(&read(folder, &TOKENIZER)?).into();
        let weights = read(folder, &WEIGHTS)?;
        let model = Arc::new(
            ModelOptions::with_all_ops().prepack_weights(true).load(weights).map_err(unusable)?,
        );
        let lane = |most_tokens: usize, prepare: fn()| {
            let (sender, jobs) = mpsc::channel();
            let (model, vocabulary) = (model.clone(), vocabulary.clone());
            let work = move || {
                prepare();
                serve(&model, vocabulary, most_tokens, &jobs);
            };
            std::thread::Builder::new().spawn(work).map(|_| sender).map_err(unusable)
        };
        Ok(Self {
            queries: lane(QUERY_TOKENS, || {})?,
            documents: lane(DOCUMENT_TOKENS, platform::lower_thread_priority)?,
        })
    }

    pub async fn query(&self, text: String) -> Result<Embedding, Error> {
        submit(&self.queries, text).await
    }

    pub async fn document(&self, text: String) -> Result<Embedding, Error> {
        submit(&self.documents, text).await
    }
}

async fn submit(lane: &mpsc::Sender<Job>, text: String) -> Result<Embedding, Error> {
    let (sender, answer) = oneshot::channel();
    let _ = lane.send((text, sender));
    answer.await.map_err(unusable)?.map_err(unusable)
}

fn serve(model: &Model, vocabulary: Arc<str>, most_tokens: usize, jobs: &mpsc::Receiver<Job>) {
    // A tokenizer cannot move between threads, and the pool's thread inherits this one's priority.
    let Ok(tokenizer) = Tokenizer::from_json(&vocabulary) else { return };
    drop(vocabulary);
    let pool = Arc::new(ThreadPool::with_num_threads(1));
    // A caller that has stopped waiting must not hold up the next.
    for (text, answer) in jobs.iter().filter(|(_, answer)| !answer.is_closed()) {
        let run = || embed(model, &pool, tokens(&tokenizer, &text, most_tokens)?);
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run));
        let _ = answer.send(
            outcome
                .unwrap_or_else(|_| Err("it failed on a text".into()))
                .map_err(|e| e.to_string()),
        );
    }
}

type Failure = Box<dyn std::error::Error>;

/// A text that is too long keeps its start and its end.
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
