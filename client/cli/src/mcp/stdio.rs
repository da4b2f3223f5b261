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
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

enum Incoming {
    Message(Box<ClientJsonRpcMessage>),
    Unreadable { id: RequestId, reason: String },
}

/// The MCP transport on standard input and output.
pub struct Stdio {
    incoming: UnboundedReceiver<Incoming>,
    unanswered_calls: HashSet<RequestId>,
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
            at_end_of_input: Box::new(at_end_of_input),
        }
    }

    fn track(&mut self, message: &ClientJsonRpcMessage) {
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
                }
            }
            _ => {}
        }
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let answered = match &message {
            JsonRpcMessage::Response(response) => Some(&response.id),
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        if let Some(id) = answered {
            self.unanswered_calls.remove(id);
        }
        std::future::ready(write_line(&message))
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        while let Some(incoming) = self.incoming.recv().await {
            match incoming {
                Incoming::Message(message) => {
                    self.track(&message);
                    return Some(*message);
                }
                Incoming::Unreadable { id, reason } => {
                    let error = ErrorData::invalid_request(reason, None);
                    write_line(&JsonRpcMessage::error(error, Some(id))).ok()?;
                }
            }
        }
        (self.at_end_of_input)();
        if !self.unanswered_calls.is_empty() {
            // rmcp must drop this future to send an answer, and then asks again.
            std::future::pending::<()>().await;
        }
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write_line(message: &ServerJsonRpcMessage) -> io::Result<()> {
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
        let message = if line.too_long {
            Err(format!("the request is larger than {} MiB", REQUEST_BYTES >> 20))
        } else {
            parse(&bytes).map_err(|error| format!("not a JSON-RPC request: {error}"))
        };
        let incoming = match message {
            Ok(message) => Some(Incoming::Message(Box::new(message))),
            // Without an id nobody waits for an answer, and one could start an echo of errors.
            Err(reason) => salvage_id(&bytes).map(|id| Incoming::Unreadable { id, reason }),
        };
        if incoming.is_some_and(|incoming| sender.send(incoming).is_err()) {
            return;
        }
        bytes = Vec::new();
    }
}

fn parse(line: &[u8]) -> serde_json::Result<ClientJsonRpcMessage> {
    let mut message = text::parse_json(line)?;
    // Some clients write `null` for what they leave out, which rmcp refuses.
    if let Some(Value::Object(params)) = message.get_mut("params") {
        params.retain(|_, value| !value.is_null());
    }
    serde_json::from_value(message)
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
