//! Claude Code. Several other hosts have adopted its hook events and payload fields.

mod fork;
pub(super) mod hooks;
mod import;
mod install;
mod one_shot;
mod prompt;
mod transcript;

use super::mail::Mailbox;
use super::mcp::{Client, meta_text};
use super::notes::{Notes, dashed};
use super::{Habits, Host, folder_from};

const FOLDER_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

/// This host's entry in the registry.
pub static HOST: Host = Host {
    name: "claude-code",
    label: "Claude Code",
    origin: "claude-code-plugin",
    program: "claude",
    folders: || Vec::from_iter(folder_from(FOLDER_VARIABLE, ".claude")),
    project_variable: Some("CLAUDE_PROJECT_DIR"),
    shell_variable: Some("CLAUDE_CODE_SESSION_ID"),
    detect: hooks::detect,
    parse: hooks::parse,
    reply: |event, reply| reply.hook_specific(event, &hooks::TAKE_CONTEXT),
    deny: hooks::deny,
    action: hooks::action,
    habits: Habits {
        mailbox: Mailbox {
            interruption: Some(transcript::INTERRUPTION),
            attended_variable: Some("CLAUDE_CODE_SESSION_ATTENDED"),
            ..Mailbox::IN_TERMINAL
        },
        ..Habits::USUAL
    },
    notes: Notes {
        rules: &["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".claude/rules"],
        fallback: Some("AGENTS.md"),
        memory: |own, root| {
            vec![own.join("projects").join(dashed(&root.to_string_lossy())).join("memory")]
        },
        ..Notes::NONE
    },
    framing: &prompt::FRAMING,
    transcript: &transcript::FORMAT,
    mcp: Client {
        names: &["claude-code"],
        session_variable: Some("CLAUDE_CODE_SESSION_ID"),
        read_meta: |meta, caller| caller.call_id = meta_text(meta, "claudecode/toolUseId"),
        ..Client::PLAIN
    },
    install: &install::INSTALL,
    one_shot: Some(&one_shot::CALL),
};
