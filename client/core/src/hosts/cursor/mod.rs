//! Cursor. Its transcripts are undated and have only the conversation, so none is imported.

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
