use serde_json::Value;

use super::{Dialect, Reader, Replay, has_type, items, take, text};
use crate::event::ToolCall;
use crate::hosts::claude_code::{HOST, exit_code, output};
use crate::hosts::payload::readable;
use crate::hosts::transcript::Speech;

pub static DIALECT: Dialect = Dialect {
    host: &HOST,
    fits: |line| is_message(line) || (line["type"].is_string() && line.get("parentUuid").is_some()),
    may_tell: |line| has_type(line, &["user", "assistant"]),
    reader: || Box::new(Lines),
};

fn is_message(line: &Value) -> bool {
    matches!(line["type"].as_str(), Some("user" | "assistant")) && line["message"].is_object()
}

struct Lines;

impl Reader for Lines {
    fn line(&mut self, mut line: Value, replay: &mut Replay) {
        if !is_message(&line) {
            return;
        }
        locate(&line, replay);
        replay.tick(&line["timestamp"]);
        let stop_reason = &line["message"]["stop_reason"];
        match (HOST.transcript.speech)(&line) {
            Some(Speech::Reply(_)) if stop_reason == "tool_use" => replay.say(Speech::Working),
            Some(speech) => replay.say(speech),
            // Such as a skill's text, or a stop hook's feedback.
            None if line["type"] == "user" => replay.end_turn(),
            None => {}
        }
        let mut result = take(&mut line, "toolUseResult");
        for mut block in items(take(&mut line["message"], "content")) {
            if block["type"] == "tool_use" {
                let input = take(&mut block, "input");
                replay.call(&block["id"], readable(&block["name"]), input);
            } else if let Some(call) = replay.take_call(&block["tool_use_id"]) {
                replay.finish(finished(call, &block, result.take()));
            }
        }
    }
}

fn locate(line: &Value, replay: &mut Replay) {
    let here = &mut replay.here;
    // A fork begins with a copy of the session that it came from.
    if let Some(id) = text(&line["forkedFrom"]["sessionId"]).or_else(|| text(&line["sessionId"])) {
        here.session_id = id;
    }
    if let Some(cwd) = text(&line["cwd"]) {
        here.cwd = cwd;
    }
    here.branch = text(&line["gitBranch"]).filter(|branch| branch != "HEAD");
    here.subagent = (line["isSidechain"] == true)
        .then(|| text(&line["agentId"]).unwrap_or_else(|| "subagent".to_owned()));
}

/// `result` is what a hook is given. A subagent's transcript may have only what the model saw.
fn finished(call: ToolCall, block: &Value, result: Value) -> ToolCall {
    if block["is_error"] == true {
        let output = readable(&block["content"]);
        return ToolCall { exit_code: exit_code(&output), output, failed: true, ..call };
    }
    ToolCall { output: output(if result.is_null() { &block["content"] } else { &result }), ..call }
}
