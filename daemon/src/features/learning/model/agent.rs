//! An agent's program as a model, under the user's login and without tools, hooks or MCP servers.

use std::path::PathBuf;
use std::process::Command;

use ctxmgr_core::{Home, Result, process};
use serde_json::{Map, Value, json};

use super::api::ANTHROPIC_USAGE;
use super::scratch::{self, Ran, Scratch};
use super::{ANSWER_BYTES, Cause, Failure, Limits, Outcome, Question, Reply, sum};
use crate::features::learning::error;

/// Takes the place of an agent's long prompt about coding.
const ROLE: &str = "You extract knowledge from records and answer in JSON only.";
const CODEX_FEATURES: [&str; 13] = [
    "hooks",
    "plugins",
    "apps",
    "shell_tool",
    "unified_exec",
    "view_image",
    "multi_agent",
    "goals",
    "sleep_tool",
    "image_generation",
    "tool_suggest",
    "memories",
    "unbounded_connection_retries",
];
const CODEX_SETTINGS: [&str; 7] = [
    "approval_policy='never'",
    "web_search='disabled'",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
];
/// Gemini CLI's own budget, which counts as output.
const GEMINI_THINKING: u64 = 8192;

#[derive(Clone, Copy)]
pub enum Program {
    Claude,
    Codex,
    Copilot,
    Gemini,
}

impl Program {
    fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Copilot => "copilot",
            Self::Gemini => "gemini",
        }
    }
}

pub struct Agent {
    program: Program,
    path: PathBuf,
    model: Option<String>,
}

impl Agent {
    pub fn find(program: Program, model: Option<String>) -> Result<Self> {
        let path = process::find_agent(program.name()).ok_or_else(|| {
            let hint = "Install it. A service has the PATH of the last `ctxmgr service install`.";
            error(format!("`{}` is not on the daemon's PATH", program.name()), hint)
        })?;
        Ok(Self { program, path, model })
    }

    /// An agent would attach the file that an `@path` names. In JSON the escape means the same.
    pub fn prompt(question: &Question) -> String {
        let data = question.data.to_string().replace('@', "\\u0040");
        format!("{}\n\nThe input:\n{data}\n", question.instructions())
    }

    pub(super) async fn send(
        &self,
        home: &Home,
        question: &Question,
        limits: &Limits,
    ) -> Outcome<Reply> {
        let scratch = Scratch::new(home, limits)?;
        let mut command = Command::new(&self.path);
        match self.program {
            Program::Claude => claude(&mut command, limits),
            Program::Codex => self.codex(&mut command, &scratch).await?,
            Program::Copilot => copilot(&mut command, &scratch)?,
            Program::Gemini => gemini(&mut command, &scratch, limits)?,
        }
        command.args(self.model.iter().flat_map(|model| ["--model", model]));
        let ran = scratch.run(command, &Self::prompt(question)).await?;
        let Told { answer, complaint, tokens } = match self.program {
            Program::Claude => told_by_claude(&ran),
            Program::Codex => told_by_codex(&ran),
            Program::Copilot => told_by_copilot(&ran, &scratch),
            Program::Gemini => told_by_gemini(&ran),
        };
        match answer.filter(|_| ran.status.success()) {
            Some(text) if text.len() as u64 > ANSWER_BYTES => Err(Failure::too_large()),
            Some(text) => Ok(Reply { text, tokens }),
            None => {
                // If it got no tokens through, it was not this question that failed.
                let cause = if tokens == Some(0) { Cause::Backend } else { Cause::Question };
                Err(Failure { cause, tokens, ..self.failed(&ran, complaint) })
            }
        }
    }

    fn failed(&self, ran: &Ran, complaint: Option<String>) -> Failure {
        let lines: Vec<&str> = ran.stderr.trim().lines().collect();
        let said = complaint.unwrap_or_else(|| lines[lines.len().saturating_sub(4)..].join("\n"));
        let message = format!("`{}` gave no answer ({}): {said}", self.program.name(), ran.status);
        let hint = "Check that it is up to date and signed in. A key in your shell's variables \
                    does not reach the daemon.";
        error(message, hint).into()
    }

    /// Codex has no switch for all tools or all MCP servers, and gives some tools by model.
    async fn codex(&self, command: &mut Command, scratch: &Scratch<'_>) -> Outcome<()> {
        let features = CODEX_FEATURES.map(|feature| format!("--config=features.{feature}=false"));
        let list = async |arguments: &[&str], pointer: &str| {
            let mut command = Command::new(&self.path);
            command.args(arguments).args(&features);
            let ran = scratch.run(command, "").await;
            let ran = ran.map_err(|failure| Failure::from(failure.error))?;
            let listed = parsed(&ran.stdout).pointer(pointer).and_then(Value::as_array).cloned();
            listed.ok_or_else(|| self.failed(&ran, None))
        };
        let mut models = list(&["debug", "models"], "/models").await?;
        for model in models.iter_mut().filter_map(Value::as_object_mut) {
            let gives_tools = ["apply_patch_tool_type", "tool_mode", "multi_agent_version"];
            model.retain(|name, _| !gives_tools.contains(&name.as_str()));
            model.insert("experimental_supported_tools".into(), json!([]));
            model.insert("supports_search_tool".into(), false.into());
        }
        let servers = list(&["mcp", "list", "--json"], "").await?;
        let servers: Vec<String> =
            servers.iter().map(|server| format!("{}={{enabled=false}}", server["name"])).collect();
        let models = scratch.write("models.json", json!({"models": models}).to_string())?;
        // A JSON string is a TOML string too.
        let quoted = |path: PathBuf| json!(path.to_string_lossy());
        let settings = [
            format!("mcp_servers={{{}}}", servers.join(",")),
            format!("model_catalog_json={}", quoted(models)),
            format!("model_instructions_file={}", quoted(scratch.write("role.md", ROLE)?)),
        ];
        command.args(["exec", "--json", "--ephemeral", "--skip-git-repo-check", "-s", "read-only"]);
        let settings = settings.iter().map(String::as_str).chain(CODEX_SETTINGS);
        command.args(&features).args(settings.map(|setting| format!("--config={setting}")));
        Ok(())
    }
}

fn claude(command: &mut Command, limits: &Limits) {
    command.args(["-p", "--safe-mode", "--strict-mcp-config", "--tools", ""]);
    command.args(["--no-session-persistence", "--system-prompt", ROLE, "--output-format", "json"]);
    command.env("CLAUDE_CODE_MAX_OUTPUT_TOKENS", limits.output_tokens.to_string());
    command.env("CLAUDE_CODE_MAX_RETRIES", super::MOST_RETRIES.to_string());
}

/// In its own home it would start the user's hooks and MCP servers, and index the session. So it
/// gets a fresh one, with the entries that say who is signed in.
fn copilot(command: &mut Command, scratch: &Scratch) -> Outcome<()> {
    let config =
        scratch::read(&scratch::agent_folder("COPILOT_HOME", ".copilot").join("config.json"));
    let config: String =
        config.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    let mut login: Map<String, Value> = serde_json::from_str(&config).unwrap_or_default();
    login.retain(|name, _| {
        let name = name.replace('_', "").to_lowercase();
        name.contains("loggedin") || name.contains("token")
    });
    scratch.write("copilot/config.json", Value::from(login).to_string())?;
    command.env("COPILOT_HOME", scratch.path("copilot"));
    command.args(["-s", "--available-tools=none", "--disable-builtin-mcps"]);
    command.args(["--no-custom-instructions", "--no-auto-update", "--no-remote-export"]);
    command.arg("--usage-output-file").arg(scratch.path("usage.json"));
    Ok(())
}

fn gemini(command: &mut Command, scratch: &Scratch, limits: &Limits) -> Outcome<()> {
    let bound = json!({"generateContentConfig": {"maxOutputTokens": limits.output_tokens + GEMINI_THINKING}});
    let settings = json!({
        "hooksConfig": {"enabled": false},
        "tools": {"core": []},
        "context": {"fileName": "no-such-file.md"},
        "general": {"maxAttempts": super::MOST_RETRIES + 1},
        "modelConfigs": {"customOverrides": [{"match": {"overrideScope": "core"}, "modelConfig": bound}]},
    });
    scratch.write(scratch.work_folder().join(".gemini/settings.json"), settings.to_string())?;
    command.env("GEMINI_SYSTEM_MD", scratch.write("role.md", ROLE)?);
    // The folder's settings count only if it is trusted before they are read.
    command.env("GEMINI_CLI_TRUST_WORKSPACE", "true");
    command.args(["--skip-trust", "-e", "none", "--allowed-mcp-server-names", "none"]);
    command.args(["-o", "json", "-p", "Answer now, in JSON."]);
    Ok(())
}

struct Told {
    answer: Option<String>,
    complaint: Option<String>,
    tokens: Option<u64>,
}

fn parsed(output: &str) -> Value {
    serde_json::from_str(output).unwrap_or_default()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// The sum over an object that has an entry for each model.
fn sum_of_models(models: &Value, field: &str, names: &[&str]) -> Option<u64> {
    Some(models.as_object()?.values().filter_map(|model| sum(&model[field], names)).sum())
}

fn told_by_claude(ran: &Ran) -> Told {
    let printed = parsed(&ran.stdout);
    // With the user's `verbose` setting it prints every message.
    let result = printed.as_array().and_then(|messages| messages.last()).unwrap_or(&printed);
    let said = text(&result["result"]);
    Told {
        answer: said.clone().filter(|_| result["is_error"] != true),
        complaint: said,
        tokens: sum(&result["usage"], &ANTHROPIC_USAGE),
    }
}

fn told_by_codex(ran: &Ran) -> Told {
    let events: Vec<Value> = ran.stdout.lines().rev().map(parsed).collect();
    let message = events.iter().find(|event| event["item"]["type"] == "agent_message");
    Told {
        answer: message.and_then(|event| text(&event["item"]["text"])),
        complaint: events.iter().find_map(|event| text(&event["error"]["message"])),
        tokens: events
            .iter()
            .find_map(|event| sum(&event["usage"], &["input_tokens", "output_tokens"])),
    }
}

fn told_by_copilot(ran: &Ran, scratch: &Scratch) -> Told {
    let usage = parsed(&scratch::read(&scratch.path("usage.json")));
    Told {
        answer: Some(ran.stdout.clone()),
        complaint: None,
        tokens: sum_of_models(&usage["modelMetrics"], "usage", &["inputTokens", "outputTokens"]),
    }
}

fn told_by_gemini(ran: &Ran) -> Told {
    let printed = parsed(&ran.stdout);
    let on_stderr = parsed(&ran.stderr[ran.stderr.rfind("\n{").unwrap_or(0)..]);
    let complaint = |report: &Value| text(&report["error"]["message"]);
    Told {
        answer: text(&printed["response"]),
        complaint: complaint(&printed).or_else(|| complaint(&on_stderr)),
        tokens: sum_of_models(&printed["stats"]["models"], "tokens", &["total"]),
    }
}
