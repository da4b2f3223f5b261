//! Forgiving access to a host's JSON, whose fields come in several spellings.

use serde_json::{Map, Value};

pub struct Payload(pub Map<String, Value>);

impl Payload {
    /// The first of `keys` that has a value.
    pub fn get(&self, keys: &[&str]) -> Option<&Value> {
        keys.iter().find_map(|key| self.0.get(*key).filter(|value| !value.is_null()))
    }

    pub fn string(&self, keys: &[&str]) -> Option<String> {
        self.get(keys)?.as_str().filter(|text| !text.is_empty()).map(Into::into)
    }

    pub fn text(&self, keys: &[&str]) -> String {
        self.get(keys).map(readable).unwrap_or_default()
    }

    /// Some hosts send a tool's arguments as JSON inside a string.
    pub fn json(&self, keys: &[&str]) -> Value {
        match self.get(keys) {
            Some(Value::String(text)) => serde_json::from_str(text)
                .ok()
                .filter(Value::is_object)
                .unwrap_or_else(|| text.as_str().into()),
            other => other.cloned().unwrap_or_default(),
        }
    }

    /// A subagent with an id of its own belongs to its parent's session.
    pub fn session_id(&self) -> Option<String> {
        self.string(&["parentAgentId", "parent_agent_id", "session_id", "sessionId"])
    }

    pub fn subagent(&self) -> Option<String> {
        self.string(&["agent_id", "agentId"])
    }

    pub fn transcript(&self) -> Option<String> {
        self.string(&["agent_transcript_path", "transcript_path", "transcriptPath"])
    }
}

/// A result as plain lines. Unlike JSON text, these hide no line break or quote from redaction.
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
