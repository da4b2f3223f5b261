//! Describes events, memories and calls in the one form that tombstones are matched against.

use ctxmgr_core::api::{
    Call, Kind, LogDecision, LogEntry, Memory, Operation, SaveSnapshot, SetAgentMeta,
};
use ctxmgr_core::event::{Body, Event, ToolCall, Turn};
use ctxmgr_core::kinds::Role;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Provenance;

/// The classes of data, from narrow to wide. A rule for one class also covers those before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Class {
    /// Prompts and replies.
    Talk,
    /// The rest of what happened: events, observations, snapshots and decisions.
    History,
    /// Cards, conventions, hints and notes, which somebody chose to keep.
    #[default]
    Knowledge,
}

/// The facts about an item that decide whether a tombstone covers it.
#[derive(Default)]
pub struct Descriptor<'a> {
    pub class: Class,
    /// It is a decision, which is history but which somebody chose to log.
    pub is_decision: bool,
    /// The item's time, in milliseconds since the epoch.
    pub at: i64,
    pub id: Option<&'a str>,
    pub project: Option<&'a str>,
    pub session: Option<&'a str>,
    /// A memory's title and content, or an event's time and texts. They identify an item that
    /// returns without its id.
    pub wording: Option<String>,
    /// The texts that are searched for a forgotten phrase.
    pub texts: Vec<&'a str>,
}

/// Adds every string within a JSON value to `texts`.
pub fn collect_strings<'a>(value: &'a Value, texts: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => texts.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect_strings(item, texts)),
        Value::Object(fields) => fields.values().for_each(|field| collect_strings(field, texts)),
        _ => {}
    }
}

fn call_texts<'a>(call: &'a ToolCall, texts: &mut Vec<&'a str>) {
    texts.push(&call.output);
    collect_strings(&call.input, texts);
}

fn turn_texts(turn: &Turn) -> [&str; 2] {
    [&turn.prompt, &turn.response]
}

impl<'a> Descriptor<'a> {
    /// Describes an item of which only the class and time are known.
    pub fn new(class: Class, at: i64) -> Self {
        Self { class, at, ..Self::default() }
    }

    /// Describes an event, with every text in its body.
    pub fn event(project: Option<&'a str>, event: &'a Event) -> Self {
        let mut texts = Vec::new();
        match &event.body {
            Body::SessionStart { .. }
            | Body::SessionEnd { .. }
            | Body::Waiting { .. }
            | Body::Rewind { .. } => {}
            Body::Prompt { text }
            | Body::Error { message: text }
            | Body::Summary { form: _, text }
            | Body::PostCompact { summary: text } => texts.push(text.as_str()),
            Body::ToolStart(call) | Body::ToolEnd(call) => call_texts(call, &mut texts),
            Body::Stop { turn, tool_calls } => {
                texts.extend(turn_texts(turn));
                tool_calls.iter().for_each(|call| call_texts(call, &mut texts));
            }
            Body::PreCompact { turns } => texts.extend(turns.iter().flat_map(turn_texts)),
            Body::Note { entry: _, summary, detail, files } => {
                texts.extend([summary, detail].into_iter().chain(files).map(String::as_str));
            }
        }
        let class = match event.body {
            Body::Prompt { .. } | Body::Stop { .. } | Body::PreCompact { .. } => Class::Talk,
            _ => Class::History,
        };
        Self {
            id: Some(&event.id),
            project,
            session: Some(&event.session_id),
            wording: Some(format!("{} {}\n{}", event.session_id, event.at, texts.join("\n"))),
            texts,
            ..Self::new(class, event.at)
        }
    }

    /// Describes a memory as of its last change. A pinned memory always counts as knowledge.
    pub fn memory(project: Option<&'a str>, memory: &'a Memory) -> Self {
        let fields = [&memory.title, &memory.content, &memory.source, &memory.folder];
        let mut texts: Vec<&str> = fields
            .into_iter()
            .chain(&memory.tags)
            .chain(&memory.files)
            .map(String::as_str)
            .collect();
        texts.extend(memory.ties.iter().map(|tie| tie.path.as_str()));
        memory.details.values().for_each(|detail| collect_strings(detail, &mut texts));
        texts.extend(memory.wrong.iter().map(|wrong| wrong.note.as_str()));
        if let Some(draft) = &memory.draft {
            let evidence = draft.evidence.iter().flat_map(|call| [&call.input, &call.output]);
            texts.extend(
                [&draft.title]
                    .into_iter()
                    .chain(&draft.content)
                    .chain(&draft.tags)
                    .chain(evidence)
                    .map(String::as_str),
            );
        }
        let is_history = memory.kind.traits().role != Role::Knowledge && !memory.pinned;
        Self {
            is_decision: memory.kind == Kind::Decision,
            id: Some(&memory.id),
            project,
            session: memory.session_id.as_deref(),
            wording: Some(format!("{}\n{}", memory.title, memory.content)),
            texts,
            ..Self::new(if is_history { Class::History } else { Class::Knowledge }, memory.updated)
        }
    }

    /// Describes something that happened in a session. The caller adds its texts.
    pub fn history(from: &Provenance<'a>, at: i64) -> Self {
        Self { project: from.project, session: from.session, ..Self::new(Class::History, at) }
    }

    /// Describes a prompt with its reply.
    pub fn turn(from: &Provenance<'a>, turn: &'a Turn, at: i64) -> Self {
        Self { class: Class::Talk, texts: turn_texts(turn).to_vec(), ..Self::history(from, at) }
    }

    /// Describes a save that waited in the queue.
    pub fn call(project: Option<&'a str>, call: &'a Call) -> Self {
        let mut texts = Vec::new();
        collect_strings(&call.args, &mut texts);
        let is_history =
            [LogDecision::NAME, LogEntry::NAME, SaveSnapshot::NAME, SetAgentMeta::NAME]
                .contains(&&*call.operation);
        let class = if is_history { Class::History } else { Class::Knowledge };
        let session = call.caller.session_id.as_deref();
        let is_decision = call.operation == LogDecision::NAME;
        Self { is_decision, project, session, texts, ..Self::new(class, call.at) }
    }
}
