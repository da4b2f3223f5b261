//! Copilot CLI and VS Code write the same kinds of line.

use serde_json::Value;

use super::{Dialect, Reader, Replay, arguments, has_type, take, text};
use crate::event::ToolCall;
use crate::hosts::activity::NOT_RECORDED;
use crate::hosts::delegation::Delegation;
use crate::hosts::payload::readable;
use crate::hosts::transcript::Speech;
use crate::hosts::{copilot_cli, prompt, vscode};

const TYPES: [&str; 8] = [
    "session.start",
    "session.resume",
    "session.context_changed",
    "user.message",
    "assistant.message",
    "tool.execution_start",
    "tool.execution_complete",
    "subagent.completed",
];

const COMPACTED: &str = "session.compaction_complete";

pub static CLI: Dialect = Dialect {
    host: &copilot_cli::HOST,
    fits: |line| line["data"].is_object() && TYPES.iter().any(|kind| line["type"] == *kind),
    may_tell: |line| has_type(line, &TYPES) || has_type(line, &[COMPACTED]),
    reader: || Box::<Lines>::default(),
};

pub static VS_CODE: Dialect = Dialect {
    host: &vscode::HOST,
    fits: |line| line["type"] == "session.start" && line["data"]["vscodeVersion"].is_string(),
    may_tell: |line| has_type(line, &TYPES),
    reader: || Box::<Lines>::default(),
};

#[derive(Default)]
struct Lines {
    delegation: Delegation,
}

impl Reader for Lines {
    fn line(&mut self, mut line: Value, replay: &mut Replay) {
        if line["type"] == COMPACTED && line["data"]["success"] == true {
            replay.here.subagent = text(&line["agentId"]);
            replay.compact(&line["timestamp"], &readable(&line["data"]["summaryContent"]));
        }
        let Some(kind) = TYPES.into_iter().find(|kind| line["type"] == *kind) else { return };
        replay.tick(&line["timestamp"]);
        replay.here.subagent = text(&line["agentId"]);
        if kind.ends_with(".message") {
            if let Some(speech) = (copilot_cli::TRANSCRIPT.speech)(&line) {
                self.say(speech, &line, replay);
            }
            return;
        }
        replay.is_delegated = self.delegation.is_running();
        let mut data = take(&mut line, "data");
        match kind {
            "tool.execution_start" => {
                let input = arguments(take(&mut data, "arguments"));
                let task = copilot_cli::subagent_task(&data["toolName"], &input);
                self.delegation.hear(&Speech::Working, task.into_iter().collect());
                replay.call(&data["toolCallId"], readable(&data["toolName"]), input);
            }
            "tool.execution_complete" => {
                let was_refused =
                    matches!(data["error"]["code"].as_str(), Some("denied" | "rejected"));
                if let Some(call) = replay.take_call(&data["toolCallId"]).filter(|_| !was_refused) {
                    if copilot_cli::subagent_task(&call.tool.as_str().into(), &call.input).is_some()
                    {
                        replay.is_delegated = false;
                    }
                    replay.finish(finished(call, &data));
                }
            }
            "subagent.completed" => replay.end_turn(),
            _ => locate(&data, replay),
        }
    }
}

impl Lines {
    fn say(&mut self, speech: Speech, line: &Value, replay: &mut Replay) {
        replay.is_delegated = self.delegation.hear(&speech, copilot_cli::subagent_tasks(line));
        let is_reply = matches!(speech, Speech::Reply(_));
        let source = line["data"]["source"].as_str().unwrap_or_default();
        let is_sent = ["agent-", "schedule-"].iter().any(|sender| source.starts_with(sender));
        replay.say(match speech {
            Speech::Prompt(text) if is_sent && replay.here.subagent.is_none() => {
                Speech::Prompt(prompt::as_agents(&text))
            }
            speech => speech,
        });
        if is_reply && replay.is_delegated {
            replay.end_turn();
        }
    }
}

fn locate(data: &Value, replay: &mut Replay) {
    let (here, context) = (&mut replay.here, data.get("context").unwrap_or(data));
    if let Some(id) = text(&data["sessionId"]) {
        here.session_id = id;
    }
    if let Some(cwd) = text(&context["cwd"]) {
        (here.cwd, here.branch) = (cwd, text(&context["branch"]));
    }
}

fn finished(call: ToolCall, data: &Value) -> ToolCall {
    if data["success"] == false {
        let error = &data["error"];
        let output = readable(error.get("message").unwrap_or(error));
        return ToolCall { output, failed: true, ..call };
    }
    let content = &data["result"]["content"];
    if call.tool == "run_in_terminal" {
        // VS Code's `success` says only that the tool ran.
        let output = if content.is_null() { NOT_RECORDED.to_owned() } else { readable(content) };
        return vscode::finished(call, output);
    }
    let text = readable(content);
    let (output, in_text) = copilot_cli::split_exit_code(&text);
    let exit_code = data["shellExecution"]["exitCode"].as_i64().map(|code| code as i32).or(in_text);
    let failed = exit_code.is_some_and(|code| code != 0);
    ToolCall { output: output.to_owned(), exit_code, failed, ..call }
}
