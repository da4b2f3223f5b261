//! What every dialect shares: pairing calls with results and prompts with replies, and event ids.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::event::{Body, Event, FROM_TRANSCRIPT, ToolCall, Turn};
use crate::hosts::Host;
use crate::hosts::transcript::Speech;
use crate::{ids, time};

/// Whose the current line is. A file's place gives the first guess, and its lines correct that.
#[derive(Clone, Debug, Default)]
pub struct Whereabouts {
    pub session_id: String,
    pub subagent: Option<String>,
    pub cwd: String,
    pub branch: Option<String>,
    /// The name of the file's folder.
    pub folder: String,
}

/// An event, and the branch that was checked out.
type Dated = (Event, Option<String>);

#[derive(Default)]
struct OpenTurn {
    prompt: String,
    /// The last word so far.
    stop: Option<Dated>,
}

pub struct Replay {
    pub(super) host: &'static Host,
    pub(super) here: Whereabouts,
    /// Finished, for the caller to take.
    pub events: Vec<Dated>,
    /// Differs from line to line, so that it orders events and tells them apart.
    clock: i64,
    undated: i64,
    calls: HashMap<String, ToolCall>,
    turns: BTreeMap<Option<String>, OpenTurn>,
}

impl Replay {
    /// `undated` is the time of a transcript whose lines have none.
    pub fn new(host: &'static Host, here: Whereabouts, undated: i64) -> Self {
        let (events, calls, turns) = Default::default();
        Self { host, here, events, clock: 0, undated, calls, turns }
    }

    pub fn end(&mut self) {
        let open = std::mem::take(&mut self.turns);
        self.events.extend(open.into_values().rev().filter_map(|turn| turn.stop));
    }

    pub(super) fn tick(&mut self, timestamp: &Value) {
        let next = self.clock + 1;
        self.clock = match timestamp.as_str().and_then(time::parse_rfc3339) {
            Some(at) if !(next - 1_000..next).contains(&at) => at,
            _ => next,
        };
    }

    /// The id has no text in it, so it stays the same and gives no secret away.
    fn event(&self, body: Body, call_id: &str) -> Dated {
        let Whereabouts { session_id, subagent, cwd, branch, .. } = self.here.clone();
        let agent = subagent.as_deref().unwrap_or_default();
        let identity = ids::digest(format!("{session_id} {agent} {} {call_id}", body.name()));
        let mut event = Event {
            id: ids::ordered_at(self.clock, &identity[..14]),
            at: if self.clock < time::DAY { self.undated + self.clock } else { self.clock },
            origin: self.host.origin.to_owned(),
            hook_source: FROM_TRANSCRIPT.to_owned(),
            session_id,
            subagent,
            cwd,
            transcript: None,
            project: None,
            process: None,
            seat: None,
            body,
        };
        event.shorten();
        (event, branch)
    }

    fn turn(&mut self) -> &mut OpenTurn {
        self.turns.entry(self.here.subagent.clone()).or_default()
    }

    pub(super) fn say(&mut self, speech: Speech) {
        match speech {
            Speech::Prompt(text) => {
                self.end_turn();
                self.turn().prompt.clone_from(&text);
                self.events.push(self.event(Body::Prompt { text }, ""));
            }
            // With its prompt, a reply is kept out whenever that is.
            Speech::Reply(response) => {
                let turn = Turn { prompt: self.turn().prompt.clone(), response };
                let stop = self.event(Body::Stop { turn, tool_calls: Vec::new() }, "");
                let open = self.turn();
                if open.stop.as_ref().is_none_or(|(said, _)| said.body != stop.0.body) {
                    open.stop = Some(stop);
                }
            }
            Speech::Working => self.turn().stop = None,
        }
    }

    /// What was said last was the reply, whatever follows.
    pub(super) fn end_turn(&mut self) {
        let stop = self.turn().stop.take();
        self.events.extend(stop);
    }

    pub(super) fn call(&mut self, id: &Value, tool: String, input: Value) {
        if let Some(id) = id.as_str() {
            let call = ToolCall { tool, call_id: Some(id.into()), input, ..ToolCall::default() };
            self.calls.insert(id.into(), call);
        }
    }

    pub(super) fn take_call(&mut self, id: &Value) -> Option<ToolCall> {
        self.calls.remove(id.as_str()?)
    }

    pub(super) fn finish(&mut self, call: ToolCall) {
        let id = call.call_id.clone().unwrap_or_default();
        self.events.push(self.event(Body::ToolEnd(call), &id));
    }
}
