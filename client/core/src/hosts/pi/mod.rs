//! Pi. Its extension is a script, which forwards Pi's own events.

mod hooks;
mod transcript;

use super::install::{Install, Mechanism, source};
use super::mcp::Client;
use super::notes::Notes;
use super::prompt::{Framing, Part};
use super::{Habits, Host, Turns, folder_from, script};
use crate::event::Body;

/// This host's entry in the registry.
pub static HOST: Host = Host {
    name: "pi",
    label: "Pi",
    origin: "pi-plugin",
    program: "pi",
    folders: || Vec::from_iter(folder_from("PI_CODING_AGENT_DIR", ".pi/agent")),
    project_variable: None,
    shell_variable: Some("PI_SESSION_ID"),
    detect: |payload| script::detect(&HOST, payload),
    parse: hooks::parse,
    reply: script::reply,
    deny: script::deny,
    action: hooks::action,
    habits: Habits {
        hears: |body| !matches!(body, Body::ToolStart(_)),
        turns: Turns::FromHooks,
        mailbox: script::MAILBOX,
        ..Habits::USUAL
    },
    notes: Notes {
        rules: &["AGENTS.md", "AGENTS.override.md"],
        fallback: Some("CLAUDE.md"),
        ..Notes::NONE
    },
    framing: &Framing { elements: &[("skill", Part::Context)], ..Framing::PLAIN },
    transcript: &transcript::FORMAT,
    // Its name as a client, `pi`, is the start of other clients' names.
    mcp: Client { marks_calls: true, ..Client::PLAIN },
    install: &Install {
        settings: "extensions/contextmanager.js",
        mechanism: Mechanism::Script(source!(Hooks, "plugins/pi/contextmanager.js")),
        project_file: ".pi/extensions/contextmanager.js",
        ..Install::USUAL
    },
    one_shot: None,
};
