//! Cursor. Its transcripts are undated and have only the conversation, so none is imported.
//!
//! It has not been run. This follows its pages on hooks and third-party hooks; the transcript
//! format, the MCP client's name and the tools' arguments are from other projects' reports.
//!
//! - `beforeSubmitPrompt` has no documented way to add context, so a turn that uses no tool gets no
//!   recall.
//! - Events that ask for a permission are answered with `{}`, which neither allows nor denies,
//!   unless a rule blocks the call.
//! - The plugin does not declare `preToolUse`, which can deny a tool. Without it, an MCP
//!   call has no session while two chats are at work in one folder.
//! - `afterFileEdit` and a `postToolUse` for the same file within two seconds are one edit.
//! - `stop` is for Claude Code's hook file, which has no `afterAgentResponse`. It takes the reply
//!   from the transcript.
//! - A call that was refused or interrupted is not recorded as a failure.
//! - Cursor drops a tool whose name has a dot, so it is shown `copilot_resume` for
//!   `copilot.resume`, and so on.
//! - It joins the payload to a hook's command, as a here-document or on Windows as a pipeline. Each
//!   command is therefore one group, or one bare call.
//! - `user_email` is never stored, not even from a payload that is set aside.

mod hooks;
mod install;
mod prompt;
mod transcript;

use serde_json::json;

use super::mail::Mailbox;
use super::mcp::Client;
use super::notes::Notes;
use super::{Habits, Host, Notices, Turns};
use crate::Home;

/// This host's entry in the registry.
pub static HOST: Host = Host {
    name: "cursor",
    label: "Cursor",
    origin: "cursor-plugin",
    program: "cursor",
    folders: || Vec::from_iter(Home::user().map(|home| home.join(".cursor"))),
    project_variable: Some("CURSOR_PROJECT_DIR"),
    shell_variable: Some("CURSOR_AGENT"),
    detect: hooks::detect,
    parse: hooks::parse,
    reply: hooks::reply,
    deny: |reason| json!({"permission": "deny", "user_message": reason, "agent_message": reason}),
    action: hooks::action,
    habits: Habits {
        hears: hooks::hears,
        announces_calls: false,
        reports_every_failure: false,
        has_own_process: false,
        reports_edits_twice: true,
        turns: Turns::FromHooks,
        notices: Notices::NotShown,
        mailbox: Mailbox::IN_EDITOR,
        ..Habits::USUAL
    },
    notes: Notes { rules: &["AGENTS.md", ".cursor/rules"], ..Notes::NONE },
    framing: &prompt::FRAMING,
    transcript: &transcript::FORMAT,
    mcp: Client {
        names: &["cursor"],
        marks_calls: true,
        has_roots: true,
        takes_dots: false,
        ..Client::PLAIN
    },
    install: &install::INSTALL,
    one_shot: None,
};
