//! VS Code's own agent. Its Copilot, Claude and Codex session targets send those hosts' payloads.
//!
//! It has not been run. This follows its hooks reference and its source, for the Local session
//! target. The Copilot, Claude and Codex targets run those hosts' hooks.
//!
//! `Stop` has no text. The transcript is read at each prompt, tool result, stop and compaction, and
//! each turn that it completes becomes one stop event. A command that has timed out has no outcome.
//! A chat with no folder open has no transcript, and so gives no observations. VS Code is also
//! given the card tools.

pub(super) mod hooks;
mod install;

use serde_json::Value;

use super::mail::Mailbox;
use super::mcp::{Client, meta_text};
use super::notes::Notes;
use super::transcript::Format;
use super::transcript::import::{History, ProjectFile};
use super::{Habits, Host, Notices, Turns, claude_code, copilot_cli};

/// This host's entry in the registry.
pub static HOST: Host = Host {
    name: "vscode",
    label: "VS Code",
    origin: "vscode-extension",
    program: "code",
    folders: install::folders,
    project_variable: None,
    shell_variable: None,
    detect: hooks::detect,
    parse: hooks::parse,
    reply: hooks::reply,
    deny: claude_code::hooks::deny,
    action: hooks::action,
    habits: Habits {
        reports_every_failure: false,
        has_own_process: false,
        turns: Turns::FromTranscript,
        notices: Notices::NotShown,
        mailbox: Mailbox { continue_turn: Some(hooks::continue_turn), ..Mailbox::IN_EDITOR },
        ..Habits::USUAL
    },
    notes: Notes {
        rules: &[
            "AGENTS.md",
            "CLAUDE.md",
            ".claude/rules",
            ".github/copilot-instructions.md",
            ".github/instructions",
        ],
        ..Notes::NONE
    },
    framing: &copilot_cli::prompt::FRAMING,
    transcript: &Format {
        external_title: |_, _| None,
        history: Some(HISTORY),
        ..copilot_cli::transcript::FORMAT
    },
    mcp: Client {
        names: &["visual studio code", "code - oss", "vscodium"],
        read_meta: |meta, caller| caller.session_id = meta_text(meta, "vscode.conversationId"),
        marks_calls: true,
        has_roots: true,
        lists_card_tools: true,
        ..Client::PLAIN
    },
    install: &install::INSTALL,
    one_shot: None,
};

const HISTORY: History = History {
    // A remote server's settings are beside the folder that an editor's are in.
    patterns: &["../User/workspaceStorage/*/GitHub.copilot-chat/transcripts/*.jsonl"],
    project_file: Some(ProjectFile::Url { name: "workspace.json", key: "folder" }),
    recognises: is_transcript_header,
    ..copilot_cli::transcript::HISTORY
};

/// Whether a line starts a transcript of VS Code's. Its other lines are just like Copilot CLI's.
pub(super) fn is_transcript_header(line: &Value) -> bool {
    line["type"] == "session.start" && line["data"]["vscodeVersion"].is_string()
}
