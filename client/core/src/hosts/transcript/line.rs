//! Helpers for the parsers, which read JSON whose shape no host guarantees.

use serde_json::Value;

use super::Message;

/// Whether a text occurs in bytes that have not been parsed.
pub fn has(lines: &[u8], marker: &str) -> bool {
    memchr::memmem::find(lines, marker.as_bytes()).is_some()
}

/// Whether any `"type"` in a line, or its first key if that is `"type"`, has one of these values.
pub fn has_type(line: &[u8], wanted: &[&str]) -> bool {
    const KEY: &[u8] = b"\"type\"";
    let is_wanted = |at: usize| {
        let value = line[at + KEY.len()..].trim_ascii_start().strip_prefix(b":");
        let value = value.and_then(|value| value.trim_ascii_start().strip_prefix(b"\""));
        let rest = |name: &&str| value?.strip_prefix(name.as_bytes());
        wanted.iter().filter_map(rest).any(|rest| rest.starts_with(b"\""))
    };
    match line.strip_prefix(b"{") {
        Some(rest) if rest.starts_with(KEY) => is_wanted(1),
        _ => memchr::memmem::find_iter(line, KEY).any(is_wanted),
    }
}

/// Returns when a line was written, if it says.
pub fn time_of(line: &Value) -> Option<i64> {
    crate::time::parse_rfc3339(line["timestamp"].as_str()?)
}

/// Returns a string, unless it is empty.
pub fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(Into::into)
}

/// Returns a string without the white space around it, unless nothing is left.
pub fn trimmed(value: &Value) -> Option<String> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty()).map(Into::into)
}

/// Moves a field out. Unlike indexing, this is safe on what is no object.
pub fn take(value: &mut Value, key: &str) -> Value {
    value.get_mut(key).map(Value::take).unwrap_or_default()
}

/// Moves a list out of a field. Anything else gives an empty list.
pub fn take_list(value: &mut Value, key: &str) -> Vec<Value> {
    value.get_mut(key).and_then(Value::as_array_mut).map(std::mem::take).unwrap_or_default()
}

/// Returns a tool's arguments, which some hosts write as JSON inside a string.
pub fn arguments(value: Value) -> Value {
    let inner = value.as_str().and_then(|text| crate::text::parse_json(text.as_bytes()).ok());
    inner.filter(Value::is_object).unwrap_or(value)
}

/// Returns the text of a message's content, which is a string or a list of parts.
pub fn text_of(content: &Value) -> Option<String> {
    let parts = content.as_array().into_iter().flatten().filter(|part| part["thought"] != true);
    let texts: Vec<&str> =
        content.as_str().into_iter().chain(parts.filter_map(|p| p["text"].as_str())).collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}

/// Reads a message whose content has text, `tool_use` and `tool_result` blocks.
pub fn block_message(role: &str, content: &Value) -> Option<Message> {
    let mut blocks = content.as_array().into_iter().flatten();
    if blocks.any(|block| block["type"] == "tool_use" || block["type"] == "tool_result") {
        return Some(Message::Working);
    }
    text_of(content).map(if role == "user" { Message::Prompt } else { Message::Reply })
}
