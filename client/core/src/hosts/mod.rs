//! One adapter for each agent host: its payloads in, its replies out.

pub mod activity;
mod claude_code;
mod codex;
mod copilot_cli;
mod cursor;
mod gemini_cli;
pub mod interruption;
pub mod mail;
pub mod mcp;
pub mod past;
pub mod payload;
pub mod prompt;
mod todo_sql;
pub mod transcript;
mod vscode;

use serde_json::{Value, json};

use crate::event::{Body, Event, ToolCall};
use activity::Action;
use mail::Mailbox;
use mcp::Client;
use payload::Payload;
use transcript::Format;

pub struct Host {
    /// As given to `ctxmgr-hook` and `--host`.
    pub name: &'static str,
    pub label: &'static str,
    pub origin: &'static str,
    /// How much a payload looks like this host's, whichever host's hook file it came through.
    pub likeness: fn(&Payload) -> Likeness,
    /// `None` for an event that carries no information.
    pub parse: fn(event: &str, &Payload) -> Option<Body>,
    pub reply: fn(event: &str, &Reply) -> Value,
    /// What one of this host's tools did, if that is anything the timeline knows.
    pub action: fn(&ToolCall) -> Option<Action>,
    /// Set in a hook's or an MCP server's environment.
    pub project_variable: Option<&'static str>,
    pub transcript: Format,
    pub mcp: Client,
    pub habits: Habits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    No,
    Possible,
    Certain,
}

impl Likeness {
    fn of(certain: bool, possible: bool) -> Self {
        match (certain, possible) {
            (true, _) => Self::Certain,
            (false, true) => Self::Possible,
            (false, false) => Self::No,
        }
    }
}

/// Where hosts behave differently in ways that outlast the parsing of a payload.
pub struct Habits {
    /// Whether the model is shown the reply to this start, prompt or tool event.
    pub hears: fn(&Body) -> bool,
    /// Otherwise a command without an exit code may have failed.
    pub reports_every_failure: bool,
    /// Whether the process that runs the hooks lives just as long as the session.
    pub has_own_process: bool,
    /// A compaction's start event may come after another event has carried the state.
    pub restarts_late: bool,
    /// Two events, with nothing but the path in common, report one change to a file.
    pub reports_edits_twice: bool,
    pub turns: Turns,
    pub mailbox: Mailbox,
}

/// Where the text of a finished turn comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Turns {
    /// The transcript repeats or does not date its messages, so the daemon leaves it alone.
    FromHooks,
    FromHooksOrTranscript,
    /// Each turn that the transcript completes becomes a stop event.
    FromTranscript,
}

impl Habits {
    const USUAL: Self = Self {
        hears: |_| true,
        reports_every_failure: true,
        has_own_process: true,
        restarts_late: false,
        reports_edits_twice: false,
        turns: Turns::FromHooksOrTranscript,
        mailbox: Mailbox::IN_TERMINAL,
    };
}

/// What a hook has to say.
#[derive(Debug, Default)]
pub struct Reply {
    /// For the model.
    pub context: Option<String>,
    /// For the user.
    pub warning: Option<String>,
}

impl Reply {
    /// The form that Claude Code began, for the `events` that take context.
    fn hook_specific(&self, event: &str, events: &[&str]) -> Value {
        let event = events.iter().find(|name| name.eq_ignore_ascii_case(event));
        let mut output = json!({});
        if let (Some(event), Some(context)) = (event, &self.context) {
            output["hookSpecificOutput"] =
                json!({"hookEventName": event, "additionalContext": context});
        }
        if let Some(warning) = &self.warning {
            output["systemMessage"] = json!(warning);
        }
        output
    }

    /// Where a hook cannot show the user anything, the model is asked to pass a warning on.
    fn through_model(&self, key: &str) -> Value {
        let warning = self.warning.iter().map(|warning| format!("Tell the user once: {warning}"));
        let parts: Vec<String> = warning.chain(self.context.clone()).collect();
        if parts.is_empty() { json!({}) } else { json!({key: parts.join("\n")}) }
    }
}

/// Of two that a payload fits equally, the earlier is the likelier to run another's hook file.
pub static HOSTS: [&Host; 6] = [
    &claude_code::HOST,
    &copilot_cli::HOST,
    &codex::HOST,
    &vscode::HOST,
    &gemini_cli::HOST,
    &cursor::HOST,
];

pub fn named(name: &str) -> Option<&'static Host> {
    HOSTS.into_iter().find(|host| host.name.eq_ignore_ascii_case(name))
}

pub fn names() -> Vec<&'static str> {
    HOSTS.iter().map(|host| host.name).collect()
}

fn of_origin(origin: &str) -> Option<&'static Host> {
    HOSTS.into_iter().find(|host| host.origin == origin)
}

/// The host's name for people; an origin that is no host's stands for itself.
pub fn label(origin: &str) -> &str {
    of_origin(origin).map_or(origin, |host| host.label)
}

pub fn habits(origin: &str) -> &'static Habits {
    of_origin(origin).map_or(&Habits::USUAL, |host| &host.habits)
}

/// Whether the model would be shown context in the reply to this event.
pub fn hears(event: &Event) -> bool {
    (habits(&event.origin).hears)(&event.body)
}

/// Hosts run each other's hook files, so the payload outranks the command line.
pub fn sender(declared: &'static Host, payload: &Payload) -> &'static Host {
    // The last of equals wins.
    let candidates = HOSTS.into_iter().rev().chain([declared]);
    candidates.max_by_key(|host| (host.likeness)(payload)).unwrap_or(declared)
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The folder being worked in, unless the host started this process in a plugin's own folder.
pub fn working_folder(host: Option<&Host>) -> Option<String> {
    const MANIFESTS: [&str; 3] = ["plugin.json", ".codex-plugin", ".cursor-plugin"];
    host.and_then(|host| variable(host.project_variable?)).or_else(|| {
        let folder = std::env::current_dir().ok()?;
        let plugin = variable("PLUGIN_ROOT").and_then(|root| dunce::canonicalize(root).ok());
        let has_any = |files: &[&str]| files.iter().any(|file| folder.join(file).exists());
        let has_manifests = || has_any(&[".mcp.json", "mcp.json"]) && has_any(&MANIFESTS);
        (plugin.as_ref() != Some(&folder) && !has_manifests())
            .then(|| folder.to_string_lossy().into_owned())
    })
}
