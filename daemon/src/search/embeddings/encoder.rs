//! Runs the embedding model, on threads of its own.

use std::path::Path;
use std::sync::{Arc, mpsc};
use std::thread::Builder;

use ctxmgr_core::{Error, ErrorKind, platform};
use rten::ThreadPool;
use tokio::sync::oneshot;

use super::model::{self, Embedder, Embedding, Failure, Reader};

/// A piece of 1,000 bytes seldom has more tokens.
const DOCUMENT_TOKENS: usize = 256;
/// A query gets fewer tokens, since each one takes time and a prompt is waiting.
const QUERY_TOKENS: usize = 96;

type Answer = oneshot::Sender<Result<Embedding, String>>;

enum Text {
    Query(String),
    Document(String),
}

/// The loaded model. Two threads share its weights, so that a prompt never waits while a document
/// is embedded. The first reads the documents' tokens too, since it has the weights' file.
pub struct Encoder(mpsc::Sender<(Text, Answer)>);

fn unusable(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Config,
        format!("the model cannot be used: {cause}"),
        "Run `ctxmgr model fetch`.",
    )
}

impl Encoder {
    /// Loads the model and starts its threads. Fails if a file is missing or has the wrong
    /// checksum.
    pub fn load(folder: &Path) -> Result<Self, Error> {
        let (reader, model) = model::load(folder).map_err(unusable)?;
        let model = Arc::new(model);
        let ((sender, texts), (background, documents)) = (mpsc::channel(), mpsc::channel());
        let shared = model.clone();
        Builder::new().spawn(move || serve_documents(&shared, documents)).map_err(unusable)?;
        Builder::new()
            .spawn(move || serve(&model, reader, texts, &background))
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
    model: &Embedder,
    mut reader: Reader,
    texts: mpsc::Receiver<(Text, Answer)>,
    background: &mpsc::Sender<(Vec<f32>, Answer)>,
) {
    let pool = Arc::new(ThreadPool::with_num_threads(1));
    // A caller that has stopped waiting must not hold up the next.
    for (text, answer) in texts.into_iter().filter(|(_, answer)| !answer.is_closed()) {
        match text {
            Text::Query(text) => {
                let run = || model.embed(&pool, reader.read(&text, QUERY_TOKENS)?);
                drop(answer.send(attempt(run)));
            }
            Text::Document(text) => match attempt(|| reader.read(&text, DOCUMENT_TOKENS)) {
                Ok(tokens) => drop(background.send((tokens, answer))),
                Err(cause) => drop(answer.send(Err(cause))),
            },
        }
    }
}

fn serve_documents(model: &Embedder, documents: mpsc::Receiver<(Vec<f32>, Answer)>) {
    // The pool's thread inherits this one's priority.
    platform::lower_thread_priority();
    let pool = Arc::new(ThreadPool::with_num_threads(1));
    for (tokens, answer) in documents {
        let _ = answer.send(attempt(|| model.embed(&pool, tokens)));
    }
}

fn attempt<T>(work: impl FnOnce() -> Result<T, Failure>) -> Result<T, String> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    outcome.unwrap_or_else(|_| Err("it failed on a text".into())).map_err(|e| e.to_string())
}
