//! A Claude Code session, played through the real hook shim.

use std::path::{Path, PathBuf};

use ctxmgr_core::api::{Call, Caller};
use serde_json::{Value, json};

use super::{Run, World};

pub struct Agent<'a> {
    world: &'a World,
    id: String,
    cwd: PathBuf,
    patient: bool,
}

impl World {
    /// Its hooks wait for the daemon's answer, however busy the machine is.
    pub fn agent(&self, id: &str, cwd: &Path) -> Agent<'_> {
        Agent { world: self, id: id.to_owned(), cwd: cwd.to_owned(), patient: true }
    }

    pub fn patient_hook(&self, host: &str, event: &str) -> Run {
        self.hook(host, event).env("CONTEXTMANAGER_HOOK_WAIT_MS", "50000")
    }
}

impl Agent<'_> {
    /// With the deadline that users have, after which a hook queues its event.
    pub fn hurried(self) -> Self {
        Self { patient: false, ..self }
    }

    pub fn payload(&self, fields: Value) -> Value {
        merged(json!({"session_id": self.id, "cwd": self.cwd}), fields)
    }

    pub fn hook(&self, event: &str, fields: Value) -> Run {
        let start = if self.patient { World::patient_hook } else { World::hook };
        start(self.world, "claude-code", event).stdin(self.payload(fields).to_string())
    }

    /// The reply of a hook, which must exit 0 and print JSON.
    #[track_caller]
    pub fn send(&self, event: &str, fields: Value) -> Value {
        self.hook(event, fields).json()
    }

    /// What the model is told at the start.
    #[track_caller]
    pub fn start(&self) -> String {
        context_in(&self.send("SessionStart", json!({"source": "startup"})))
    }

    /// What the model is told with this prompt.
    #[track_caller]
    pub fn prompt(&self, text: &str) -> String {
        context_in(&self.send("UserPromptSubmit", json!({"prompt": text})))
    }

    /// What the model is told after a compaction.
    #[track_caller]
    pub fn compact(&self) -> String {
        assert_eq!(self.send("PreCompact", json!({"trigger": "auto"})), json!({}));
        context_in(&self.send("SessionStart", json!({"source": "compact"})))
    }

    #[track_caller]
    pub fn run_command(&self, command: &str, output: &str) {
        let call = json!({
            "tool_name": "Bash",
            "tool_input": {"command": command},
            "tool_response": {"stdout": output},
        });
        assert_eq!(self.send("PostToolUse", call), json!({}));
    }

    /// What the model is told after a tool call that went well.
    #[track_caller]
    pub fn use_tool(&self, tool: &str, input: Value, response: Value) -> String {
        let call = json!({"tool_name": tool, "tool_input": input, "tool_response": response});
        context_in(&self.send("PostToolUse", call))
    }

    /// What the model is told before it reads this file.
    #[track_caller]
    pub fn before_reading(&self, file: &str) -> String {
        let call = json!({"tool_name": "Read", "tool_input": {"file_path": self.cwd.join(file)}});
        context_in(&self.send("PreToolUse", call))
    }

    /// What the model is told after this failure.
    #[track_caller]
    pub fn fail_command(&self, command: &str, output: &str) -> String {
        let error = format!("Exit code 1\n{output}");
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}, "error": error});
        context_in(&self.send("PostToolUseFailure", call))
    }

    /// What the model is told after this edit.
    #[track_caller]
    pub fn edit(&self, file: &str) -> String {
        self.use_tool("Edit", json!({"file_path": self.cwd.join(file)}), json!({}))
    }

    #[track_caller]
    pub fn reply(&self, text: &str) {
        let mut answer = self.send("Stop", json!({"last_assistant_message": text}));
        answer.as_object_mut().unwrap().remove("systemMessage");
        assert_eq!(answer, json!({}));
    }

    #[track_caller]
    pub fn turn(&self, prompt: &str, reply: &str) {
        self.prompt(prompt);
        self.reply(reply);
    }

    #[track_caller]
    pub fn end(&self) {
        self.send("SessionEnd", json!({"reason": "other"}));
    }

    /// Runs an operation as this session's MCP server would.
    #[track_caller]
    pub fn operate(&self, operation: &str, args: Value) -> Value {
        let (session_id, cwd) = (Some(self.id.clone()), Some(self.cwd.display().to_string()));
        let caller = Caller { session_id, cwd, ..Caller::default() };
        self.world.client().call(&Call::new(operation, caller, args)).unwrap()
    }
}

pub fn context_in(reply: &Value) -> String {
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

/// One object with the fields of both; the second wins.
pub fn merged(mut base: Value, fields: Value) -> Value {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base
}

/// A reply that waits for review, if the prompt asked how the topic works.
pub fn explanation(topic: &str) -> String {
    (1..=9).map(|n| format!("Stage {n} of {topic} validates the order and records it. ")).collect()
}
