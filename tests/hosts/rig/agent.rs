//! How each agent program is found, pointed at the scripted model and given a prompt.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{REPOSITORY, Step};

#[derive(Clone, Copy, Debug)]
pub enum Agent {
    ClaudeCode,
    CopilotCli,
}

impl Agent {
    pub const ALL: [Self; 2] = [Self::ClaudeCode, Self::CopilotCli];

    pub fn program(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude",
            Self::CopilotCli => "copilot",
        }
    }

    /// The name under which the model sees one of our MCP tools.
    pub fn tool_name(self, tool: &str) -> String {
        match self {
            Self::ClaudeCode => {
                format!("mcp__plugin_contextmanager_cm__{}", tool.replace('.', "_"))
            }
            Self::CopilotCli => format!("contextmanager-{}", tool.replace('.', "-")),
        }
    }

    pub fn shell(self, command: &str) -> Step {
        let tool = match self {
            Self::ClaudeCode => "Bash",
            Self::CopilotCli => "bash",
        };
        Step::call(tool, json!({"command": command, "description": "Run a command"}))
    }

    pub fn write_file(self, path: &Path, text: &str) -> Step {
        match self {
            Self::ClaudeCode => Step::call("Write", json!({"file_path": path, "content": text})),
            Self::CopilotCli => Step::call("create", json!({"path": path, "file_text": text})),
        }
    }

    /// The steps that call one of our MCP tools.
    pub fn mcp(self, tool: &str, arguments: Value) -> Vec<Step> {
        let name = self.tool_name(tool);
        let call = Step::call(&name, arguments);
        match self {
            // Claude Code offers an MCP tool only after the model has looked it up.
            Self::ClaudeCode => {
                vec![Step::call("ToolSearch", json!({"query": format!("select:{name}")})), call]
            }
            Self::CopilotCli => vec![call],
        }
    }

    pub(super) fn pinned_executable(self) -> PathBuf {
        let package = match self {
            Self::ClaudeCode => "@anthropic-ai/claude-code",
            Self::CopilotCli => "@github/copilot",
        };
        let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        let path = Path::new(REPOSITORY)
            .join(format!("tests/hosts/node_modules/{package}-linux-{processor}"))
            .join(self.program());
        assert!(path.is_file(), "{} is missing; tests/run fetches it", path.display());
        path
    }

    pub(super) fn environment(self, model_url: &str) -> Vec<(&'static str, String)> {
        match self {
            Self::ClaudeCode => vec![
                ("ANTHROPIC_BASE_URL", model_url.into()),
                ("ANTHROPIC_API_KEY", "dummy-key".into()),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
                ("DISABLE_AUTOUPDATER", "1".into()),
                ("DISABLE_TELEMETRY", "1".into()),
            ],
            Self::CopilotCli => vec![
                ("COPILOT_PROVIDER_BASE_URL", format!("{model_url}/v1")),
                ("COPILOT_PROVIDER_API_KEY", "dummy-key".into()),
                ("COPILOT_MODEL", "mock-model".into()),
                ("COPILOT_OFFLINE", "true".into()),
                ("COPILOT_AUTO_UPDATE", "false".into()),
            ],
        }
    }

    /// Options that let the scripted tool calls run with nobody there to approve them.
    pub(super) fn unattended(self) -> &'static [&'static str] {
        match self {
            Self::ClaudeCode => &[
                "--permission-mode=manual",
                "--allowedTools=Bash,Read,Write,Edit,mcp__plugin_contextmanager_cm",
            ],
            Self::CopilotCli => &["--allow-all-tools"],
        }
    }
}

/// What the model was sent while an agent worked on one prompt.
pub struct Turn {
    pub requests: Vec<Value>,
}

impl Turn {
    /// As JSON text: what the model knew before it did anything.
    pub fn first_request(&self) -> String {
        self.requests[0].to_string()
    }

    /// As JSON text: the whole conversation, with every tool result.
    pub fn last_request(&self) -> String {
        self.requests[self.requests.len() - 1].to_string()
    }
}
