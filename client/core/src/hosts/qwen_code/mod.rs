//! Qwen Code. It has Claude Code's hook events, and tools that descend from Gemini CLI's.

mod hooks;
pub(super) mod transcript;

use super::install::{Install, Mechanism, Shell, plugin};
use super::mail::{Mailbox, PromptBox};
use super::mcp::Client;
use super::notes::{Notes, dashed};
use super::prompt::{Framing, Part, Speaker};
use super::{Habits, Host, Turns, claude_code, folder_from};
use crate::event::Body;

/// This host's entry in the registry.
pub static HOST: Host = Host {
    name: "qwen-code",
    label: "Qwen Code",
    origin: "qwen-code-plugin",
    program: "qwen",
    folders: || Vec::from_iter(folder_from("QWEN_HOME", ".qwen")),
    project_variable: Some("QWEN_PROJECT_DIR"),
    shell_variable: Some("QWEN_CODE"),
    detect: hooks::detect,
    parse: hooks::parse,
    reply: hooks::reply,
    deny: claude_code::hooks::deny,
    action: hooks::action,
    habits: Habits {
        hears: |body| !matches!(body, Body::ToolStart(_)),
        turns: Turns::FromHooks,
        mailbox: Mailbox {
            prompt_box: Some(PromptBox {
                marks: &['>', '*'],
                placeholder: "Type your message or @path/to/file",
                has_rules: true,
            }),
            ..Mailbox::IN_TERMINAL
        },
        ..Habits::USUAL
    },
    notes: Notes {
        rules: &["QWEN.md", "AGENTS.md", ".qwen/QWEN.local.md"],
        memory: |own, root| {
            vec![own.join("projects").join(dashed(&root.to_string_lossy())).join("memory")]
        },
        global_memory: Some("memories"),
        ..Notes::NONE
    },
    framing: &Framing {
        elements: &[("task-notification", Part::From(Speaker::Host))],
        commands: &["compress"],
        ..Framing::PLAIN
    },
    transcript: &transcript::FORMAT,
    mcp: Client { names: &["qwen-cli"], marks_calls: true, ..Client::PLAIN },
    install: &Install {
        permission_prefix: Some("mcp__contextmanager__"),
        mechanism: Mechanism::Folder("extensions"),
        plugins: &[plugin!("contextmanager" in "plugins/qwen-code" {
            "qwen-extension.json": Manifest,
            "hooks/hooks.json": Hooks,
        })],
        project_file: ".qwen/settings.json",
        shell: Shell::PowerShellOnWindows,
        off_switches: &[("/disableAllHooks", true)],
        ..Install::USUAL
    },
    one_shot: None,
};
