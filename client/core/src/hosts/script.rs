//! What the hosts share whose plugin is a script: the contract with `plugins/shared/forward.js`.

use serde_json::{Value, json};

use super::mail::Mailbox;
use super::payload::Payload;
use super::{Confidence, Host, Reply};

/// The script starts the waiter, and submits the nudge when that ends.
pub const MAILBOX: Mailbox = Mailbox {
    continue_turn: Some(|text| json!({"continuation": text})),
    attended_variable: Some("CONTEXTMANAGER_ATTENDED"),
    prompt_box: None,
    ..Mailbox::IN_TERMINAL
};

/// Says whether this host's script sent a payload.
pub fn detect(host: &Host, payload: &Payload) -> Confidence {
    Confidence::of(payload.get(&["forwarded_by"]).is_some_and(|name| name == host.name), false)
}

/// Puts a reply in the form that a script reads. A warning goes through the model, since a script
/// cannot always show one.
pub fn reply(_: &str, reply: &Reply) -> Value {
    reply.through_model("context")
}

/// Makes the reply that denies a call.
pub fn deny(reason: &str) -> Value {
    json!({"denial": reason})
}
