//! Calls the daemon. It starts the daemon when that is down, and queues a write when that fails.

use std::time::{Duration, Instant};

use ctxmgr_core::api::Call;
use ctxmgr_core::holder::Holder;
use ctxmgr_core::queue::{self, Entry};
use ctxmgr_core::{
    Client, Error, ErrorKind, Home, Result, autostart, container, off_record, private, settings,
};
use serde::Serialize;
use serde_json::Value;

/// How long a call may take.
#[derive(Clone, Copy)]
pub struct Timeouts {
    /// For a daemon to start listening.
    pub start: Duration,
    /// For the whole call, a start included.
    pub total: Duration,
}

impl Timeouts {
    /// These suit an agent that is kept waiting, or a write that the queue can take.
    pub const BRIEF: Self = Self { start: Duration::from_secs(2), total: Duration::from_secs(4) };
    /// These allow for a migration or a large import.
    pub const LONG: Self = Self { start: Duration::from_secs(30), total: Duration::from_secs(45) };
    /// These stay within the time that hosts give a tool.
    pub const TOOL_CALL: Self =
        Self { start: Duration::from_secs(2), total: Duration::from_secs(28) };
    /// These outlast the daemon's longest wait for a language model or a git remote.
    pub const MODEL: Self =
        Self { start: Duration::from_secs(30), total: Duration::from_secs(7200) };
    /// These allow for rewriting files as large as the store.
    pub const ERASURE: Self =
        Self { start: Duration::from_secs(30), total: Duration::from_secs(600) };
}

/// The outcome of a write: the daemon's answer, or a notice that it was queued.
pub enum Written {
    Stored(Value),
    Queued(Queued),
}

/// The answer that the sender of a queued write gets.
#[derive(Serialize)]
pub struct Queued {
    queued: bool,
    pub message: String,
}

/// Tells whether an error means that the daemon is down or silent.
pub fn is_unreachable(error: &Error) -> bool {
    matches!(error.kind, ErrorKind::DaemonDown | ErrorKind::NoAnswer)
}

/// Sends a call, and starts the daemon if needed. Each attempt opens a new connection.
pub fn call(home: &Home, call: &Call, timeouts: Timeouts) -> Result<Value> {
    let give_up = Instant::now() + timeouts.total;
    let time_left = || give_up.saturating_duration_since(Instant::now());
    let attempt = || {
        let timeout = time_left().max(Duration::from_millis(100));
        Client::new(home.clone()).with_timeout(timeout).call(call)
    };
    match attempt() {
        // A daemon that died while answering may have stored the call; its id covers that.
        Err(error) if is_unreachable(&error) && time_left() > timeouts.start => {
            if !autostart::enabled() {
                return Err(explained(home, error));
            }
            autostart::start(home, timeouts.start).map_err(could_not_start)?;
            attempt()
        }
        answer => answer.map_err(|error| explained(home, error)),
    }
}

/// Sends a write, or else queues it. Validate it first, as a queued call's sender hears of no
/// refusal.
pub fn write(home: &Home, request: Call) -> Result<Written> {
    off_record::allow_saving()?;
    let cause = match call(home, &request, Timeouts::BRIEF) {
        Err(error) if is_unreachable(&error) || error.kind == ErrorKind::Storage => error,
        answer => return answer.map(Written::Stored),
    };
    let settings = settings::load(home);
    settings.allow_capture()?;
    let request = container::outgoing_call(home, &request)?.into_owned();
    let request = private::redact_call(home, &settings.redactor, request)?.into_inner();
    let entry = settings.redactor.apply(Entry::Call(request));
    queue::append(home, &entry).map_err(|error| Error {
        message: format!("not saved: {}, and {}", cause.message, error.message),
        ..error
    })?;
    let message = format!(
        "Queued: this is safe on disk and is applied once the daemon can take it, so do not send \
         it again. Until then it cannot be read back. Cause: {cause}"
    );
    Ok(Written::Queued(Queued { queued: true, message }))
}

fn could_not_start(failure: Error) -> Error {
    if failure.kind == ErrorKind::DaemonDown {
        return failure;
    }
    let message = format!("the daemon could not start: {}", failure.message);
    Error::new(ErrorKind::DaemonDown, message, failure.hint)
}

/// Adds what the daemon's files tell about why it cannot be reached.
pub fn explained(home: &Home, error: Error) -> Error {
    let detailed = match error.kind {
        ErrorKind::DaemonDown => autostart::last_failure(home).map(|failure| {
            (format!("{}; its last start failed: {}", error.message, failure.message), failure.hint)
        }),
        ErrorKind::NoAnswer => Holder::last(home).map(|daemon| {
            let process = daemon.process();
            let hint =
                format!("Try again; if it stays silent, end {process} and run `ctxmgr start`.");
            (error.message.clone(), hint)
        }),
        _ => None,
    };
    match detailed {
        Some((message, hint)) => Error::new(error.kind, message, hint),
        None => error,
    }
}
