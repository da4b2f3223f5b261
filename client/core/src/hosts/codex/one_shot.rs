//! Asks Codex one question with `codex exec`. It has no switch for all tools or all MCP servers,
//! and gives some tools by model, so its models and servers are listed first.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::Result;
use crate::hosts::one_shot::{Call, OneShot, ROLE, Response, parsed, sum};
use crate::process::Finished;

/// The steps of the call.
pub static CALL: OneShot = OneShot { queries, prepare, read, clean_up: |_| {} };

const FEATURES: [&str; 13] = [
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

const SETTINGS: [&str; 7] = [
    "approval_policy='never'",
    "web_search='disabled'",
    "notify=[]",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
];

fn without_features(arguments: &[&str]) -> Vec<String> {
    let features = FEATURES.map(|feature| format!("--config=features.{feature}=false"));
    arguments.iter().map(ToString::to_string).chain(features).collect()
}

fn queries() -> Vec<(Vec<String>, &'static str)> {
    vec![
        (without_features(&["debug", "models"]), "/models"),
        (without_features(&["mcp", "list", "--json"]), ""),
    ]
}

fn prepare(command: &mut Command, call: &Call, lists: &[Vec<Value>]) -> Result<()> {
    let (mut models, servers) = (lists[0].clone(), &lists[1]);
    for model in models.iter_mut().filter_map(Value::as_object_mut) {
        let gives_tools = ["apply_patch_tool_type", "tool_mode", "multi_agent_version"];
        model.retain(|name, _| !gives_tools.contains(&name.as_str()));
        model.insert("experimental_supported_tools".into(), json!([]));
        model.insert("supports_search_tool".into(), false.into());
    }
    let servers: Vec<String> =
        servers.iter().map(|server| format!("{}={{enabled=false}}", server["name"])).collect();
    let models = call.write("models.json", json!({"models": models}).to_string())?;
    // A JSON string is a TOML string too.
    let quoted = |path: PathBuf| json!(path.to_string_lossy());
    let settings = [
        format!("mcp_servers={{{}}}", servers.join(",")),
        format!("model_catalog_json={}", quoted(models)),
        format!("model_instructions_file={}", quoted(call.write("role.md", ROLE)?)),
    ];
    let exec = ["exec", "--json", "--ephemeral", "--skip-git-repo-check", "-s", "read-only"];
    let settings = settings.iter().map(String::as_str).chain(SETTINGS);
    command.args(without_features(&exec)).args(settings.map(|it| format!("--config={it}")));
    Ok(())
}

fn read(ran: &Finished, _: &Call) -> Response {
    let events: Vec<Value> = ran.stdout.lines().rev().map(parsed).collect();
    let message = events.iter().find(|event| event["item"]["type"] == "agent_message");
    let counts = ["input_tokens", "output_tokens"];
    Response {
        answer: message.and_then(|event| event["item"]["text"].as_str()).map(Into::into),
        error: events.iter().find_map(|event| event["error"]["message"].as_str()).map(Into::into),
        tokens: events.iter().find_map(|event| sum(&event["usage"], &counts)),
    }
}
