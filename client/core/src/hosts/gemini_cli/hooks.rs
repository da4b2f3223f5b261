//! Reads Gemini CLI's hook payloads and tool calls.

use std::path::Path;

use serde_json::{Value, json};

use super::HOST;
use crate::event::{Body, ToolCall, Turn};
use crate::hosts::activity::{self, Action, argument};
use crate::hosts::payload::{Payload, readable};
use crate::hosts::transcript::file;
use crate::hosts::{Confidence, mcp};
use crate::limits::MEMORY_BYTES;
use crate::platform;
use crate::text::remove_blocks;

const NO_RESPONSE: &str = "[no response text]";
const OWN_EVENTS: [&str; 5] =
    ["BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "PreCompress"];

/// Says how sure it is that this host sent a payload.
pub fn detect(payload: &Payload) -> Confidence {
    let is_own_event = payload.event().is_some_and(|event| OWN_EVENTS.contains(&&*event));
    let is_in_chats = payload.transcript_part(1).is_some_and(|folder| folder == "chats");
    Confidence::of(is_own_event || (is_in_chats && payload.is_dated()), payload.is_dated())
}

/// Turns a hook's payload into an event, if it carries any information.
pub fn parse(event: &str, payload: &Payload) -> Option<Body> {
    let call = || {
        let (tool, input) = (payload.text(&["tool_name"]), payload.json(&["tool_input"]));
        mcp::marked(&HOST, ToolCall { tool, input, ..ToolCall::default() })
    };
    let prompt = || without_context(payload.text(&["prompt"]));
    Some(match event.to_ascii_lowercase().as_str() {
        "sessionstart" if runs_one_command(&platform::host_arguments()) => return None,
        "sessionstart" => Body::SessionStart { source: payload.text(&["source"]) },
        "sessionend" => Body::SessionEnd { reason: payload.text(&["reason"]) },
        "beforeagent" => Body::Prompt { text: prompt() },
        "beforetool" => Body::ToolStart(call()),
        "aftertool" => {
            Body::ToolEnd(finished(call(), payload.get(&["tool_response"]).unwrap_or(&Value::Null)))
        }
        "afteragent" => match payload.text(&["prompt_response"]) {
            response if response == NO_RESPONSE => {
                Body::Error { message: "The model gave no response.".to_owned() }
            }
            response => {
                Body::Stop { turn: Turn { prompt: prompt(), response }, tool_calls: Vec::new() }
            }
        },
        "notification" => payload.notification()?,
        // `auto` comes before every model request, and says nothing of what happens next.
        "precompress" if payload.text(&["trigger"]) != "auto" => {
            Body::PreCompact { turns: Vec::new() }
        }
        _ => return None,
    })
}

/// Whether the host was started with `-p` to run one slash command. A start hook's text would be
/// put in front of the command and keep it from being run, so the prompt's own hook starts such a
/// session.
fn runs_one_command(arguments: &[String]) -> bool {
    let is_command =
        |pair: &[String]| matches!(&*pair[0], "-p" | "--prompt") && pair[1].starts_with('/');
    arguments.windows(2).any(is_command)
        || arguments.iter().any(|word| word.starts_with("--prompt=/"))
}

/// Removes what hooks added, which comes back inside the prompt with our own tags escaped.
pub fn without_context(mut prompt: String) -> String {
    remove_blocks(&mut prompt, "<hook_context>", "</hook_context>");
    prompt.trim().to_owned()
}

/// Adds a tool's response to its call.
pub fn finished(call: ToolCall, response: &Value) -> ToolCall {
    let content = readable(response.get("llmContent").unwrap_or(response));
    let text = (content.trim().strip_prefix("<untrusted_context>"))
        .and_then(|rest| rest.strip_suffix("</untrusted_context>"))
        .map_or(&*content, str::trim);
    let error = &response["error"];
    let call = ToolCall { failed: !error.is_null(), ..call };
    match call.tool.as_str() {
        "run_shell_command" if text.starts_with("Output: ") => command_result(call, text),
        _ if call.failed => {
            ToolCall { output: readable(error.get("message").unwrap_or(error)), ..call }
        }
        // An edit's result repeats the file.
        "write_file" | "replace" => call,
        "exit_plan_mode" => match approved_plan(text) {
            Some(input) => ToolCall { input, ..call },
            None => ToolCall { output: text.to_owned(), ..call },
        },
        _ => ToolCall { output: text.to_owned(), ..call },
    }
}

/// The result names the plan's file, and no payload has its text.
fn approved_plan(result: &str) -> Option<Value> {
    let (_, rest) = result.split_once("The approved implementation plan is stored at: ")?;
    let path = rest.lines().next().filter(|path| path.ends_with(".md"))?;
    let bytes = file::head(Path::new(path), MEMORY_BYTES as u64)?;
    Some(json!({"file_path": path, "plan": crate::text::decode(&bytes)}))
}

/// The host's own lines follow the output in a fixed order. Success has no `Exit Code`.
fn command_result(call: ToolCall, text: &str) -> ToolCall {
    let mut output = text.strip_prefix("Output: ").unwrap_or(text);
    let [_, _, signal, code] =
        ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "].map(|label| {
            let (rest, last) = output.rsplit_once('\n')?;
            let value = last.strip_prefix(label)?;
            output = rest;
            Some(value)
        });
    let was_killed = signal.is_some_and(|signal| signal != "0");
    let exit_code = code.and_then(|code| code.parse().ok());
    let failed = call.failed || was_killed || exit_code.is_some_and(|code| code != 0);
    let output = if output == "(empty)" { "" } else { output }.to_owned();
    ToolCall { output, exit_code: exit_code.or((!failed).then_some(0)), failed, ..call }
}

/// Says what a call to one of this host's tools did.
pub fn action(call: &ToolCall) -> Option<Action> {
    let path = || argument(call, &["file_path", "absolute_path"]);
    Some(match call.tool.as_str() {
        "run_shell_command" => Action::Shell(argument(call, &["command"])?),
        "read_file" => Action::Read(path()?),
        "write_file" => Action::Write(path()?),
        "replace" => Action::Edit(vec![path()?]),
        "write_todos" => activity::todo_list(&call.input["todos"], "description")?,
        "exit_plan_mode" => activity::plan(call, "plan")?,
        "ask_user" => {
            let given = activity::answers_in(&call.output)?;
            activity::answers(call, |index, _| Some(activity::choices(&given[index.to_string()])))?
        }
        _ => return None,
    })
}
