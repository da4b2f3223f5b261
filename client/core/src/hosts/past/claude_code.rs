mod fork;

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::{Dialect, Reader, Replay, has_type, items, take, text};
use crate::event::ToolCall;
use crate::hosts::claude_code::{HOST, exit_code, is_interruption, succeeded};
use crate::hosts::payload::readable;
use crate::hosts::prompt::{self, Speaker, before};
use crate::hosts::transcript::{Speech, has, text_of};
use crate::text::remove_blocks;

pub static DIALECT: Dialect = Dialect {
    host: &HOST,
    fits: |line| is_message(line) || (line["type"].is_string() && line.get("parentUuid").is_some()),
    may_tell: |line| {
        has_type(line, &["user", "assistant", "ai-title", "custom-title", "summary"])
            || has(line, "\"queued_command\"")
            || has(line, "\"away_summary\"")
    },
    reader: || Box::<Lines>::default(),
};

/// How the result begins of a call that was refused or invalid. No hook reports such a call.
const NEVER_RAN: [&str; 8] = [
    "<tool_use_error>",
    "The user doesn't want to ",
    "[Request interrupted by user",
    "Permission to use ",
    "Permission for this ",
    "Claude requested permissions to ",
    "This command requires approval",
    "PreToolUse:",
];

fn is_message(line: &Value) -> bool {
    matches!(line["type"].as_str(), Some("user" | "assistant")) && line["message"].is_object()
}

#[derive(Default)]
struct Lines {
    /// The ids of the lines that this file may have copied.
    inherited: Option<HashSet<String>>,
    /// Older versions put any session's title in any file, under the id of that session's last line.
    summaries: HashMap<String, Value>,
    /// The ids of this file's own messages.
    own: HashSet<String>,
    /// The session that the latest title names.
    titled: Option<String>,
}

impl Reader for Lines {
    fn line(&mut self, mut line: Value, replay: &mut Replay) {
        let inherited = self.inherited.get_or_insert_with(|| fork::inherited(&replay.here.file));
        let uuid = text(&line["uuid"]);
        replay.is_copy = uuid.as_ref().is_some_and(|id| inherited.contains(id));
        match line["type"].as_str() {
            _ if is_message(&line) => {
                self.own.extend(uuid.filter(|_| !replay.is_copy));
                self.entitle(&line["uuid"], replay);
                message(line, replay);
            }
            Some("attachment") => queued(&line, replay),
            Some("summary") => {
                let summary = take(&mut line, "summary");
                self.summaries.extend(text(&line["leafUuid"]).map(|leaf| (leaf, summary)));
                self.entitle(&line["leafUuid"], replay);
            }
            Some("ai-title" | "custom-title") => {
                self.titled = text(&line["sessionId"]);
                replay.note(&line);
            }
            Some("system") if line["subtype"] == "away_summary" => {
                locate(&line, replay);
                replay.note(&line);
            }
            _ => {}
        }
    }

    fn end(&mut self, replay: &mut Replay) {
        // A fork in which nothing was said has only its parent's lines.
        if self.titled.as_ref().is_some_and(|id| *id != replay.here.session_id) {
            replay.pass_over_title();
        }
    }
}

impl Lines {
    fn entitle(&mut self, leaf: &Value, replay: &mut Replay) {
        let leaf = leaf.as_str().filter(|leaf| self.own.contains(*leaf));
        if let Some(summary) = leaf.and_then(|leaf| self.summaries.remove(leaf)) {
            replay.note(&json!({"type": "ai-title", "aiTitle": summary}));
        }
    }
}

fn message(mut line: Value, replay: &mut Replay) {
    locate(&line, replay);
    replay.note(&line);
    replay.tick(&line["timestamp"]);
    let stop_reason = &line["message"]["stop_reason"];
    let content = || text_of(&line["message"]["content"]).unwrap_or_default();
    match (HOST.transcript.speech)(&line) {
        // What was said before it was not a reply.
        _ if is_interruption(&line) => replay.say(Speech::Working),
        Some(Speech::Reply(_)) if stop_reason == "tool_use" => replay.say(Speech::Working),
        Some(Speech::Prompt(text)) if is_local(&text) => replay.end_turn(),
        Some(Speech::Prompt(text)) => replay.say(Speech::Prompt(attributed(&line, text))),
        Some(speech) => replay.say(speech),
        None if line["type"] != "user" => {}
        None if line["isCompactSummary"] == true => {
            replay.end_turn();
            replay.compact(&line["timestamp"], &summary(content()));
        }
        None if is_from_elsewhere(&line) => {
            replay.say(Speech::Prompt(attributed(&line, content())));
        }
        // Such as a skill's text, or a stop hook's feedback.
        None => replay.end_turn(),
    }
    let mut result = take(&mut line, "toolUseResult");
    for mut block in items(take(&mut line["message"], "content")) {
        if block["type"] == "tool_use" {
            let input = take(&mut block, "input");
            replay.call(&block["id"], readable(&block["name"]), input);
        } else if let Some(call) = replay.take_call(&block["tool_use_id"]) {
            let call = finished(call, &block, result.take());
            if !(call.failed && NEVER_RAN.iter().any(|words| call.output.starts_with(words))) {
                replay.finish(call);
            }
        }
    }
}

/// A prompt that was typed during a turn is attached to the next tool result.
fn queued(line: &Value, replay: &mut Replay) {
    let attachment = &line["attachment"];
    let is_prompt = attachment["type"] == "queued_command"
        && attachment["commandMode"].as_str().is_none_or(|mode| mode == "prompt");
    if let Some(text) = text_of(&attachment["prompt"]).filter(|_| is_prompt) {
        locate(line, replay);
        replay.interject(&line["timestamp"], attributed(attachment, text));
    }
}

/// A command to the host or to the shell, or its output, which no hook is given.
fn is_local(text: &str) -> bool {
    ["<command-", "<local-command-", "<bash-"].iter().any(|tag| text.starts_with(tag))
        && !prompt::is_own_skill(text)
        && prompt::read(HOST.origin, text).speaker != Speaker::Person
}

/// Newer versions record that a scheduler or another agent sent a prompt.
fn is_from_elsewhere(record: &Value) -> bool {
    record["scheduledTaskId"].is_string()
        || record["origin"]["kind"].as_str().is_some_and(|kind| kind != "human")
}

fn attributed(record: &Value, text: String) -> String {
    let is_unmarked = || prompt::read(HOST.origin, &text).speaker == Speaker::Person;
    if is_from_elsewhere(record) && is_unmarked() { prompt::as_agents(&text) } else { text }
}

/// What a hook is given: the model's summary, without the host's lines before and after it.
fn summary(mut text: String) -> String {
    const ADVICE: [&str; 3] = [
        "\nIf you need specific details from before compaction",
        "\nPlease continue the conversation from where",
        "\nContinue the conversation from where",
    ];
    remove_blocks(&mut text, "<system-reminder>", "</system-reminder>");
    let rest = text.split_once("This session is being continued").map(|(_, rest)| rest);
    let rest = rest.and_then(|rest| rest.split_once('\n')).map_or(&*text, |(_, rest)| rest);
    before(rest, &ADVICE).to_owned()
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
    succeeded(call, if result.is_null() { &block["content"] } else { &result })
}
