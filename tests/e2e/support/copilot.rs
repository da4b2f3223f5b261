//! A Copilot CLI session, played through the real hook shim.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::World;
use super::agent::merged;
use super::transcript::{append, copilot_line};

pub struct Copilot<'a> {
    world: &'a World,
    common: Value,
    pub transcript: PathBuf,
}

impl World {
    pub fn copilot(&self, id: &str, cwd: &Path) -> Copilot<'_> {
        let transcript = self.folder(&format!("session-state/{id}")).join("events.jsonl");
        let common = json!({"sessionId": id, "cwd": cwd, "timestamp": ctxmgr_core::time::now()});
        Copilot { world: self, common, transcript }
    }
}

impl Copilot<'_> {
    /// What the model is told.
    #[track_caller]
    pub fn send(&self, event: &str, fields: Value) -> String {
        let payload = merged(self.common.clone(), fields).to_string();
        let reply = self.world.patient_hook("copilot-cli", event).stdin(payload).exits(0).answer();
        reply["additionalContext"].as_str().unwrap_or_default().to_owned()
    }

    #[track_caller]
    pub fn prompt(&self, text: &str) -> String {
        append(&self.transcript, &copilot_line("user", text));
        self.send("userPromptSubmitted", json!({"prompt": text}))
    }

    #[track_caller]
    pub fn use_tool(&self, tool: &str, args: Value, output: &str) -> String {
        let result = json!({"resultType": "success", "textResultForLlm": output});
        self.send("postToolUse", json!({"toolName": tool, "toolArgs": args, "toolResult": result}))
    }

    #[track_caller]
    pub fn run_command(&self, command: &str, output: &str, exit_code: i32) -> String {
        let output = format!("{output}\n<shellId: 1 completed with exit code {exit_code}>");
        self.use_tool("bash", json!({"command": command}), &output)
    }

    /// Returns once the transcript has been read.
    #[track_caller]
    pub fn stop(&self) {
        self.send("agentStop", json!({"transcriptPath": self.transcript}));
        self.world.wait_until_drained();
    }

    #[track_caller]
    pub fn reply(&self, text: &str) {
        append(&self.transcript, &copilot_line("assistant", text));
        self.stop();
    }

    #[track_caller]
    pub fn compact(&self) {
        assert_eq!(self.send("preCompact", json!({"transcriptPath": self.transcript})), "");
    }
}
