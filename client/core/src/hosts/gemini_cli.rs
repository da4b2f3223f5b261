use std::path::Path;

use serde_json::{Value, json};

use super::activity::{self, Action, argument};
use super::interruption::Interruption;
use super::mail::{Mailbox, PromptBox};
use super::mcp::{self, Client};
use super::payload::{Payload, readable};
use super::transcript::{self, Format, Speech};
use super::{Habits, Host, Likeness, Turns};
use crate::event::{Body, ToolCall, Turn};
use crate::limits::MEMORY_BYTES;
use crate::platform;
use crate::text::remove_blocks;

pub static HOST: Host = Host {
    name: "gemini-cli",
    label: "Gemini CLI",
    origin: "gemini-cli-plugin",
    likeness,
    parse,
    reply: |event, reply| reply.hook_specific(event, &["SessionStart", "BeforeAgent", "AfterTool"]),
    action,
    framing: &super::prompt::gemini_cli::FRAMING,
    project_variable: Some("GEMINI_PROJECT_DIR"),
    transcript: Format {
        spoken_types: &["user", "gemini"],
        speech,
        compaction_sign: Some(SUMMARY_ACKNOWLEDGED),
    },
    annals: &super::annals::gemini_cli::ANNALS,
    mcp: Client { names: &["gemini-cli"], marks_calls: true, ..Client::PLAIN },
    habits: Habits {
        hears: |body| !matches!(body, Body::ToolStart(_)),
        turns: Turns::FromHooks,
        mailbox: Mailbox {
            prompt_box: Some(PromptBox {
                marks: &['>', '*'],
                placeholder: "Type your message or @path/to/file",
                has_rules: false,
            }),
            unmarked_subagent_tool: Some("invoke_agent"),
            interruption: Some(Interruption {
                sign: CANCELLED,
                is_line: |line| line["type"] == "info" && line["content"] == CANCELLED,
            }),
            ..Mailbox::IN_TERMINAL
        },
        ..Habits::USUAL
    },
};

/// What the host has the model answer to a summary. As a whole JSON string, it matches no quotation.
const SUMMARY_ACKNOWLEDGED: &str = "\"Got it. Thanks for the additional context!\"";
const CANCELLED: &str = "Request cancelled.";
const NO_RESPONSE: &str = "[no response text]";
const OWN_EVENTS: [&str; 5] =
    ["BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "PreCompress"];

fn likeness(payload: &Payload) -> Likeness {
    let is_own_event = payload.event().is_some_and(|event| OWN_EVENTS.contains(&&*event));
    let is_in_chats = payload.transcript_part(1).is_some_and(|folder| folder == "chats");
    Likeness::of(is_own_event || (is_in_chats && payload.is_dated()), payload.is_dated())
}

fn parse(event: &str, payload: &Payload) -> Option<Body> {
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

/// With `-p`, a start hook's text is put in front of the prompt, where it would keep a slash command
/// from being run. The prompt's own hook starts such a session.
fn runs_one_command(arguments: &[String]) -> bool {
    let is_command =
        |pair: &[String]| matches!(&*pair[0], "-p" | "--prompt") && pair[1].starts_with('/');
    arguments.windows(2).any(is_command)
        || arguments.iter().any(|word| word.starts_with("--prompt=/"))
}

/// What hooks added comes back inside the prompt, with our own tags escaped.
fn without_context(mut prompt: String) -> String {
    remove_blocks(&mut prompt, "<hook_context>", "</hook_context>");
    prompt.trim().to_owned()
}

pub(super) fn finished(call: ToolCall, response: &Value) -> ToolCall {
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
    let bytes = super::annals::opening(Path::new(path), MEMORY_BYTES as u64)?;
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

fn action(call: &ToolCall) -> Option<Action> {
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

/// A message is written again as it grows, so a reply may turn out to have been a tool call.
fn speech(line: &Value) -> Option<Speech> {
    let content = line.get("content")?;
    let mut parts = content.as_array().into_iter().flatten();
    let is_tool =
        |part: &Value| !part["functionCall"].is_null() || !part["functionResponse"].is_null();
    if line["toolCalls"].get(0).is_some() || parts.any(is_tool) {
        return Some(Speech::Working);
    }
    let text = without_context(transcript::text_of(content)?);
    let by_host = text == SUMMARY_ACKNOWLEDGED.trim_matches('"')
        || ["<session_context>", "<state_snapshot>"].iter().any(|tag| text.starts_with(tag));
    match line["type"].as_str()? {
        _ if by_host || text.is_empty() => None,
        "user" => Some(Speech::Prompt(text)),
        _ => Some(Speech::Reply(text)),
    }
}
