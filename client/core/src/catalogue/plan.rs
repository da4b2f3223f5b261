//! Describes what a tool call runs, once its arguments are read.

use serde_json::Value;

use crate::Result;
use crate::api::Operation;

/// What a call does to the store, which decides whether it may be queued.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Adds, or changes in a way that can be undone. Queued while the daemon is unreachable.
    Writes,
    /// Never queued: the caller must know whether anyone is there to receive it.
    Sends,
    /// May wait for a model. Never queued: nothing is spent after the caller has gone.
    Infers,
    /// Replaces what cannot be brought back. Queued too.
    Overwrites,
    /// Never queued: the caller must know that the data is gone, and the queue would hold the
    /// very text to be erased.
    Erases,
}

/// The way to answer a tool call: through the daemon, or at once.
pub enum Plan {
    Ask(Request),
    /// The catalogue knows the answer itself.
    Answer(Value),
}

/// One operation of the daemon, with arguments that have been checked.
pub struct Request {
    pub operation: &'static str,
    pub args: Value,
    pub effect: Effect,
    /// Gives the operation's output the keys that the tool's callers know.
    pub present: fn(&mut Value),
}

impl Request {
    /// Makes a request for the operation `O`, and fails if `args` are not valid for it.
    pub(super) fn of<O: Operation>(effect: Effect, args: Value) -> Result<Self> {
        O::from_args(&args)?;
        Ok(Self { operation: O::NAME, args, effect, present: |_| {} })
    }

    /// Sets the function that adapts the operation's output to the tool's callers.
    pub(super) fn presented(self, present: fn(&mut Value)) -> Self {
        Self { present, ..self }
    }
}

impl From<Request> for Plan {
    fn from(request: Request) -> Self {
        Self::Ask(request)
    }
}
