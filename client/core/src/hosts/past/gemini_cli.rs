//! A message is written again as it grows. After a compaction the summary and the history that was
//! kept are written again too, under new ids and times.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Dialect, Reader, Replay, has_type, items, take, text};
use crate::event::ToolCall;
use crate::hosts::gemini_cli::{HOST, finished};
use crate::hosts::payload::readable;
use crate::hosts::prompt::between;
use crate::hosts::transcript::{Speech, has, text_of};
use crate::ids;

pub static DIALECT: Dialect = Dialect {
    host: &HOST,
    fits: |line| line["sessionId"].is_string() && line["projectHash"].is_string(),
    may_tell: |line| {
        has_type(line, &["user", "gemini"])
            || has(line, "\"$patch\"")
            || has(line, "\"projectHash\"")
            || (HOST.annals.may_tell)(line)
    },
    reader: || Box::<Lines>::default(),
};

/// No hook reports a call that a policy or a hook has refused.
const REFUSALS: [&str; 2] = ["Tool execution denied", "Tool execution blocked"];

#[derive(Default)]
struct Lines {
    /// With its time. Only what follows shows that it is no summary or copy.
    prompt: Option<(Speech, Value)>,
    is_rewriting: bool,
    /// The ids of the prompts and finished calls so far, and the digests of summaries.
    seen: HashSet<String>,
}

impl Reader for Lines {
    fn line(&mut self, mut line: Value, replay: &mut Replay) {
        if line.get("$rewindTo").is_some() {
            self.end(replay);
        }
        replay.note(&line);
        match line["type"].as_str() {
            Some("user") => self.asked(&line, replay),
            // The model's own text is a string, and a copy has parts.
            Some("gemini") if line["content"].is_array() => {
                (self.prompt, self.is_rewriting) = (None, true);
            }
            Some("gemini") => self.answered(line, replay),
            _ if line.get("$patch").is_some() && self.is_rewriting => {
                (self.prompt, self.is_rewriting) = (None, false);
            }
            _ if (DIALECT.fits)(&line) => {
                locate(&line, replay);
                // Older versions keep a whole session in one JSON document.
                for message in items(take(&mut line, "messages")) {
                    self.line(message, replay);
                }
            }
            _ => {}
        }
    }

    fn end(&mut self, replay: &mut Replay) {
        if !self.is_rewriting {
            self.confirm_prompt(replay);
        }
    }
}

impl Lines {
    fn is_new(&mut self, id: &Value) -> bool {
        text(id).is_none_or(|id| self.seen.insert(id))
    }

    fn confirm_prompt(&mut self, replay: &mut Replay) {
        if let Some((prompt, at)) = self.prompt.take() {
            replay.tick(&at);
            replay.say(prompt);
        }
    }

    fn asked(&mut self, line: &Value, replay: &mut Replay) {
        let said = text_of(&line["content"]).unwrap_or_default();
        let summary = between(&said, "<state_snapshot>", "</state_snapshot>");
        // A resumed session writes its summary again.
        if let Some(summary) = summary.filter(|_| said.trim_start().starts_with('<'))
            && self.seen.insert(ids::digest(summary))
        {
            replay.compact(&line["timestamp"], summary);
        }
        if let Some(prompt @ Speech::Prompt(_)) = (HOST.transcript.speech)(line)
            && self.is_new(&line["id"])
        {
            self.end(replay);
            self.prompt = Some((prompt, line["timestamp"].clone()));
        }
    }

    fn answered(&mut self, mut line: Value, replay: &mut Replay) {
        self.is_rewriting = false;
        self.confirm_prompt(replay);
        if let Some(speech) = (HOST.transcript.speech)(&line) {
            if speech != Speech::Working {
                replay.tick(&line["timestamp"]);
            }
            replay.say(speech);
        }
        for mut call in items(take(&mut line, "toolCalls")) {
            let is_over = matches!(call["status"].as_str(), Some("success" | "error"));
            if is_over && self.is_new(&call["id"]) {
                replay.tick(&call["timestamp"]);
                let input = take(&mut call, "args");
                let call = result(&call, input);
                if !(call.failed && REFUSALS.iter().any(|words| call.output.starts_with(words))) {
                    replay.finish(call);
                }
            }
        }
    }
}

fn locate(header: &Value, replay: &mut Replay) {
    let (here, id) = (&mut replay.here, readable(&header["sessionId"]));
    if header["kind"] == "subagent" {
        // Its file is in a folder named after its parent.
        (here.session_id, here.subagent) = (here.folder.clone(), Some(id));
    } else {
        here.session_id = id;
    }
    // The file names its project only by a hash, which the working folder may match.
    if here.cwd.is_empty()
        && let Some(folder) = crate::hosts::working_folder(None)
        && readable(&header["projectHash"]).starts_with(&ids::digest(&folder))
    {
        here.cwd = folder;
    }
}

fn result(call: &Value, input: Value) -> ToolCall {
    let response = &call["result"][0]["functionResponse"]["response"];
    let failure =
        response.get("error").or((call["status"] == "error").then_some(&call["resultDisplay"]));
    let response = json!({"llmContent": response.get("output").or(failure), "error": failure});
    let (tool, call_id) = (readable(&call["name"]), text(&call["id"]));
    let mut call = finished(ToolCall { tool, call_id, input, ..ToolCall::default() }, &response);
    crate::text::remove_blocks(&mut call.output, "<hook_context>", "</hook_context>");
    call
}
