//! The differences between hosts that still matter after a payload has become an event.

use super::mail::Mailbox;
use crate::event::Body;

/// How one host behaves.
pub struct Habits {
    /// Whether the model is shown the reply to this start, prompt or tool event.
    pub hears: fn(&Body) -> bool,
    /// Whether our plugin has a hook before each call. Without one, rules can only remind afterwards.
    pub announces_calls: bool,
    /// Whether every failed command is reported as one. If not, a command without an exit code may
    /// have failed.
    pub reports_every_failure: bool,
    /// Whether the process that runs the hooks lives just as long as the session.
    pub has_own_process: bool,
    /// Whether the start event after a compaction may come when another event has already carried
    /// the session's state.
    pub restarts_late: bool,
    /// Whether one change to a file is reported by two events, which have nothing but the path in
    /// common.
    pub reports_edits_twice: bool,
    pub turns: Turns,
    pub notices: Notices,
    pub mailbox: Mailbox,
}

impl Habits {
    /// The habits of most hosts. A host overrides those in which it differs.
    pub(super) const USUAL: Self = Self {
        hears: |_| true,
        announces_calls: true,
        reports_every_failure: true,
        has_own_process: true,
        restarts_late: false,
        reports_edits_twice: false,
        turns: Turns::FromHooksOrTranscript,
        notices: Notices::SystemMessage,
        mailbox: Mailbox::IN_TERMINAL,
    };
}

/// Where the text of a finished turn comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Turns {
    /// The transcript repeats or does not date its messages, so the daemon leaves it alone.
    FromHooks,
    /// The hooks report each turn, and the transcript supplies any text that they lack.
    FromHooksOrTranscript,
    /// Each turn that the transcript completes becomes a stop event.
    FromTranscript,
}

/// How a hook shows the user a line that stays out of the model's context.
#[derive(Clone, Copy, PartialEq)]
pub enum Notices {
    /// The reply has a `systemMessage` field.
    SystemMessage,
    /// A line of JSON comes before the reply.
    ProgressLine,
    /// The host has no safe way, so notices are dropped.
    NotShown,
}
