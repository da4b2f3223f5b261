//! A session of Codex, Gemini CLI, VS Code or Cursor, played through the real hook shim.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use ctxmgr_core::time;
use serde_json::{Value, json};

use super::World;
use super::agent::{context_in, merged};
use super::transcript::{append, copilot_line, dated};

pub const EMAIL: &str = "dev@shop.example";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Host {
    Codex,
    Gemini,
    VsCode,
    Cursor,
}
use Host::*;

impl Host {
    pub const ALL: [Self; 4] = [Codex, Gemini, VsCode, Cursor];

    /// This host's one of four, in the order of [`Self::ALL`].
    pub fn pick<T: Copy>(self, choices: [T; 4]) -> T {
        choices[self as usize]
    }

    pub fn name(self) -> &'static str {
        self.pick(["codex", "gemini-cli", "vscode", "cursor"])
    }

    pub fn origin(self) -> &'static str {
        self.pick(["codex-plugin", "gemini-cli-plugin", "vscode-extension", "cursor-plugin"])
    }
}

pub struct Player<'a> {
    world: &'a World,
    host: Host,
    id: String,
    cwd: PathBuf,
    calls: Cell<u32>,
    pub transcript: PathBuf,
}

impl World {
    pub fn player(&self, host: Host, id: &str, cwd: &Path) -> Player<'_> {
        let start = ["sessions/rollout", "chats/session", "transcripts/t", "agent-transcripts/t"];
        let transcript = self.file(&format!("{}-{id}.jsonl", host.pick(start)), "");
        let (id, cwd) = (id.to_owned(), cwd.to_owned());
        Player { world: self, host, id, cwd, calls: Cell::new(0), transcript }
    }
}

impl Player<'_> {
    pub fn payload(&self, event: &str, fields: Value) -> String {
        let Self { id, cwd, transcript, .. } = self;
        let common = match self.host {
            Codex => json!({"session_id": id, "cwd": cwd}),
            Gemini | VsCode => {
                json!({"session_id": id, "cwd": cwd, "timestamp": time::rfc3339(time::now())})
            }
            Cursor => json!({
                "conversation_id": id,
                "cursor_version": "3.9.0",
                "workspace_roots": [cwd],
                "user_email": EMAIL,
            }),
        };
        let named = json!({"hook_event_name": event, "transcript_path": transcript});
        merged(merged(common, named), fields).to_string()
    }

    /// What the model is told, which must be in this host's form and in nothing else.
    #[track_caller]
    pub fn send(&self, event: &str, fields: Value) -> String {
        let hook = self.world.patient_hook(self.host.name(), event);
        self.heard(event, hook.stdin(self.payload(event, fields)).json())
    }

    #[track_caller]
    pub fn heard(&self, event: &str, mut reply: Value) -> String {
        reply.as_object_mut().unwrap().shift_remove("systemMessage");
        let text = reply["additional_context"].as_str().map_or(context_in(&reply), Into::into);
        let form = match self.host {
            _ if text.is_empty() => json!({}),
            Cursor => json!({"additional_context": text}),
            _ => json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}}),
        };
        assert_eq!(reply, form);
        text
    }

    #[track_caller]
    pub fn start(&self) -> String {
        let event = if self.host == Cursor { "sessionStart" } else { "SessionStart" };
        self.send(event, json!({"source": "startup"}))
    }

    #[track_caller]
    pub fn prompt(&self, text: &str) -> String {
        if self.host == VsCode {
            append(&self.transcript, &copilot_line("user", text));
        }
        let events = ["UserPromptSubmit", "BeforeAgent", "UserPromptSubmit", "beforeSubmitPrompt"];
        self.send(self.host.pick(events), json!({"prompt": text}))
    }

    fn call(&self, tool: &str, input: &Value) -> Value {
        let call = json!({"tool_name": tool, "tool_input": input});
        let id = json!({"tool_use_id": format!("call_{}", self.calls.get())});
        if self.host == Gemini { call } else { merged(call, id) }
    }

    #[track_caller]
    pub fn announce(&self, tool: &str, input: &Value) -> String {
        let event = self.host.pick(["PreToolUse", "BeforeTool", "PreToolUse", "preToolUse"]);
        self.send(event, self.call(tool, input))
    }

    /// What the model is told before the call, and after it.
    #[track_caller]
    pub fn use_tool(&self, tool: &str, input: Value, result: &str) -> [String; 2] {
        let before = self.announce(tool, &input);
        let result = match self.host {
            Codex | VsCode => json!({"tool_response": result}),
            Gemini => json!({"tool_response": {"llmContent": result}}),
            Cursor => json!({"tool_output": result}),
        };
        let event = self.host.pick(["PostToolUse", "AfterTool", "PostToolUse", "postToolUse"]);
        let after = self.send(event, merged(self.call(tool, &input), result));
        self.calls.set(self.calls.get() + 1);
        [before, after]
    }

    #[track_caller]
    pub fn run(&self, command: &str, output: &str, code: i32) -> String {
        let result = match (self.host, code) {
            (Codex, _) => {
                let id = format!("call_{}", self.calls.get());
                self.complete(json!({"type": "CommandExecution", "id": id, "exit_code": code}));
                output.to_owned()
            }
            (Gemini, 0) => format!("Output: {output}\nProcess Group PGID: 7"),
            (Gemini, _) => format!("Output: {output}\nExit Code: {code}\nProcess Group PGID: 7"),
            (VsCode, 0) => output.to_owned(),
            (VsCode, _) => format!("{output}\n\nCommand exited with code {code}"),
            (Cursor, _) => json!({"output": output, "exitCode": code}).to_string(),
        };
        let tool = self.host.pick(["Bash", "run_shell_command", "run_in_terminal", "Shell"]);
        self.use_tool(tool, json!({"command": command}), &result).concat()
    }

    /// Writes one of Codex's finished items to the transcript.
    pub fn complete(&self, item: Value) {
        let payload = json!({"type": "item_completed", "item": item});
        append(&self.transcript, &dated(json!({"type": "event_msg", "payload": payload})));
    }

    #[track_caller]
    pub fn read(&self, file: &str) -> [String; 2] {
        let path = self.cwd.join(file);
        let (tool, input) = match self.host {
            Codex => ("Bash", json!({"command": format!("sed -n '1,200p' {file}")})),
            Gemini => ("read_file", json!({"file_path": path})),
            VsCode => ("read_file", json!({"filePath": path})),
            Cursor => ("Read", json!({"file_path": path})),
        };
        self.use_tool(tool, input, "")
    }

    #[track_caller]
    pub fn edit(&self, file: &str, old: &str, new: &str) {
        let path = self.cwd.join(file);
        let (tool, input) = match self.host {
            Codex => {
                let patch =
                    format!("*** Begin Patch\n*** Update File: {file}\n@@\n-{old}\n+{new}\n");
                ("apply_patch", json!({"command": patch + "*** End Patch\n"}))
            }
            Gemini => ("replace", json!({"file_path": path, "old_string": old, "new_string": new})),
            VsCode => {
                let change = json!({"filePath": path, "oldString": old, "newString": new});
                ("multi_replace_string_in_file", json!({"replacements": [change, change]}))
            }
            Cursor => {
                let edits = json!([{"old_string": old, "new_string": new}]);
                assert_eq!(
                    self.send("afterFileEdit", json!({"file_path": path, "edits": edits})),
                    ""
                );
                return;
            }
        };
        self.use_tool(tool, input, "");
    }

    #[track_caller]
    pub fn plan(&self, step: &str) {
        let (tool, list, title) = self.host.pick([
            ("update_plan", "plan", "step"),
            ("write_todos", "todos", "description"),
            ("manage_todo_list", "todoList", "title"),
            ("TodoWrite", "todos", "content"),
        ]);
        self.use_tool(tool, json!({list: [{title: step, "status": "pending"}]}), "");
    }

    /// Returns once the turn is stored.
    #[track_caller]
    pub fn reply(&self, text: &str) {
        if self.host == VsCode {
            append(&self.transcript, &copilot_line("assistant", text));
        }
        let (event, key) = self.host.pick([
            ("Stop", "last_assistant_message"),
            ("AfterAgent", "prompt_response"),
            ("Stop", ""),
            ("afterAgentResponse", "text"),
        ]);
        let fields = if key.is_empty() { json!({}) } else { json!({key: text}) };
        assert_eq!(self.send(event, fields), "");
        self.world.wait_until_drained();
    }

    #[track_caller]
    pub fn compact(&self) {
        let event = self.host.pick(["PreCompact", "PreCompress", "PreCompact", "preCompact"]);
        assert_eq!(self.send(event, json!({"trigger": "manual"})), "");
    }
}
