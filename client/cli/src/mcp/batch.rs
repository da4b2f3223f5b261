//! Gathers the answers to JSON-RPC batches, which MCP 2025-03-26 allows and rmcp does not read.

use rmcp::ErrorData;
use rmcp::model::{RequestId, ServerJsonRpcMessage};
use serde::Serialize;
use serde_json::{Value, json};

/// The answer to one member of a batch.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Answer {
    Message(Box<ServerJsonRpcMessage>),
    Refusal(Value),
}

/// Makes the error for what has no id. JSON-RPC wants a null one, which rmcp would leave out.
pub fn refusal(reason: String) -> Value {
    json!({"jsonrpc": "2.0", "id": null, "error": ErrorData::invalid_request(reason, None)})
}

struct Batch {
    awaited: Vec<RequestId>,
    answers: Vec<Answer>,
}

/// The batches that still lack an answer.
#[derive(Default)]
pub struct Batches(Vec<Batch>);

impl Batches {
    /// Notes that the requests with these ids came as one batch, whose other members were refused
    /// for these reasons. Returns the answers at once if none is awaited.
    pub fn open(&mut self, awaited: Vec<RequestId>, refused: Vec<String>) -> Option<Vec<Answer>> {
        let answers: Vec<_> = refused.into_iter().map(refusal).map(Answer::Refusal).collect();
        if awaited.is_empty() {
            return Some(answers).filter(|all| !all.is_empty());
        }
        self.0.push(Batch { awaited, answers });
        None
    }

    /// Whether a request is part of a batch.
    pub fn awaits(&self, id: &RequestId) -> bool {
        self.0.iter().any(|batch| batch.awaited.contains(id))
    }

    /// Whether every batch has been answered.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes a request's answer, or `None` for one that was cancelled. Returns all the answers of
    /// its batch once this was the last.
    pub fn settle(
        &mut self,
        id: &RequestId,
        answer: Option<ServerJsonRpcMessage>,
    ) -> Option<Vec<Answer>> {
        let at = self.0.iter().position(|batch| batch.awaited.contains(id))?;
        let batch = &mut self.0[at];
        batch.awaited.retain(|awaited| awaited != id);
        batch.answers.extend(answer.map(Box::new).map(Answer::Message));
        batch.awaited.is_empty().then(|| self.0.remove(at).answers).filter(|all| !all.is_empty())
    }
}
