//! What a tool call did, whichever host's it is.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::HOSTS;
use crate::event::ToolCall;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Shell(String),
    Read(String),
    Write(String),
    Edit(Vec<String>),
    Todos(Vec<TodoChange>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TodoChange {
    /// Creates the todo if it is new. Without an id, changes them all.
    Set { id: Option<String>, title: Option<String>, status: Option<String> },
    /// Without an id, removes them all.
    Remove { id: Option<String> },
}

/// Stands for a result that a transcript does not have.
pub const NOT_RECORDED: &str = "Result not recorded";

/// Hosts borrow each other's tool names, and old queue lines may not name their host.
pub fn action(call: &ToolCall) -> Option<Action> {
    HOSTS.iter().find_map(|host| (host.action)(call))
}

/// Whether a command went to the background or was cut short, so that its outcome is unknown.
pub fn is_unfinished(call: &ToolCall) -> bool {
    let in_background = call.input["mode"] == "async"
        || ["run_in_background", "is_background", "isBackground"]
            .iter()
            .any(|key| call.input[key] == true);
    // Gemini CLI's words when the user or a time-out steps in.
    let was_left = [
        "Command moved to background",
        "Command was cancelled",
        "Command was automatically cancelled",
    ]
    .iter()
    .any(|words| call.output.starts_with(words));
    let says_so = |line: &str| {
        line == "interrupted: true"
            || line.starts_with("backgroundTaskId: ")
            || (line.starts_with('<') && line.contains("still running"))
    };
    !call.failed
        && call.exit_code.is_none()
        && (in_background
            || was_left
            || call.output == NOT_RECORDED
            || call.output.lines().any(says_so))
}

/// A text argument. The old scripts cut their JSON off, so it is also looked for in broken JSON.
pub(super) fn argument(call: &ToolCall, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| match &call.input {
        Value::String(broken) => {
            let (_, rest) = broken.split_once(&format!("\"{key}\":"))?;
            let read =
                |text: &str| serde_json::Deserializer::from_str(text).into_iter().next()?.ok();
            read(rest).or_else(|| read(&format!("{}\"", rest.trim_end_matches('\\'))))
        }
        input => match input.get(key)? {
            Value::Number(number) => Some(number.to_string()),
            value => value.as_str().map(Into::into),
        },
    })
}

/// The files that a patch in the `*** Update File:` format changes.
pub(super) fn patch(call: &ToolCall) -> Option<Action> {
    let text = argument(call, &["input", "patch", "command"])
        .or_else(|| call.input.as_str().map(Into::into))?;
    let changes: Vec<(&str, &str)> = (text.lines())
        .filter_map(|line| line.strip_prefix("*** "))
        .filter_map(|line| line.split_once(" File: ").or_else(|| line.split_once(" to: ")))
        .collect();
    match changes[..] {
        [] => None,
        [("Add", path)] => Some(Action::Write(path.trim().to_owned())),
        _ => Some(Action::Edit(changes.iter().map(|(_, path)| path.trim().to_owned()).collect())),
    }
}

/// A whole list of todos, which replaces the one before.
pub(super) fn todo_list(items: &Value, title_key: &str) -> Option<Action> {
    let field = |item: &Value, key: &str| item[key].as_str().map(str::to_owned);
    let items = items.as_array()?.iter().filter(|item| item[title_key].is_string());
    let list = items.map(|item| TodoChange::Set {
        id: field(item, title_key),
        title: field(item, title_key),
        status: field(item, "status"),
    });
    Some(Action::Todos([TodoChange::Remove { id: None }].into_iter().chain(list).collect()))
}
