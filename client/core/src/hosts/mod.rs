//! The agent hosts that ContextManager supports, and the registry that lists them.
//!
//! All that is known of one host is in its own folder, which declares a [`Host`]. Those folders are
//! private, so other code works from the declaration alone. The public modules define the parts of
//! a declaration, and the code that all hosts share.
//!
//! Copilot CLI, VS Code and Cursor can run the hooks in Claude Code's settings. VS Code also runs
//! Copilot CLI's, and Codex and Qwen Code run a Claude Code plugin's. So the shim tells the host
//! from the payload, takes the event's name from there too, and answers in that host's form. The
//! host on its command line decides only between hosts that the payload fits equally. An event that
//! arrives through two files is stored once.

pub mod activity;
pub mod edits;
mod habits;
mod hook;
pub mod install;
pub mod mail;
pub mod mcp;
pub mod notes;
pub mod one_shot;
pub mod payload;
pub mod prompt;
mod script;
#[cfg(test)]
mod tests;
pub mod transcript;

mod claude_code;
mod codex;
mod copilot_cli;
mod cursor;
mod gemini_cli;
mod opencode;
mod pi;
mod qwen_code;
mod vscode;

use std::path::PathBuf;

use serde_json::Value;

use crate::Home;
use crate::event::{Body, Event, ToolCall};
use activity::Action;
pub use habits::{Habits, Notices, Turns};
pub use hook::{Confidence, Reply, sender, working_folder};
use payload::Payload;

/// Every supported host. Of two that a payload fits equally well the earlier is chosen, so a host
/// that runs other hosts' hook files comes before one that does not.
pub static HOSTS: &[&Host] = &[
    &claude_code::HOST,
    &copilot_cli::HOST,
    &codex::HOST,
    &qwen_code::HOST,
    &vscode::HOST,
    &gemini_cli::HOST,
    &cursor::HOST,
    &opencode::HOST,
    &pi::HOST,
];

/// The declaration of one host. It is constant data, so a program builds nothing when it starts.
pub struct Host {
    /// The name that is given to `ctxmgr-hook` and `--host`.
    pub name: &'static str,
    /// The name that people are shown.
    pub label: &'static str,
    /// The name that is stored with its sessions, events and memories.
    pub origin: &'static str,
    /// The name of its executable.
    pub program: &'static str,
    /// Returns the folders of its own files, whether or not they exist.
    folders: fn() -> Vec<PathBuf>,
    /// The variable that names the project in a hook's or an MCP server's environment.
    project_variable: Option<&'static str>,
    /// The variable that it sets for the commands that its agent runs.
    shell_variable: Option<&'static str>,
    /// Says how sure it is that this host sent a payload, whichever hook file it came through.
    detect: fn(&Payload) -> Confidence,
    /// Turns a hook's payload into an event. Returns `None` if it carries no information.
    pub parse: fn(event: &str, &Payload) -> Option<Body>,
    /// Puts a hook's reply in the form that this host reads.
    reply: fn(event: &str, &Reply) -> Value,
    /// Makes the reply that denies a call, with the reason that the model is given.
    deny: fn(reason: &str) -> Value,
    /// Says what a call to one of this host's tools did, if it is a known [`Action`].
    action: fn(&ToolCall) -> Option<Action>,
    pub habits: Habits,
    pub notes: notes::Notes,
    pub framing: &'static prompt::Framing,
    pub transcript: &'static transcript::Format,
    pub mcp: mcp::Client,
    pub install: &'static install::Install,
    /// It is `None` for a host whose program cannot serve as a model.
    pub one_shot: Option<&'static one_shot::OneShot>,
}

impl Host {
    /// Returns the absolute paths of the host's own folders, whether or not they exist.
    pub fn config_folders(&self) -> Vec<PathBuf> {
        (self.folders)().into_iter().flat_map(std::path::absolute).collect()
    }
}

/// Finds a host by its [`Host::name`], in any case.
pub fn named(name: &str) -> Option<&'static Host> {
    HOSTS.iter().copied().find(|host| host.name.eq_ignore_ascii_case(name))
}

/// Returns the name of every host.
pub fn names() -> Vec<&'static str> {
    HOSTS.iter().map(|host| host.name).collect()
}

fn of_origin(origin: &str) -> Option<&'static Host> {
    HOSTS.iter().copied().find(|host| host.origin == origin)
}

/// Returns the label of the host with this origin, or the origin itself if no host has it.
pub fn label(origin: &str) -> &str {
    of_origin(origin).map_or(origin, |host| host.label)
}

/// Returns the habits of the host with this origin, or the usual ones if no host has it.
pub fn habits(origin: &str) -> &'static Habits {
    of_origin(origin).map_or(&Habits::USUAL, |host| &host.habits)
}

/// Whether the model would be shown context in the reply to this event.
pub fn hears(event: &Event) -> bool {
    (habits(&event.origin).hears)(&event.body)
}

/// Returns whether an agent has started this process through its shell.
pub fn is_in_agent_shell() -> bool {
    HOSTS.iter().any(|host| host.shell_variable.and_then(variable).is_some())
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// Returns the folder that a variable names, or else `default` within the user's home.
fn folder_from(variable: &str, default: &str) -> Option<PathBuf> {
    let chosen = std::env::var_os(variable).filter(|path| !path.is_empty());
    let Some(chosen) = chosen else { return Some(Home::user()?.join(default)) };
    // A value that was set in quotes still has its `~`.
    Some(Home::expand(chosen))
}
