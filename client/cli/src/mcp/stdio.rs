//! Carries JSON-RPC lines over the standard streams.

use std::collections::HashSet;
use std::io::{self, Write};

use ctxmgr_core::limits::REQUEST_BYTES;
use ctxmgr_core::text;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, JsonRpcMessage, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer};
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserializer, Serialize};
use serde_json::Value;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::batch::{Batches, refusal};

enum Incoming {
    /// The requests with these ids follow, and are to be answered together.
    Batch {
        ids: Vec<RequestId>,
        /// What is wrong with each member that is no request and has no id.
        refused: Vec<String>,
    },
    EmptyBatch,
    Message(Box<ClientJsonRpcMessage>),
    Unreadable {
        id: RequestId,
        reason: String,
    },
}

/// The MCP transport on standard input and output.
pub struct Stdio {
    incoming: UnboundedReceiver<Incoming>,
    unanswered_calls: HashSet<RequestId>,
    batches: Batches,
    at_end_of_input: Box<dyn Fn() + Send>,
}

impl Stdio {
    /// Starts reading. `at_end_of_input` is called when the client closes its side.
    pub fn open(at_end_of_input: impl Fn() + Send + 'static) -> Self {
        // Unbounded, because a script may write all its requests before it reads an answer.
        let (sender, incoming) = mpsc::unbounded_channel();
        std::thread::spawn(move || read_input(&sender));
        Self {
            incoming,
            unanswered_calls: HashSet::new(),
            batches: Batches::default(),
            at_end_of_input: Box::new(at_end_of_input),
        }
    }

    fn track(&mut self, message: &ClientJsonRpcMessage) -> io::Result<()> {
        match message {
            JsonRpcMessage::Request(request) => {
                if matches!(
                    request.request,
                    ClientRequest::CallToolRequest(_) | ClientRequest::ReadResourceRequest(_)
                ) {
                    self.unanswered_calls.insert(request.id.clone());
                }
            }
            JsonRpcMessage::Notification(notice) => {
                if let ClientNotification::CancelledNotification(cancelled) = &notice.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.unanswered_calls.remove(id);
                    return self.batches.settle(id, None).map_or(Ok(()), |all| write_line(&all));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Writes a message, or keeps it for its batch.
    fn write(&mut self, message: ServerJsonRpcMessage) -> io::Result<()> {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            JsonRpcMessage::Error(error) => error.id.clone(),
            _ => None,
        };
        let Some(id) = answered else { return write_line(&message) };
        self.unanswered_calls.remove(&id);
        if !self.batches.awaits(&id) {
            return write_line(&message);
        }
        self.batches.settle(&id, Some(message)).map_or(Ok(()), |all| write_line(&all))
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        std::future::ready(self.write(message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(incoming) = self.incoming.recv().await {
            match incoming {
                Incoming::Batch { ids, refused } => {
                    self.batches.open(ids, refused).map_or(Ok(()), |all| write_line(&all)).ok()?;
                }
                Incoming::EmptyBatch => write_line(&refusal("the batch is empty".into())).ok()?,
                Incoming::Message(message) => {
                    self.track(&message).ok()?;
                    return Some(*message);
                }
                Incoming::Unreadable { id, reason } => {
                    let error = ErrorData::invalid_request(reason, None);
                    self.write(JsonRpcMessage::error(error, Some(id))).ok()?;
                }
            }
        }
        (self.at_end_of_input)();
        if !self.unanswered_calls.is_empty() || !self.batches.is_empty() {
            // rmcp must drop this future to send an answer, and then asks again.
            std::future::pending::<()>().await;
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_line(message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    let mut stdout = io::stdout().lock();
    stdout.write_all(&line)?;
    stdout.flush()
}

fn read_input(sender: &UnboundedSender<Incoming>) {
    let mut stdin = io::stdin().lock();
    let mut bytes = Vec::new();
    while let Ok(Some(line)) = text::read_line(&mut stdin, &mut bytes, REQUEST_BYTES) {
        let parsed = match line.too_long {
            true => Err(format!("the request is larger than {} MiB", REQUEST_BYTES >> 20)),
            false => text::parse_json(&bytes).map_err(not_a_request),
        };
        // A lone message without an id gets no error, since one could start an echo of errors.
        let incoming = match parsed {
            Ok(Value::Array(items)) => batch(items),
            Ok(message) => Vec::from_iter(single(message).ok()),
            Err(reason) => Vec::from_iter(unreadable(salvage_id(&bytes), reason).ok()),
        };
        if incoming.into_iter().any(|incoming| sender.send(incoming).is_err()) {
            return;
        }
        bytes = Vec::new();
    }
}

fn not_a_request(error: serde_json::Error) -> String {
    format!("not a JSON-RPC request: {error}")
}

/// Fails with the reason if there is no id under which to give it.
fn unreadable(id: Option<RequestId>, reason: String) -> Result<Incoming, String> {
    match id {
        Some(id) => Ok(Incoming::Unreadable { id, reason }),
        None => Err(reason),
    }
}

fn single(mut message: Value) -> Result<Incoming, String> {
    // Some clients write `null` for what they leave out, which rmcp refuses.
    if let Some(Value::Object(params)) = message.get_mut("params") {
        params.retain(|_, value| !value.is_null());
    }
    let id = serde_json::from_value(message["id"].clone()).ok();
    match serde_json::from_value(message) {
        Ok(message) => Ok(Incoming::Message(Box::new(message))),
        Err(error) => unreadable(id, not_a_request(error)),
    }
}

fn batch(items: Vec<Value>) -> Vec<Incoming> {
    if items.is_empty() {
        return vec![Incoming::EmptyBatch];
    }
    let (mut messages, mut refused) = (Vec::new(), Vec::new());
    for item in items {
        // A notification is never answered, even if its parameters are wrong.
        let is_notification =
            item["jsonrpc"] == "2.0" && item["method"].is_string() && item.get("id").is_none();
        match single(item) {
            Ok(message) => messages.push(message),
            Err(reason) => refused.extend((!is_notification).then_some(reason)),
        }
    }
    let ids = messages.iter().filter_map(|incoming| match incoming {
        Incoming::Message(message) => match &**message {
            JsonRpcMessage::Request(request) => Some(request.id.clone()),
            _ => None,
        },
        Incoming::Unreadable { id, .. } => Some(id.clone()),
        Incoming::Batch { .. } | Incoming::EmptyBatch => None,
    });
    [Incoming::Batch { ids: ids.collect(), refused }].into_iter().chain(messages).collect()
}

/// The id of a message that may be cut off or broken after it.
fn salvage_id(line: &[u8]) -> Option<RequestId> {
    struct Finder<'a>(&'a mut Option<RequestId>);

    impl<'de> Visitor<'de> for Finder<'_> {
        type Value = ();

        fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
            while let Some(key) = fields.next_key::<String>()? {
                match key.as_str() {
                    "id" => *self.0 = fields.next_value()?,
                    _ => drop(fields.next_value::<IgnoredAny>()?),
                }
            }
            Ok(())
        }
    }

    let mut id = None;
    let _ = serde_json::Deserializer::from_slice(line).deserialize_map(Finder(&mut id));
    id
}
