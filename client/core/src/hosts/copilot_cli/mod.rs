//! Copilot CLI. VS Code shares its prompt framing and its transcript format.
//!
//! `agentStop` has no reply text, so the reply is read from the transcript. It is written there a
//! moment after the hook, so its observation can take a few seconds to appear.
//!
//! Any exit status but 0 from `preToolUse` denies the tool, so every hook command exits 0 even when
//! the shim is missing.

mod hooks;
mod install;
mod one_shot;
pub(super) mod prompt;
mod todo_sql;
pub(super) mod transcript;

use std::path::PathBuf;

use serde_json::json;

use super::mail::Mailbox;
use super::mcp::Client;
use super::notes::Notes;
use super::{Habits, Host, Notices, folder_from};
use crate::seat::Seat;

const FOLDER_VARIABLE: &str = "COPILOT_HOME";

/// This host's entry in the registry.
pub static HOST: Host = Host {
    name: "copilot-cli",
    label: "Copilot CLI",
    origin: "copilot-cli-plugin",
    program: "copilot",
    folders: || Vec::from_iter(home()),
    project_variable: Some("COPILOT_PROJECT_DIR"),
    shell_variable: Some("COPILOT_AGENT_SESSION_ID"),
    detect: hooks::detect,
    parse: hooks::parse,
    reply: |_, reply| reply.through_model("additionalContext"),
    deny: |reason| json!({"permissionDecision": "deny", "permissionDecisionReason": reason}),
    action: hooks::action,
    habits: Habits {
        notices: Notices::ProgressLine,
        mailbox: Mailbox {
            seat: |payload| Seat {
                transcript: hooks::transcript_of(payload),
                ..Seat::in_terminal()
            },
            interruption: Some(transcript::INTERRUPTION),
            ..Mailbox::IN_TERMINAL
        },
        ..Habits::USUAL
    },
    notes: Notes {
        rules: &[
            "AGENTS.md",
            "CLAUDE.md",
            "GEMINI.md",
            ".github/copilot-instructions.md",
            ".github/instructions",
        ],
        ..Notes::NONE
    },
    framing: &prompt::FRAMING,
    transcript: &transcript::FORMAT,
    mcp: Client {
        names: &["copilot-cli"],
        session_variable: Some("COPILOT_AGENT_SESSION_ID"),
        ..Client::PLAIN
    },
    install: &install::INSTALL,
    one_shot: Some(&one_shot::CALL),
};

fn home() -> Option<PathBuf> {
    folder_from(FOLDER_VARIABLE, ".copilot")
}
