//! Transcript lines in each host's form, dated now.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use ctxmgr_core::time;
use serde_json::{Value, json};

use super::agent::merged;

pub fn dated(line: Value) -> String {
    format!("{}\n", merged(line, json!({"timestamp": time::rfc3339(time::now())})))
}

/// `role` is `user` or `assistant`.
pub fn claude_line(role: &str, text: &str) -> String {
    dated(json!({"type": role, "message": {"content": [{"type": "text", "text": text}]}}))
}

pub fn copilot_line(role: &str, text: &str) -> String {
    dated(json!({"type": format!("{role}.message"), "data": {"content": text}}))
}

pub fn copilot_turn(prompt: &str, reply: &str) -> String {
    copilot_line("user", prompt) + &copilot_line("assistant", reply)
}

pub fn append(path: &Path, lines: &str) {
    let mut file = File::options().create(true).append(true).open(path).unwrap();
    file.write_all(lines.as_bytes()).unwrap();
}
