//! One adapter for each agent host: its payloads in, its replies out.

pub mod activity;
pub mod annals;
mod claude_code;
mod codex;
mod copilot_cli;
mod cursor;
pub mod delegation;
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
use crate::text;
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
    pub framing: &'static prompt::Framing,
    /// Set in a hook's or an MCP server's environment.
    pub project_variable: Option<&'static str>,
    pub transcript: Format,
    pub annals: &'static annals::Annals,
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
    pub notices: Notices,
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
        notices: Notices::SystemMessage,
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
    /// For the user too, but only where the model does not see it.
    pub notice: Option<String>,
}

/// How a hook shows the user a line that stays out of the model's context.
#[derive(Clone, Copy, PartialEq)]
pub enum Notices {
    SystemMessage,
    /// A line of JSON before the reply.
    ProgressLine,
    NotShown,
}

const NOTICE_CHARS: usize = 200;

impl Host {
    /// All that a hook prints for this reply, without the last line end.
    pub fn printed(&self, event: &str, reply: &Reply) -> String {
        let mut output = (self.reply)(event, reply);
        let notice = reply.notice.as_deref().unwrap_or_default();
        let notice = text::printable(&text::one_line(notice, NOTICE_CHARS));
        match self.habits.notices {
            _ if notice.is_empty() => {}
            Notices::SystemMessage => {
                let lines: Vec<String> = reply.warning.iter().cloned().chain([notice]).collect();
                output["systemMessage"] = lines.join("\n").into();
            }
            Notices::ProgressLine => {
                return format!("{}\n{output}", json!({"type": "progress", "message": notice}));
            }
            Notices::NotShown => {}
        }
        output.to_string()
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(host: &str, event: &str, warning: Option<&str>) -> Vec<Value> {
        let reply = Reply {
            context: Some("For the model".into()),
            warning: warning.map(Into::into),
            notice: Some("Recalled\n\u{1b}[2J1 note".into()),
        };
        let printed = named(host).unwrap().printed(event, &reply);
        printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    const SHOWN: &str = "Recalled \u{FFFD}[2J1 note";

    #[test]
    fn a_notice_is_one_safe_line_beside_the_models_context() {
        for host in ["claude-code", "codex", "gemini-cli"] {
            let context =
                json!({"hookEventName": "SessionStart", "additionalContext": "For the model"});
            let reply = json!({"hookSpecificOutput": context, "systemMessage": SHOWN});
            assert_eq!(printed(host, "SessionStart", None), [reply]);
            let warned = printed(host, "SessionStart", Some("Disk full"));
            assert_eq!(warned[0]["systemMessage"], format!("Disk full\n{SHOWN}"));
        }
        let progress = json!({"type": "progress", "message": SHOWN});
        let reply = json!({"additionalContext": "For the model"});
        assert_eq!(printed("copilot-cli", "userPromptSubmitted", None), [progress, reply]);
    }

    #[test]
    fn a_host_that_might_show_it_to_the_model_is_given_none() {
        for host in ["cursor", "vscode"] {
            let printed = Value::from(printed(host, "SessionStart", None)).to_string();
            assert!(
                printed.contains("For the model") && !printed.contains("Recalled"),
                "{printed}"
            );
        }
    }
}
