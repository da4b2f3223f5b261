//! What an event and its session are known by, apart from their ids.

use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::text;

use super::boilerplate::users_words;

const LABEL_CHARS: usize = 80;

/// Returns the label that a session gets if this event has its first prompt.
pub fn label(event: &Event) -> Option<String> {
    let prompt = match &event.body {
        _ if event.subagent.is_some() => return None,
        Body::Prompt { text } => text,
        Body::Stop { turn, .. } => &turn.prompt,
        _ => return None,
    };
    Some(text::one_line(&users_words(&event.origin, prompt), LABEL_CHARS))
        .filter(|label| !label.is_empty())
}

/// Returns the keys that are equal for a hook's and a transcript's report of one event. For a
/// reply, the key of its prompt comes second.
pub fn content_keys(event: &Event) -> Vec<String> {
    let words = |text: &str| users_words(&event.origin, text);
    let asked = |text: &str| format!("prompt {}", words(text));
    let parts = match &event.body {
        Body::Prompt { text } => vec![asked(text)],
        Body::Stop { turn, .. } => {
            let prompt = Some(&turn.prompt).filter(|prompt| !words(prompt).is_empty());
            let reply = format!("reply {}", turn.response.trim());
            [reply].into_iter().chain(prompt.map(|prompt| asked(prompt))).collect()
        }
        Body::ToolEnd(call) => vec![match activity::action(call) {
            Some(Action::Shell(command)) => format!("run {} {command}", call.failed),
            Some(Action::Read(path)) => format!("read {path}"),
            Some(Action::Write(path)) => format!("change {path}"),
            Some(Action::Edit(paths)) => format!("change {}", paths.join(" ")),
            _ => format!("call {} {}", call.tool, call.input),
        }],
        _ => Vec::new(),
    };
    parts.into_iter().map(|part| format!("{} {part}", event.session_id)).collect()
}
