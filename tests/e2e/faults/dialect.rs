//! What each host sends to a hook, and what it accepts in return.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::agent::merged;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    ClaudeCode,
    CopilotCli,
    Codex,
    Gemini,
    VsCode,
    Cursor,
}
use Dialect::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Start,
    Prompt,
    Tool,
    Reply,
    End,
}

impl Moment {
    /// The event's type in an export.
    pub fn stored_as(self) -> &'static str {
        ["session-start", "prompt", "tool-end", "stop", "session-end"][self as usize]
    }
}

impl Dialect {
    pub const ALL: [Self; 6] = [ClaudeCode, CopilotCli, Codex, Gemini, VsCode, Cursor];

    pub fn host(self) -> &'static str {
        ["claude-code", "copilot-cli", "codex", "gemini-cli", "vscode", "cursor"][self as usize]
    }

    /// `None` where the host has no such hook, or leaves the text to its transcript.
    pub fn event(self, moment: Moment) -> Option<&'static str> {
        let events = match self {
            ClaudeCode => ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", "SessionEnd"],
            CopilotCli => ["sessionStart", "userPromptSubmitted", "postToolUse", "", "sessionEnd"],
            Codex => ["SessionStart", "UserPromptSubmit", "PostToolUse", "Stop", ""],
            Gemini => ["SessionStart", "BeforeAgent", "AfterTool", "AfterAgent", "SessionEnd"],
            VsCode => ["SessionStart", "UserPromptSubmit", "PostToolUse", "", ""],
            Cursor => {
                ["sessionStart", "beforeSubmitPrompt", "postToolUse", "afterAgentResponse", ""]
            }
        };
        Some(events[moment as usize]).filter(|event| !event.is_empty())
    }

    pub fn payload(self, moment: Moment, session: &str, cwd: &Path, text: &str) -> Value {
        let (event, now) = (self.event(moment), ctxmgr_core::time::now());
        let common = match self {
            CopilotCli => json!({"sessionId": session, "cwd": cwd, "timestamp": now}),
            Cursor => json!({
                "conversation_id": session,
                "cursor_version": "3.9.0",
                "workspace_roots": [cwd],
                "hook_event_name": event,
            }),
            _ => json!({"session_id": session, "cwd": cwd, "hook_event_name": event}),
        };
        let fields = match (moment, self) {
            (Moment::Start, _) => json!({"source": "startup"}),
            (Moment::Prompt, _) => json!({"prompt": text}),
            (Moment::Tool, _) => self.command(text),
            (Moment::Reply, Gemini) => json!({"prompt_response": text}),
            (Moment::Reply, Cursor) => json!({"text": text}),
            (Moment::Reply, _) => json!({"last_assistant_message": text}),
            (Moment::End, _) => json!({"reason": "other"}),
        };
        merged(common, fields)
    }

    fn command(self, filter: &str) -> Value {
        let input = json!({"command": format!("cargo test '{filter}'")});
        let output = "test result: ok. 1 passed; 0 failed";
        let (tool, key, result) = match self {
            CopilotCli => {
                let result = json!({"resultType": "success", "textResultForLlm": output});
                return json!({"toolName": "bash", "toolArgs": input, "toolResult": result});
            }
            ClaudeCode => ("Bash", "tool_response", json!({"stdout": output})),
            Codex => ("Bash", "tool_response", json!(output)),
            Gemini => ("run_shell_command", "tool_response", json!({"llmContent": output})),
            VsCode => ("run_in_terminal", "tool_response", json!(output)),
            Cursor => ("Shell", "tool_output", json!(output)),
        };
        json!({"tool_name": tool, "tool_input": input, key: result})
    }

    /// One JSON object with text for the model or the user, and nothing that blocks or decides.
    pub fn accepts(self, event: &str, output: &str) -> bool {
        // Copilot CLI takes the text for the user from a line of its own.
        let is_notice = |line| {
            let line: Value = serde_json::from_str(line).unwrap_or_default();
            matches!(self, CopilotCli) && line["type"] == "progress" && line["message"].is_string()
        };
        let notice = output.split_once('\n').filter(|(first, _)| is_notice(first));
        let output = notice.map_or(output, |(_, rest)| rest);
        let Ok(Value::Object(reply)) = serde_json::from_str(output) else { return false };
        reply.iter().all(|(key, value)| match (self, key.as_str()) {
            (CopilotCli, "additionalContext") | (Cursor, "additional_context") => value.is_string(),
            (CopilotCli | Cursor, _) => false,
            (_, "systemMessage") => value.is_string(),
            (_, "hookSpecificOutput") => value["additionalContext"].as_str().is_some_and(|text| {
                *value == json!({"hookEventName": event, "additionalContext": text})
            }),
            _ => false,
        })
    }
}
