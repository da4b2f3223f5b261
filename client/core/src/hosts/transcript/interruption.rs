//! Finds out from a transcript that a person has stopped a turn or refused a dialog, which no hook
//! reports.

use memchr::memmem;
use serde_json::Value;

use super::file;
use super::line::time_of;
use super::turns::MessageLine;
use crate::text;

/// Only bookkeeping follows an interruption.
const WINDOW_BYTES: u64 = 128 << 10;

/// The line that a host writes when a person has stopped the session's own turn.
pub struct Interruption {
    /// Text that is in that line, so that other lines need no parsing.
    pub marker: &'static str,
    /// Whether a parsed line is that line.
    pub is_line: fn(&Value) -> bool,
}

impl Interruption {
    /// Returns when the transcript's last turn was interrupted, unless anything has been said
    /// since.
    pub fn ending(&self, path: &str) -> Option<i64> {
        self.at_end_of(&file::tail(&file::open(path)?, 0, WINDOW_BYTES)?.0)
    }

    fn at_end_of(&self, bytes: &[u8]) -> Option<i64> {
        let marker = memmem::Finder::new(self.marker);
        marker.find(bytes)?;
        let lines = || bytes.rsplit(|byte| *byte == b'\n');
        let (later, at) = lines().enumerate().find_map(|(later, line)| {
            marker.find(line)?;
            let line = text::parse_json(line).ok().filter(self.is_line)?;
            Some((later, time_of(&line)?))
        })?;
        // A host may write an earlier message again.
        let mut said = lines().take(later).filter_map(MessageLine::parse);
        said.all(|said| said.by_subagent || said.at.is_some_and(|when| when <= at)).then_some(at)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::time;

    const THEN: &str = "2026-01-01T00:00:05Z";

    fn ending(host: &str, lines: &[&Value]) -> Option<i64> {
        let dated = |line: &&Value| {
            let mut line = Value::clone(line);
            line.as_object_mut().unwrap().entry("timestamp").or_insert(THEN.into());
            format!("{line}\r\n")
        };
        let mailbox = &crate::hosts::named(host).unwrap().habits.mailbox;
        let text: String = lines.iter().map(dated).collect();
        mailbox.interruption.as_ref().unwrap().at_end_of(text.as_bytes())
    }

    fn from_user(content: Value) -> Value {
        json!({"type": "user", "message": {"content": content}})
    }

    #[test]
    fn each_hosts_line_counts_until_something_more_is_said() {
        let text = "[Request interrupted by user for tool use]";
        let mut more = from_user("Go on".into());
        let (repeated, bookkeeping) = (more.clone(), json!({"$set": {}}));
        more["timestamp"] = "2026-01-01T00:00:06Z".into();
        for (host, line) in [
            ("claude-code", from_user(json!([{"type": "text", "text": text}]))),
            ("copilot-cli", json!({"type": "abort", "data": {"reason": "user_initiated"}})),
            ("gemini-cli", json!({"type": "info", "content": "Request cancelled."})),
            ("codex", json!({"type": "event_msg", "payload": {"type": "turn_aborted"}})),
        ] {
            assert_eq!(ending(host, &[&line, &bookkeeping, &repeated]), time::parse_rfc3339(THEN));
            assert_eq!(ending(host, &[&line, &more]), None, "{host}");
            assert_eq!(ending(host, &[&from_user(line.to_string().into())]), None, "{host}");
        }
    }

    #[test]
    fn a_quotation_or_a_subagents_line_does_not() {
        let text = "[Request interrupted by user]";
        let mut by_subagent = from_user(json!([{"type": "text", "text": text}]));
        by_subagent["isSidechain"] = true.into();
        let result = from_user(json!([{"type": "tool_result", "content": text}]));
        assert_eq!(ending("claude-code", &[&by_subagent, &result, &from_user(text.into())]), None);
        assert_eq!(ending("copilot-cli", &[&json!({"type": "abort", "agentId": "a"})]), None);
    }
}
