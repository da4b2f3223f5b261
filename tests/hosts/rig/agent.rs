//! How each agent program is found, pointed at the scripted model and given a prompt.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{REPOSITORY, Step};

const CODEX_CONFIG: &str = r#"model = "gpt-5.5"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
features.daemon_updates = false

[model_providers.mock]
name = "mock"
base_url = "URL/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
"#;

#[derive(Clone, Copy, Debug)]
pub enum Agent {
    ClaudeCode,
    CopilotCli,
    Codex,
    GeminiCli,
    OpenCode,
    /// Its second version, which has another interface for plugins.
    OpenCode2,
    Pi,
    QwenCode,
}

impl Agent {
    /// The agents that every sandbox has. A test adds any other.
    pub const ALL: [Self; 4] = [Self::ClaudeCode, Self::CopilotCli, Self::Codex, Self::GeminiCli];

    /// As given to `--host`.
    pub fn id(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::CopilotCli => "copilot-cli",
            Self::Codex => "codex",
            Self::GeminiCli => "gemini-cli",
            Self::OpenCode | Self::OpenCode2 => "opencode",
            Self::Pi => "pi",
            Self::QwenCode => "qwen-code",
        }
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude",
            Self::CopilotCli => "copilot",
            Self::Codex => "codex",
            Self::GeminiCli => "gemini",
            Self::QwenCode => "qwen",
            Self::OpenCode | Self::OpenCode2 | Self::Pi => self.id(),
        }
    }

    /// The name under which the model sees one of our MCP tools.
    pub fn tool_name(self, tool: &str) -> String {
        match self {
            Self::ClaudeCode => {
                format!("mcp__plugin_contextmanager_cm__{}", tool.replace('.', "_"))
            }
            Self::CopilotCli => format!("contextmanager-{}", tool.replace('.', "-")),
            Self::OpenCode | Self::OpenCode2 => {
                format!("contextmanager_{}", tool.replace('.', "_"))
            }
            Self::Codex | Self::Pi | Self::QwenCode => {
                format!("mcp__contextmanager__{}", tool.replace('.', "_"))
            }
            Self::GeminiCli => format!("mcp_contextmanager_{tool}"),
        }
    }

    pub fn shell(self, command: &str) -> Step {
        let tool = match self {
            Self::ClaudeCode => "Bash",
            Self::CopilotCli | Self::OpenCode | Self::Pi => "bash",
            Self::OpenCode2 => "shell",
            Self::Codex => return Step::call("exec_command", json!({"cmd": command})),
            Self::GeminiCli | Self::QwenCode => "run_shell_command",
        };
        Step::call(tool, json!({"command": command, "description": "Run a command"}))
    }

    pub fn write_file(self, path: &Path, text: &str) -> Step {
        match self {
            Self::ClaudeCode => Step::call("Write", json!({"file_path": path, "content": text})),
            Self::CopilotCli => Step::call("create", json!({"path": path, "file_text": text})),
            Self::Codex => {
                let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
                let file = path.display();
                let patch =
                    format!("*** Begin Patch\n*** Add File: {file}\n{lines}*** End Patch\n");
                Step::call("apply_patch", patch.into())
            }
            Self::OpenCode => Step::call("write", json!({"filePath": path, "content": text})),
            Self::OpenCode2 | Self::Pi => {
                Step::call("write", json!({"path": path, "content": text}))
            }
            Self::GeminiCli | Self::QwenCode => {
                Step::call("write_file", json!({"file_path": path, "content": text}))
            }
        }
    }

    /// The step that hands a task to a subagent, and waits for it.
    pub fn delegate(self, prompt: &str) -> Step {
        let (tool, mut arguments) = match self {
            Self::OpenCode => ("task", json!({"subagent_type": "general"})),
            Self::OpenCode2 => ("subagent", json!({"agent": "general"})),
            Self::QwenCode => {
                ("agent", json!({"subagent_type": "general-purpose", "run_in_background": false}))
            }
            _ => panic!("no subagent of {self:?} is scripted"),
        };
        (arguments["description"], arguments["prompt"]) = ("Look into it".into(), prompt.into());
        Step::call(tool, arguments)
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
            Self::QwenCode => {
                vec![Step::call("tool_search", json!({"query": format!("select:{name}")})), call]
            }
            // It makes its first request before its servers have started.
            Self::OpenCode2 => vec![self.shell("sleep 2"), call],
            _ => vec![call],
        }
    }

    pub(super) fn pinned_executable(self) -> PathBuf {
        let processor = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        let file = match self {
            Self::ClaudeCode => format!("@anthropic-ai/claude-code-linux-{processor}/claude"),
            Self::CopilotCli => format!("@github/copilot-linux-{processor}/copilot"),
            Self::Codex => format!(
                "@openai/codex-linux-{processor}/vendor/{}-unknown-linux-musl/bin/codex",
                std::env::consts::ARCH
            ),
            Self::GeminiCli => "@google/gemini-cli/bundle/gemini.js".into(),
            Self::OpenCode => format!("opencode-linux-{processor}/bin/opencode"),
            Self::OpenCode2 => format!("@opencode/cli-linux-{processor}/bin/opencode"),
            Self::Pi => "@earendil-works/pi-coding-agent/dist/bundle/cli.js".into(),
            Self::QwenCode => "@qwen-code/qwen-code/cli-entry.js".into(),
        };
        let path = Path::new(REPOSITORY).join("tests/hosts/node_modules").join(file);
        assert!(path.is_file(), "{} is missing; tests/run fetches it", path.display());
        path
    }

    pub(super) fn environment(self, model_url: &str) -> Vec<(&'static str, String)> {
        match self {
            Self::ClaudeCode => vec![
                ("ANTHROPIC_BASE_URL", model_url.into()),
                ("ANTHROPIC_API_KEY", "dummy-key".into()),
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
                // As root, which the sandbox's user is, it bypasses permissions only with this.
                ("IS_SANDBOX", "1".into()),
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
            Self::Codex => vec![("MOCK_API_KEY", "dummy-key".into())],
            Self::GeminiCli => vec![
                ("GOOGLE_GEMINI_BASE_URL", model_url.into()),
                ("GEMINI_API_KEY", "dummy-key".into()),
                ("GEMINI_CLI_TRUST_WORKSPACE", "true".into()),
                ("GEMINI_CLI_NO_RELAUNCH", "true".into()),
            ],
            Self::OpenCode | Self::OpenCode2 => vec![
                ("OPENCODE_DISABLE_MODELS_FETCH", "1".into()),
                ("OPENCODE_DISABLE_AUTOUPDATE", "1".into()),
                // It tries to fetch a package for plugins, and would wait 70 s to try again.
                ("npm_config_fetch_retries", "0".into()),
            ],
            Self::Pi => vec![("PI_OFFLINE", "1".into())],
            Self::QwenCode => vec![
                ("OPENAI_BASE_URL", format!("{model_url}/v1")),
                ("OPENAI_API_KEY", "dummy-key".into()),
                ("OPENAI_MODEL", "mock-model".into()),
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
            // The only hooks in the sandbox are the test's own.
            Self::Codex => {
                &["--dangerously-bypass-hook-trust", "--dangerously-bypass-approvals-and-sandbox"]
            }
            Self::GeminiCli | Self::QwenCode => &["--yolo"],
            Self::OpenCode | Self::OpenCode2 => &["--auto"],
            Self::Pi => &[],
        }
    }

    /// What comes before the prompt of a session without a terminal.
    pub(super) fn headless(self) -> &'static [&'static str] {
        match self {
            Self::Codex => &["exec"],
            Self::OpenCode => &["run"],
            Self::OpenCode2 => &["run", "--standalone"],
            Self::Pi => &["--provider", "mock", "--model", "mock-model", "-p"],
            _ => &["-p"],
        }
    }

    /// A file in the home, and what it must hold for the agent to start.
    pub(super) fn first_run_file(self, model_url: &str) -> Option<(&'static str, String)> {
        match self {
            Self::ClaudeCode => Some((".claude.json", r#"{"hasCompletedOnboarding":true}"#.into())),
            Self::CopilotCli => None,
            Self::Codex => Some((".codex/config.toml", CODEX_CONFIG.replace("URL", model_url))),
            Self::GeminiCli => {
                let settings = json!({
                    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
                    "privacy": {"usageStatisticsEnabled": false},
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "model": {"name": "gemini-2.5-pro"},
                });
                Some((".gemini/settings.json", settings.to_string()))
            }
            Self::OpenCode | Self::OpenCode2 => {
                let provider = json!({
                    "npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": format!("{model_url}/v1"), "apiKey": "dummy-key"},
                    "models": {"mock-model": {"limit": {"context": 100_000, "output": 4000}}},
                });
                let settings = json!({"model": "mock/mock-model", "provider": {"mock": provider}});
                Some((".config/opencode/opencode.json", settings.to_string()))
            }
            Self::Pi => {
                let provider = json!({
                    "baseUrl": format!("{model_url}/v1"), "api": "openai-completions",
                    "apiKey": "dummy-key", "models": [{"id": "mock-model"}],
                });
                Some((
                    ".pi/agent/models.json",
                    json!({"providers": {"mock": provider}}).to_string(),
                ))
            }
            Self::QwenCode => {
                let settings = json!({
                    "general": {"enableAutoUpdate": false},
                    "privacy": {"usageStatisticsEnabled": false},
                    "security": {"auth": {"selectedType": "openai"}},
                    "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false},
                });
                Some((".qwen/settings.json", settings.to_string()))
            }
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
