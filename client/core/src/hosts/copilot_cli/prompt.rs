//! Describes what Copilot CLI and VS Code put in a prompt besides a person's words. They run each
//! other's sessions and hook files, so they share one description.

use crate::event::ToolCall;
use crate::hosts::activity::argument;
use crate::hosts::prompt::Speaker::{Agent, Host};
use crate::hosts::prompt::{Addressee, Framing, Part, before, between};

/// The openings, tags and templates that this host uses.
pub static FRAMING: Framing = Framing {
    openings: &[
        ("You have not yet marked the task as complete", Host),
        ("@agent Continue", Host),
        ("@agent Try Again", Host),
        ("[Scheduled prompt #", Agent),
    ],
    elements: &[
        ("pasted_content", Part::Pasted),
        ("current_datetime", Part::Context),
        ("mode_changed_notice", Part::Context),
        ("reminder", Part::Context),
        ("ide_selection", Part::Context),
        ("tagged_files", Part::Context),
        ("attachments", Part::Context),
        ("system_notification", Part::Context),
        ("cross_session_message", Part::From(Agent)),
    ],
    request: |text| terminal_notice(text).or_else(|| skill(text)).or_else(|| command(text)),
    plan: |words, reply| (words == "Start implementation").then(|| reply.to_owned()),
    written,
    ..Framing::PLAIN
};

/// The commands that a hook is given expanded: each one's name, its opening, and what comes before
/// the person's own part.
const TEMPLATES: [(&str, &str, &str); 3] = [
    ("/plan", "[[PLAN]] I want to create an implementation plan", "\nMy request: "),
    ("/fleet", "You are now in fleet mode.", "\nUser request: "),
    ("/review", "The user has requested a code review via", "\nAdditional instructions: "),
];

/// VS Code reports the end of a background command as `[Terminal ID notification: …]`.
fn terminal_notice(text: &str) -> Option<String> {
    let line = text.strip_prefix("[Terminal ")?.lines().next()?;
    line.contains("notification: ").then(String::new)
}

fn skill(text: &str) -> Option<String> {
    let arguments = text.rsplit_once("\nARGUMENTS: ");
    let arguments = arguments.map(|(_, rest)| before(rest, &["</skill-context>"]));
    let name = match text.strip_prefix("The user explicitly invoked the \"") {
        Some(rest) => rest.split_once('"')?.0,
        // Without arguments, it may be the model that has loaded the skill.
        None if text.starts_with("<skill-context ") && arguments.is_some() => {
            between(text, "name=\"", "\"")?
        }
        None => return None,
    };
    Some(format!("/{} {}", name.trim_start_matches('/'), arguments.unwrap_or_default()))
}

fn command(text: &str) -> Option<String> {
    match TEMPLATES.iter().find(|(_, opening, _)| text.starts_with(opening)) {
        Some((name, _, mark)) => {
            Some(format!("{name} {}", text.split_once(mark).map_or("", |(_, own)| own)))
        }
        None => text.strip_prefix("[[PLAN]]").map(Into::into),
    }
}

fn written(call: &ToolCall) -> Option<(Addressee, String)> {
    let addressee = match call.tool.as_str() {
        "manage_schedule" => Addressee::Itself,
        tool if tool == "runSubagent" || tool.ends_with("_subagent") => Addressee::Subagent,
        _ => return None,
    };
    Some((addressee, argument(call, &["prompt", "query"])?))
}
