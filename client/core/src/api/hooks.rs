//! Defines what passes between the shim and the daemon, and the preview of it.

use serde::{Deserialize, Serialize};

use super::{Receipt, operation};

/// Takes an [`crate::event::Event`] and answers [`Captured`] once it is committed.
pub const EVENTS_PATH: &str = "/v1/events";
/// With this parameter a sender says how many milliseconds it waits, and that it can queue the
/// event. It may then be answered [without a commit](Captured::deferred).
pub const WAIT_PARAMETER: &str = "wait";
/// Takes a [`Delivery`].
pub const DELIVERED_PATH: &str = "/v1/delivered";
/// A hook for this session is a test: the shim replies with [`probe_answer`] and sends no event.
pub const PROBE_SESSION: &str = "ctxmgr-setup-probe";

/// Returns the text by which setup knows that a hook reached the daemon.
pub fn probe_answer(daemon_pid: u32) -> String {
    format!("The ContextManager daemon (pid {daemon_pid}) answered.")
}

/// The daemon's answer to an event: what the hook should print, if anything.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Captured {
    pub context: Option<String>,
    /// To be sent back in a [`Delivery`] once the context is printed.
    pub items: Vec<String>,
    /// To be sent back with the items.
    pub receipt: Option<Receipt>,
    pub warning: Option<String>,
    /// One line that tells the person what was recalled or saved. The model never sees it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub notice: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continuation: Option<Continuation>,
    /// The store was busy, so the sender has to queue the event and its delivery.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub deferred: bool,
}

/// Mail with which a stop hook makes its turn go on. It has items of its own, so that a shim
/// that does not know of it confirms nothing.
#[derive(Debug, Serialize, Deserialize)]
pub struct Continuation {
    pub text: String,
    pub items: Vec<String>,
}

/// Confirms that a session's model was given these items.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    pub session_id: String,
    pub at: i64,
    pub items: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Receipt>,
}

/// Shows what a prompt would be given in a new session. It changes nothing.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PreviewContext {
    pub project: Option<String>,
    pub prompt: String,
}
operation!(PreviewContext, "context" -> Context);

/// The result of [`PreviewContext`].
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Context {
    pub text: String,
    pub items: Vec<ContextItem>,
    /// Of the whole text.
    #[serde(default)]
    pub tokens: u32,
    #[serde(default)]
    pub budgets: Vec<Budget>,
    /// What every session should be told, and does not fit.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// The project has injection switched off.
    #[serde(default, rename = "isOff")]
    pub is_off: bool,
}

/// A token budget, and how much of it was used.
#[derive(Debug, Serialize, Deserialize)]
pub struct Budget {
    pub name: String,
    pub used: usize,
    pub limit: usize,
}

/// One item of a previewed context, with the reason for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ContextItem {
    pub id: String,
    pub tier: u8,
    pub reason: String,
    #[serde(default)]
    pub tokens: u32,
    /// Text of our own making has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
}
