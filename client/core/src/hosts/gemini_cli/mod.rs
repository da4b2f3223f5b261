//! Gemini CLI. It has its own names for hook events, and no hook for an automatic compaction.
//!
//! - `PreCompress` with the trigger `auto` fires before every model request, and is ignored. A real
//!   compaction is found at the next prompt or tool result, from what the transcript has gained, so
//!   one model request can come before the state does.
//! - It asks before any of our tools, since an extension may not allow one. With `-p` and its
//!   default permissions it offers none.
//! - `<hook_context>` blocks are removed from prompts.
//! - With `-p`, start-up context goes in front of the prompt, where it would keep a slash command
//!   from running. For `gemini -p /command` it therefore comes with the prompt, without the offer
//!   of unfinished work. A command piped to standard input cannot be told in advance, and is not
//!   run if there is start-up context.
//! - A subagent's tool calls look like its parent's, so a note or an alert may go to the subagent.

mod hooks;
mod import;
mod install;
mod one_shot;
mod prompt;
mod transcript;

use std::path::{Path, PathBuf};

use serde_json::json;

use super::mail::{Mailbox, PromptBox};
use super::mcp::Client;
use super::notes::Notes;
use super::{Habits, Host, Turns, folder_from};
use crate::event::Body;

/// This host's entry in the registry.
pub static HOST: Host = Host {
    name: "gemini-cli",
    label: "Gemini CLI",
    origin: "gemini-cli-plugin",
    program: "gemini",
    folders: || Vec::from_iter(home()),
    project_variable: Some("GEMINI_PROJECT_DIR"),
    shell_variable: Some("GEMINI_CLI"),
    detect: hooks::detect,
    parse: hooks::parse,
    reply: |event, reply| reply.hook_specific(event, &["SessionStart", "BeforeAgent", "AfterTool"]),
    deny: |reason| json!({"decision": "deny", "reason": reason}),
    action: hooks::action,
    habits: Habits {
        hears: |body| !matches!(body, Body::ToolStart(_)),
        turns: Turns::FromHooks,
        mailbox: Mailbox {
            prompt_box: Some(PromptBox {
                marks: &['>', '*'],
                placeholder: "Type your message or @path/to/file",
                has_rules: false,
            }),
            unmarked_subagent_tool: Some("invoke_agent"),
            interruption: Some(transcript::INTERRUPTION),
            ..Mailbox::IN_TERMINAL
        },
        ..Habits::USUAL
    },
    notes: Notes { rules: &["GEMINI.md"], memory: memory_folders, ..Notes::NONE },
    framing: &prompt::FRAMING,
    transcript: &transcript::FORMAT,
    mcp: Client { names: &["gemini-cli"], marks_calls: true, ..Client::PLAIN },
    install: &install::INSTALL,
    one_shot: Some(&one_shot::CALL),
};

/// Returns its own folder. The variable stands for the user's home, not for the folder itself.
fn home() -> Option<PathBuf> {
    Some(folder_from("GEMINI_CLI_HOME", "")?.join(".gemini"))
}

/// Each project has a folder with a name of the host's choice, in which a file names its root.
fn memory_folders(own: &Path, root: &Path) -> Vec<PathBuf> {
    let is_ours = |folder: &PathBuf| {
        let named = std::fs::read_to_string(folder.join(".project_root"));
        named.is_ok_and(|named| Path::new(named.trim()) == root)
    };
    let projects = crate::recovery::entries(&own.join("tmp")).into_iter();
    projects.filter(is_ours).map(|folder| folder.join("memory")).collect()
}
