//! Codex. Its interactive sessions share one background process, which outlives them.
//!
//! - The exit code is looked for in the last 32 KiB of the transcript, and then in up to 8 MiB.
//! - A proposed plan is missing from `Stop`, and is added to the reply from the transcript.
//! - Codex reads files through the shell. On every host, `cat`, `sed`, `head` and their like bring
//!   a file's notes.
//! - A patch that fails, an MCP error, a model error and a command that ends after the agent has
//!   stopped waiting for it fire no hook afterwards, and are not recorded.
//! - Interactive sessions share one background process, so that process's life says nothing about a
//!   session's.
//! - A compaction's `SessionStart` comes at once during a turn, and otherwise with the next prompt.
//!   If another event has carried the state by then, it is not repeated.

mod files;
mod fork;
mod hooks;
mod import;
mod install;
mod one_shot;
mod prompt;
mod transcript;

use serde_json::{Map, Value};

use super::mail::{Mailbox, NUDGE, WakeCommand};
use super::mcp::{Client, meta_text};
use super::notes::Notes;
use super::{Habits, Host, claude_code, folder_from};
use crate::api::Caller;

const FOLDER_VARIABLE: &str = "CODEX_HOME";

/// This host's entry in the registry.
pub static HOST: Host = Host {
    name: "codex",
    label: "Codex",
    origin: "codex-plugin",
    program: "codex",
    folders: || Vec::from_iter(folder_from(FOLDER_VARIABLE, ".codex")),
    project_variable: None,
    shell_variable: Some("CODEX_THREAD_ID"),
    detect: hooks::detect,
    parse: hooks::parse,
    reply: |event, reply| reply.hook_specific(event, &hooks::TAKE_CONTEXT),
    deny: claude_code::hooks::deny,
    action: hooks::action,
    habits: Habits {
        reports_every_failure: false,
        has_own_process: false,
        restarts_late: true,
        mailbox: Mailbox {
            seat: hooks::seat,
            prompt_box: None,
            wake_command: Some(WakeCommand {
                program: "codex",
                prepare: |command, session, home| {
                    command.env("CODEX_HOME", home);
                    command.args(["queue", &format!("--thread={session}"), "--message", NUDGE]);
                },
            }),
            interruption: Some(transcript::INTERRUPTION),
            sender_variable: Some("CODEX_THREAD_ID"),
            ..Mailbox::IN_TERMINAL
        },
        ..Habits::USUAL
    },
    notes: Notes {
        rules: &["AGENTS.md"],
        global_memory: Some("memories_v2/extensions/ad_hoc/notes"),
        ..Notes::NONE
    },
    framing: &prompt::FRAMING,
    transcript: &transcript::FORMAT,
    mcp: Client { names: &["codex"], read_meta, ..Client::PLAIN },
    install: &install::INSTALL,
    one_shot: Some(&one_shot::CALL),
};

/// The server starts in the plugin's folder, with next to no environment.
fn read_meta(meta: &Map<String, Value>, caller: &mut Caller) {
    let turn = meta.get("x-codex-turn-metadata").and_then(Value::as_object);
    caller.call_id = meta_text(meta, "callId");
    caller.session_id = meta_text(meta, "sessionId").or_else(|| meta_text(turn?, "session_id"));
    let workspace = turn.and_then(|turn| turn.get("workspaces")?.as_object()?.keys().next());
    caller.cwd = workspace.cloned().or(caller.cwd.take());
}
