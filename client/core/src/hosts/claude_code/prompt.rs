//! Describes what Claude Code puts in a prompt besides a person's words.

use crate::event::ToolCall;
use crate::hosts::activity::argument;
use crate::hosts::prompt::Speaker::{Agent, Host};
use crate::hosts::prompt::{Addressee, Framing, Part, before, between};

/// The openings, tags and templates that this host uses.
pub static FRAMING: Framing = Framing {
    openings: &[
        ("[Request interrupted by user", Host),
        ("This session is being continued from ", Host),
        ("Caveat: The messages below were generated", Host),
        ("Stop hook feedback:", Host),
        ("Operation stopped by hook", Host),
        ("Base directory for this skill:", Host),
        ("[SYSTEM NOTIFICATION", Host),
        ("Activity was observed in the bound conversation", Host),
        ("Another Claude session sent a message", Agent),
        ("A peer session sent a message", Agent),
        ("[SCHEDULED TASK", Agent),
        ("<<autonomous-loop", Agent),
        ("# Autonomous loop", Agent),
        ("# /loop ", Agent),
    ],
    elements: &[
        ("pasted_content", Part::Pasted),
        ("ide_selection", Part::Context),
        ("ide_opened_file", Part::Context),
        ("local-command-caveat", Part::Context),
        ("local-command-stdout", Part::Context),
        ("local-command-stderr", Part::Context),
        ("bash-input", Part::Context),
        ("bash-stdout", Part::Context),
        ("bash-stderr", Part::Context),
        ("task-notification", Part::From(Host)),
        ("wake", Part::From(Host)),
        ("teammate-message", Part::From(Agent)),
        ("agent-message", Part::From(Agent)),
        ("cross-session-message", Part::From(Agent)),
        ("coordinator-task", Part::From(Agent)),
        ("fork-boilerplate", Part::From(Agent)),
        ("scheduled-task", Part::From(Agent)),
        ("relay", Part::From(Agent)),
        ("channel", Part::From(Agent)),
    ],
    request: command,
    commands: &[
        "add-dir",
        "agents",
        "branch",
        "btw",
        "config",
        "context",
        "cost",
        "doctor",
        "effort",
        "export",
        "fast",
        "hooks",
        "ide",
        "mcp",
        "memory",
        "permissions",
        "plugin",
        "recap",
        "rename",
        "rewind",
        "status",
        "usage",
    ],
    plan,
    written,
};

/// A transcript has a slash command in tags, where a hook has it as it was typed.
fn command(text: &str) -> Option<String> {
    let text = Some(text).filter(|text| text.starts_with("<command-"))?;
    let name = between(text, "<command-name>", "</command-name>")?.trim().trim_start_matches('/');
    let arguments = between(text, "<command-args>", "</command-args>").unwrap_or_default();
    // The host indents the tags of a command that it carries out itself.
    let is_local = text.contains("</command-name>\n    ");
    let starts_work = matches!(name, "plan" | "goal") && !arguments.trim().is_empty();
    Some(if is_local && !starts_work {
        text.split_once("</command-args>").map_or("", |(_, said_next)| said_next).to_owned()
    } else {
        format!("/{name} {}", arguments.trim())
    })
}

/// The person's feedback comes after the host's closing advice, and amends the plan.
fn plan(words: &str, _: &str) -> Option<String> {
    const FEEDBACK: &str = "\nUser feedback on this plan: ";
    const ADVICE: [&str; 2] = [
        "\nIf you need specific details from before exiting plan mode",
        "\nIf this plan can be broken down into multiple independent tasks",
    ];
    let text = words.strip_prefix("Implement the following plan:")?;
    Some(match text.rsplit_once(FEEDBACK) {
        Some((plan, feedback)) => {
            format!("{}\n{FEEDBACK}{}", before(plan, &ADVICE).trim(), before(feedback, &ADVICE))
        }
        None => before(text, &ADVICE).to_owned(),
    })
}

fn written(call: &ToolCall) -> Option<(Addressee, String)> {
    matches!(call.tool.as_str(), "CronCreate" | "ScheduleWakeup")
        .then(|| Some((Addressee::Itself, argument(call, &["prompt"])?)))?
}
