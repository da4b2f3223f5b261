//! OpenCode, versions 1 and 2. Its plugin is a script, which sends the same events from both.
//!
//! It marks no resumed session, so one is told the start-up context again. Nothing can be added to
//! the result of a tool that has failed without an exit code. `opencode run --standalone` makes its
//! first request before our tools are listed.

mod history;
mod hooks;

use super::install::{Install, Mechanism, source};
use super::mcp::{Client, meta_text};
use super::notes::Notes;
use super::prompt::Framing;
use super::transcript::Format;
use super::{Habits, Host, Turns, folder_from, script};

/// This host's entry in the registry.
pub static HOST: Host = Host {
    name: "opencode",
    label: "OpenCode",
    origin: "opencode-plugin",
    program: "opencode",
    // The first has its settings, and the second its sessions.
    folders: || {
        let bases = [("XDG_CONFIG_HOME", ".config"), ("XDG_DATA_HOME", ".local/share")];
        let bases = bases.into_iter().filter_map(|(name, usual)| folder_from(name, usual));
        bases.map(|base| base.join("opencode")).collect()
    },
    project_variable: None,
    shell_variable: Some("OPENCODE"),
    detect: |payload| script::detect(&HOST, payload),
    parse: hooks::parse,
    reply: script::reply,
    deny: script::deny,
    action: hooks::action,
    habits: Habits {
        hears: hooks::hears,
        has_own_process: false,
        turns: Turns::FromHooks,
        mailbox: script::MAILBOX,
        ..Habits::USUAL
    },
    notes: Notes { rules: &["AGENTS.md"], fallback: Some("CLAUDE.md"), ..Notes::NONE },
    framing: &Framing { request: unquoted, ..Framing::PLAIN },
    transcript: &Format { history: Some(history::HISTORY), ..Format::EMPTY },
    mcp: Client {
        names: &["opencode"],
        read_meta: |meta, caller| caller.session_id = meta_text(meta, "ai.opencode/sessionID"),
        marks_calls: true,
        ..Client::PLAIN
    },
    install: &Install {
        settings: "plugins/contextmanager.js",
        mechanism: Mechanism::Script(source!(Hooks, "plugins/opencode/contextmanager.js")),
        project_file: ".opencode/plugins/contextmanager.js",
        project_step: "Start it again, to load the plugin.",
        ..Install::USUAL
    },
    one_shot: None,
};

/// `opencode run` puts an argument that has a space in quotes, and escapes the quotes within.
fn unquoted(text: &str) -> Option<String> {
    let inner = text.strip_prefix('"')?.strip_suffix('"')?;
    (!inner.replace("\\\"", "").contains('"')).then(|| inner.replace("\\\"", "\""))
}
