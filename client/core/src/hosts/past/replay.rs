//! What every dialect shares: pairing calls with results and prompts with replies, and event ids.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use serde_json::Value;

use crate::event::{Body, Event, FROM_TRANSCRIPT, ToolCall, Turn};
use crate::hosts::Host;
use crate::hosts::annals::{Finding, Notebook};
use crate::hosts::delegation::UNNAMED;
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
    pub file: PathBuf,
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
    /// How many prompts and calls were passed over as copies from another session.
    pub copies: u64,
    /// The current line came with a fork, from the session that it began as.
    pub(super) is_copy: bool,
    /// The current line is a subagent's, though the host does not mark it so.
    pub(super) is_delegated: bool,
    notebook: Notebook,
    /// Whose the latest event was, leaving out those of subagents.
    told: Option<Whereabouts>,
    /// Differs from line to line, so that it orders events and tells them apart.
    clock: i64,
    undated: i64,
    calls: HashMap<String, ToolCall>,
    turns: BTreeMap<Option<String>, OpenTurn>,
}

impl Replay {
    /// `undated` is the time of a transcript whose lines have none.
    pub fn new(host: &'static Host, here: Whereabouts, undated: i64) -> Self {
        let (events, copies, is_copy, is_delegated, notebook, told, calls, turns) =
            Default::default();
        let clock = 0;
        Self {
            host,
            here,
            events,
            copies,
            is_copy,
            is_delegated,
            notebook,
            told,
            clock,
            undated,
            calls,
            turns,
        }
    }

    pub fn end(&mut self) {
        let open = std::mem::take(&mut self.turns);
        self.events.extend(open.into_values().rev().filter_map(|turn| turn.stop));
        // A file without events makes no session, and a subagent's says nothing of its parent.
        let Some(here) = self.told.take() else { return };
        (self.here, self.is_copy, self.is_delegated) = (here, false, false);
        let Whereabouts { file, session_id, .. } = &self.here;
        let left = self.notebook.close(self.host.annals, file, session_id, self.now());
        left.into_iter().for_each(|finding| self.find(finding));
    }

    fn now(&self) -> i64 {
        if self.clock < time::DAY { self.undated + self.clock } else { self.clock }
    }

    /// Looks for titles, recaps and rewinds in a line, before its own events are made.
    pub(super) fn note(&mut self, line: &Value) {
        if self.is_copy || self.here.subagent.is_some() {
            return;
        }
        if let Some(finding) = self.notebook.read(self.host.annals, line) {
            self.find(finding);
        }
    }

    pub(super) fn pass_over_title(&mut self) {
        self.notebook.pass_over_title();
    }

    pub(super) fn find(&mut self, finding: Finding) {
        if matches!(finding.body, Body::Rewind { .. }) {
            self.end_turn();
        }
        let id = finding.id(&self.here.session_id);
        let (event, branch) = self.event(finding.body, "");
        self.events.push((Event { id, at: finding.at, ..event }, branch));
    }

    /// Makes an event at a line's own time. Moving the clock would change other events' ids.
    fn aside(&mut self, timestamp: &Value, body: Body) {
        let clock = self.clock;
        self.clock = timestamp.as_str().and_then(time::parse_rfc3339).unwrap_or(clock);
        self.push(body, "aside");
        self.clock = clock;
    }

    /// A prompt that was given in the middle of a turn, and joins it.
    pub(super) fn interject(&mut self, timestamp: &Value, text: String) {
        self.turn().prompt.clone_from(&text);
        self.aside(timestamp, Body::Prompt { text });
    }

    pub(super) fn compact(&mut self, timestamp: &Value, summary: &str) {
        self.aside(timestamp, Body::PreCompact { turns: Vec::new() });
        self.aside(timestamp, Body::PostCompact { summary: summary.trim().to_owned() });
    }

    fn push(&mut self, body: Body, call_id: &str) {
        if self.is_copy {
            self.copies += 1;
            return;
        }
        if self.here.subagent.is_none() {
            self.told = Some(self.here.clone());
        }
        self.events.push(self.event(body, call_id));
    }

    fn agent(&self) -> Option<String> {
        self.here.subagent.clone().or(self.is_delegated.then(|| UNNAMED.to_owned()))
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
            at: self.now(),
            origin: self.host.origin.to_owned(),
            hook_source: FROM_TRANSCRIPT.to_owned(),
            session_id,
            subagent: self.agent(),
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
        self.turns.entry(self.agent()).or_default()
    }

    pub(super) fn say(&mut self, speech: Speech) {
        match speech {
            Speech::Prompt(text) => {
                self.end_turn();
                self.turn().prompt.clone_from(&text);
                self.push(Body::Prompt { text }, "");
            }
            Speech::Reply(_) if self.is_copy => {}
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

    /// Changes the last word so far, or makes one of nothing.
    pub(super) fn amend_reply(&mut self, amend: impl Fn(&str) -> String) {
        match &mut self.turn().stop {
            Some((Event { body: Body::Stop { turn, .. }, .. }, _)) => {
                turn.response = amend(&turn.response);
            }
            _ => self.say(Speech::Reply(amend(""))),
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
        self.push(Body::ToolEnd(call), &id);
    }
}
