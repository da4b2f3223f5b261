//! Gathers the answers to JSON-RPC batches, which MCP 2025-03-26 allows and rmcp does not read.

use rmcp::model::{RequestId, ServerJsonRpcMessage};

struct Batch {
    awaited: Vec<RequestId>,
    answers: Vec<ServerJsonRpcMessage>,
}

/// The batches that still lack an answer.
#[derive(Default)]
pub struct Batches(Vec<Batch>);

impl Batches {
    /// Notes that the requests with these ids came as one batch.
    pub fn open(&mut self, awaited: Vec<RequestId>) {
        if !awaited.is_empty() {
            self.0.push(Batch { awaited, answers: Vec::new() });
        }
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
    ) -> Option<Vec<ServerJsonRpcMessage>> {
        let at = self.0.iter().position(|batch| batch.awaited.contains(id))?;
        let batch = &mut self.0[at];
        batch.awaited.retain(|awaited| awaited != id);
        batch.answers.extend(answer);
        batch.awaited.is_empty().then(|| self.0.remove(at).answers).filter(|all| !all.is_empty())
    }
}
