//! Says what a tool call did, in terms that are the same for every host.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::HOSTS;
use crate::event::ToolCall;

/// What a tool call did.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// It ran this command.
    Shell(String),
    /// It read the file at this path.
    Read(String),
    /// It wrote a whole file at this path.
    Write(String),
    /// It changed the files at these paths.
    Edit(Vec<String>),
    /// It changed the agent's todo list.
    Todos(Vec<TodoChange>),
    /// The text of a plan that the person has accepted. Only a call's end tells that.
    Plan(String),
    /// Each question that the agent asked, with the person's answer.
    Answers(Vec<(String, String)>),
}

/// One change to an agent's todo list.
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

/// Returns what a call did, if any host knows its tool. Every host is asked, since they borrow each
/// other's tool names and old queue lines may not name their host.
pub fn action(call: &ToolCall) -> Option<Action> {
    HOSTS.iter().find_map(|host| (host.action)(call))
}

/// Returns the folder that a call of a shell tool names for its command.
pub fn working_folder(call: &ToolCall) -> Option<&str> {
    ["workdir", "dir_path", "directory", "working_directory", "cwd"]
        .iter()
        .find_map(|name| call.input[name].as_str())
}

/// Whether a command went to the background or was cut short, so that its outcome is unknown.
pub fn is_unfinished(call: &ToolCall) -> bool {
    let in_background = call.input["mode"] == "async"
        || ["run_in_background", "is_background", "isBackground"]
            .iter()
            .any(|key| call.input[key] == true);
    !call.failed
        && call.exit_code.is_none()
        && (in_background || call.output == NOT_RECORDED || unfinished_line(call).is_some())
}

/// Returns the line of a command's output in which the host says that it has not finished.
pub fn unfinished_line(call: &ToolCall) -> Option<&str> {
    // Gemini CLI's words when the user or a time-out steps in.
    let was_stopped = [
        "Command moved to background",
        "Command was cancelled",
        "Command was automatically cancelled",
    ]
    .iter()
    .any(|words| call.output.starts_with(words));
    call.output.lines().find(|line| {
        was_stopped
            || *line == "interrupted: true"
            || line.starts_with("backgroundTaskId: ")
            || line.starts_with("Note: Command timed out after ")
            || line.starts_with("Note: This terminal execution was moved to the background")
            || (line.starts_with('<') && line.contains("still running"))
    })
}

/// Returns the first of `keys` that a call has as text. The old scripts cut their JSON off, so it
/// is also looked for in broken JSON.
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

/// Returns the files that a patch in the `*** Update File:` format changes.
pub(super) fn patch(call: &ToolCall) -> Option<Action> {
    let text = super::edits::patch_text(call)?;
    let changes: Vec<_> = text.lines().filter_map(super::edits::patch_header).collect();
    match changes[..] {
        [] => None,
        [("Add", path)] => Some(Action::Write(path.trim().to_owned())),
        _ => Some(Action::Edit(changes.iter().map(|(_, path)| path.trim().to_owned()).collect())),
    }
}

/// Reads a whole list of todos, which replaces the one before.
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

/// Returns the plan in one of a call's arguments, if the call went through.
pub(super) fn plan(call: &ToolCall, key: &str) -> Option<Action> {
    let text = call.input[key].as_str()?.trim();
    (!call.failed && !text.is_empty()).then(|| Action::Plan(text.to_owned()))
}

/// Pairs each entry of `questions` with what `answer` returns for it and its position.
pub(super) fn answers(
    call: &ToolCall,
    answer: impl Fn(usize, &Value) -> Option<String>,
) -> Option<Action> {
    let questions = call.input["questions"].as_array()?.iter().enumerate();
    let answered = questions.filter_map(|(index, asked)| {
        let answer = answer(index, asked).filter(|answer| !answer.trim().is_empty())?;
        Some((asked["question"].as_str()?.to_owned(), answer))
    });
    let answered: Vec<_> = answered.collect();
    (!call.failed && !answered.is_empty()).then_some(Action::Answers(answered))
}

/// Returns the `answers` of a result that is JSON.
pub(super) fn answers_in(output: &str) -> Option<Value> {
    Some(serde_json::from_str::<Value>(output).ok()?.get_mut("answers")?.take())
}

/// Joins the choices in a list, or a single one, into one text.
pub(super) fn choices(answer: &Value) -> String {
    let listed = answer.as_array().map_or(std::slice::from_ref(answer), Vec::as_slice);
    listed.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::event::Body;
    use crate::hosts::payload::Payload;

    fn reported(host: &str, tool: &str, input: Value, result: &str) -> Option<Action> {
        let (event, key, result) = match host {
            "copilot-cli" => ("postToolUse", "toolResult", json!({"textResultForLlm": result})),
            "gemini-cli" => ("AfterTool", "tool_response", json!({"llmContent": result})),
            _ => ("PostToolUse", "tool_response", result.into()),
        };
        let payload = json!({"tool_name": tool, "tool_input": input, key: result});
        let payload = Payload(payload.as_object().unwrap().clone());
        match (crate::hosts::named(host).unwrap().parse)(event, &payload) {
            Some(Body::ToolEnd(call)) => action(&call),
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn each_hosts_answer_is_paired_with_its_question() {
        let asked = json!({"message": "Which?", "questions": [
            {"id": "a", "header": "A", "question": "Skipped?"},
            {"id": "b", "header": "B", "question": "Which?"},
        ]});
        for (host, tool, result) in [
            ("codex", "request_user_input", r#"{"answers":{"b":{"answers":["Redis"]}}}"#),
            ("copilot-cli", "ask_user", "User responded: Redis"),
            ("gemini-cli", "ask_user", r#"{"answers":{"1":"Redis"}}"#),
            ("vscode", "vscode_askQuestions", r#"{"answers":{"B":{"selected":["Redis"]}}}"#),
        ] {
            let answers = Action::Answers(vec![("Which?".into(), "Redis".into())]);
            assert_eq!(reported(host, tool, asked.clone(), result), Some(answers), "{host}");
            assert_eq!(reported(host, tool, asked.clone(), "User skipped question"), None);
        }
    }

    #[test]
    fn a_plan_counts_only_once_it_is_approved() {
        let file = tempfile::Builder::new().suffix(".md").tempfile().unwrap();
        std::fs::write(&file, "# Tax\n").unwrap();
        let path = file.path().display();
        let stored =
            format!("Plan approved.\nThe approved implementation plan is stored at: {path}");
        let rejected = format!("Plan rejected.\nThe plan is stored at: {path}");
        for (host, approved) in [("copilot-cli", "Plan approved! Go."), ("gemini-cli", &stored)] {
            let plan =
                |result| reported(host, "exit_plan_mode", json!({"summary": "# Tax"}), result);
            assert_eq!(plan(approved), Some(Action::Plan("# Tax".into())), "{host}");
            assert_eq!(plan(&rejected), None, "{host}");
        }
    }
}
