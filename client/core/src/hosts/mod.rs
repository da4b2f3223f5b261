//! One adapter for each agent host: its payloads in, its replies out.

pub mod activity;
mod claude_code;
mod copilot_cli;
pub mod payload;
mod todo_sql;

use serde_json::Value;

use crate::api::Caller;
use crate::event::{Body, ToolCall};
use activity::{Action, Speech};
use payload::Payload;

pub struct Host {
    /// As given to `ctxmgr-hook` and `--host`.
    pub name: &'static str,
    pub label: &'static str,
    pub origin: &'static str,
    /// Whether a payload is this host's, whichever host's hook file it came through.
    pub recognises: fn(&Payload) -> bool,
    /// `None` for an event that carries no information.
    pub parse: fn(event: &str, &Payload) -> Option<Body>,
    pub reply: fn(event: &str, &Reply) -> Value,
    /// What one of this host's tools did, if that is anything the timeline knows.
    pub action: fn(&ToolCall) -> Option<Action>,
    /// The `type`s of the transcript lines that `speech` reads.
    pub spoken_types: &'static [&'static str],
    pub speech: fn(&Value) -> Option<Speech>,
    /// Set in an MCP server's environment.
    pub session_variable: &'static str,
    pub project_variable: Option<&'static str>,
    /// Where a `tools/call` request's `_meta` has the id that hooks report for that call.
    pub call_id_key: Option<&'static str>,
}

/// What a hook has to say.
#[derive(Debug, Default)]
pub struct Reply {
    /// For the model.
    pub context: Option<String>,
    /// For the user.
    pub warning: Option<String>,
}

pub static HOSTS: [&Host; 2] = [&claude_code::HOST, &copilot_cli::HOST];

pub fn named(name: &str) -> Option<&'static Host> {
    HOSTS.into_iter().find(|host| host.name.eq_ignore_ascii_case(name))
}

pub fn names() -> Vec<&'static str> {
    HOSTS.iter().map(|host| host.name).collect()
}

/// The host's name for people; an origin that is no host's stands for itself.
pub fn label(origin: &str) -> &str {
    HOSTS.iter().find(|host| host.origin == origin).map_or(origin, |host| host.label)
}

/// Hosts run each other's hook files, so the payload outranks the command line.
pub fn sender(declared: &'static Host, payload: &Payload) -> &'static Host {
    HOSTS.into_iter().find(|host| (host.recognises)(payload)).unwrap_or(declared)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The host that started this MCP server, when `--host` does not say.
pub fn from_environment() -> Option<&'static Host> {
    HOSTS.into_iter().find(|host| variable(host.session_variable).is_some())
}

/// The folder being worked in, unless the host started this process in a plugin's own folder.
pub fn working_folder(host: Option<&Host>) -> Option<String> {
    host.and_then(|host| variable(host.project_variable?)).or_else(|| {
        let folder = std::env::current_dir().ok()?;
        let plugin = variable("PLUGIN_ROOT").and_then(|root| dunce::canonicalize(root).ok());
        let has_manifests =
            || ["plugin.json", ".mcp.json"].iter().all(|file| folder.join(file).exists());
        (plugin.as_ref() != Some(&folder) && !has_manifests())
            .then(|| folder.to_string_lossy().into_owned())
    })
}

/// What an MCP server knows of its session and project before any request.
pub fn mcp_caller(host: Option<&Host>) -> Caller {
    Caller {
        origin: host.map_or("mcp", |host| host.origin).to_owned(),
        session_id: host.and_then(|host| variable(host.session_variable)),
        cwd: working_folder(host),
        call_id: None,
    }
}
