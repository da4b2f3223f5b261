//! What a tool call did and what a transcript line says, whichever host's it is.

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

/// Hosts borrow each other's tool names, and old queue lines may not name their host.
pub fn action(call: &ToolCall) -> Option<Action> {
    HOSTS.iter().find_map(|host| (host.action)(call))
}

/// Whether a command went to the background or was cut short, so that its outcome is unknown.
pub fn is_unfinished(call: &ToolCall) -> bool {
    let in_background = call.input["run_in_background"] == true || call.input["mode"] == "async";
    let says_so = |line: &str| {
        line == "interrupted: true"
            || line.starts_with("backgroundTaskId: ")
            || (line.starts_with('<') && line.contains("still running"))
    };
    !call.failed && call.exit_code.is_none() && (in_background || call.output.lines().any(says_so))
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
    let text =
        argument(call, &["input", "patch"]).or_else(|| call.input.as_str().map(Into::into))?;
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

#[derive(Clone, Debug, PartialEq)]
pub enum Speech {
    Prompt(String),
    Reply(String),
    /// The agent went on working, so what it said before was not its last word.
    Working,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Utterance {
    pub speech: Speech,
    pub at: Option<i64>,
    pub by_subagent: bool,
}

/// `None` for the bookkeeping that makes up most of a transcript, which is not even parsed.
pub fn utterance(line: &[u8]) -> Option<Utterance> {
    #[derive(Deserialize)]
    struct Head<'a> {
        #[serde(rename = "type")]
        kind: &'a str,
    }
    let text = crate::text::decode(line);
    let Head { kind } = serde_json::from_str(&text).ok()?;
    let host = HOSTS.iter().find(|host| host.spoken_types.contains(&kind))?;
    let line = crate::text::parse_json(line).ok()?;
    Some(Utterance {
        speech: (host.speech)(&line)?,
        at: line["timestamp"].as_str().and_then(crate::time::parse_rfc3339),
        by_subagent: line["isSidechain"] == true || line["agentId"].is_string(),
    })
}
