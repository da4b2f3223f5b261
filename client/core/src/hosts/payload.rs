//! Reads the JSON that a host sends to a hook, whose fields come in several spellings.

use serde_json::{Map, Value};

use crate::event::{Awaited, Body, ToolCall};

/// The JSON object that a hook is given on its standard input.
pub struct Payload(pub Map<String, Value>);

impl Payload {
    /// Returns the value of the first of `keys` that is present and not null.
    pub fn get(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().find_map(|key| self.0.get(*key).filter(|value| !value.is_null()))
    }

    /// Whether a key is present and not null.
    pub fn has(&self, key: &str) -> bool {
        self.get(&[key]).is_some()
    }

    /// Returns a field that is a string, unless it is empty.
    pub fn string(&self, keys: &[&str]) -> Option<String> {
        self.get(keys)?.as_str().filter(|text| !text.is_empty()).map(Into::into)
    }

    /// Returns any field as [`readable`] text, which is empty if the field is missing.
    pub fn text(&self, keys: &[&str]) -> String {
        self.get(keys).map(readable).unwrap_or_default()
    }

    /// Returns a field as JSON. Some hosts send a tool's arguments as JSON inside a string.
    pub fn json(&self, keys: &[&str]) -> Value {
        match self.get(keys) {
            Some(Value::String(text)) => crate::text::parse_json(text.as_bytes())
                .ok()
                .filter(Value::is_object)
                .unwrap_or_else(|| text.as_str().into()),
            other => other.cloned().unwrap_or_default(),
        }
    }

    /// Returns the session's id. A subagent with an id of its own belongs to its parent's session.
    pub fn session_id(&self) -> Option<String> {
        self.string(&[
            "parentAgentId",
            "parent_agent_id",
            "parent_conversation_id",
            "conversation_id",
            "session_id",
            "sessionId",
        ])
    }

    /// Returns the id of the subagent that the event comes from, if it comes from one.
    pub fn subagent(&self) -> Option<String> {
        self.string(&["agent_id", "agentId", "subagent_id", "subagent_type"])
    }

    /// Returns the transcript's path, which is the subagent's own if it has one.
    pub fn transcript(&self) -> Option<String> {
        self.string(&["agent_transcript_path", "transcript_path", "transcriptPath"])
    }

    /// Returns the transcript's file name, or the name of a folder so many steps above it.
    pub(super) fn transcript_part(&self, from_end: usize) -> Option<String> {
        self.transcript()?.rsplit(['/', '\\']).nth(from_end).map(Into::into)
    }

    /// Returns the sender's own name for the event.
    pub fn event(&self) -> Option<String> {
        self.string(&["hook_event_name", "hookEventName"])
    }

    /// Whether the host will exit when the turn ends, so that no reply can have the turn go on.
    pub fn is_final(&self) -> bool {
        self.get(&["is_final"]).is_some_and(|flag| flag == true)
    }

    /// Whether it has its time as text.
    pub(super) fn is_dated(&self) -> bool {
        self.get(&["timestamp"]).is_some_and(Value::is_string)
    }

    /// Returns the folder that the session works in.
    pub fn folder(&self) -> Option<String> {
        self.string(&["cwd"]).or_else(|| {
            let root = self.get(&["workspace_roots"])?.get(0)?.as_str()?;
            // The path of a URI, such as `/c:/dev/shop`.
            let has_drive = matches!(root.as_bytes(), [b'/', _, b':', ..]);
            Some(root[usize::from(has_drive)..].to_owned())
        })
    }

    /// Returns what a notification says that the host is waiting for, if anything.
    pub(super) fn notification(&self) -> Option<Body> {
        let on = match self.string(&["notification_type"])?.as_str() {
            "permission_prompt" | "ToolPermission" => Awaited::Approval,
            "idle_prompt" => Awaited::Prompt,
            _ => return None,
        };
        Some(Body::Waiting { on })
    }

    /// Reads a call from the fields that most hosts use.
    pub(super) fn tool_call(&self) -> ToolCall {
        ToolCall {
            tool: self.text(&["tool_name"]),
            call_id: self.string(&["tool_use_id"]),
            input: self.json(&["tool_input"]),
            ..ToolCall::default()
        }
    }
}

/// Writes a value as plain lines. Unlike JSON text, these hide no line break or quote from
/// redaction.
pub fn readable(value: &Value) -> String {
    let lines: Vec<String> = match value {
        Value::Null => return String::new(),
        Value::String(text) => return text.clone(),
        Value::Bool(_) | Value::Number(_) => return value.to_string(),
        Value::Array(items) => items.iter().map(readable).collect(),
        Value::Object(fields) => fields.iter().filter_map(readable_field).collect(),
    };
    lines.join("\n")
}

fn readable_field((key, value): (&String, &Value)) -> Option<String> {
    if value == false || (key == "type" && value == "text") {
        return None;
    }
    let text = readable(value);
    match key.as_str() {
        _ if text.is_empty() => None,
        "stdout" | "stderr" | "text" => Some(text),
        _ => Some(format!(
            "{key}: {}",
            if value.is_string() && is_word(&text) { value.to_string() } else { text }
        )),
    }
}

/// A single word keeps its quotes, which tell a literal secret from a name in code.
fn is_word(text: &str) -> bool {
    text.len() < 200 && !text.contains(['\n', '"', '\\'])
}
