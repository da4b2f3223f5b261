//! What a tool call comes down to, once its arguments are read.

use serde_json::Value;

use crate::Result;
use crate::api::Operation;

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
    pub(super) fn of<O: Operation>(effect: Effect, args: Value) -> Result<Self> {
        O::from_args(&args)?;
        Ok(Self { operation: O::NAME, args, effect, present: |_| {} })
    }

    pub(super) fn presented(self, present: fn(&mut Value)) -> Self {
        Self { present, ..self }
    }
}

impl From<Request> for Plan {
    fn from(request: Request) -> Self {
        Self::Ask(request)
    }
}
