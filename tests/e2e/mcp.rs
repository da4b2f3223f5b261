//! `ctxmgr mcp`.

mod callers;
mod card_tools;
mod continuity;
mod ctx;
mod lists;
mod outages;
mod protocol;
mod resources;
mod sdk;
mod tools;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{McpClient, World};

const SAVE_CARD: &str = "contextmanager_save_card";
const GET_CARD: &str = "contextmanager_get_knowledge_card";
const SEARCH: &str = "contextmanager_search_knowledge";

fn card(title: &str) -> Value {
    json!({"title": title, "content": format!("All about {title}.")})
}

fn newest_protocol() -> Value {
    json!({"_meta": {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    }})
}

/// The server of a Claude Code session that has started in `project`.
fn in_session(world: &World, project: &Path, id: &str) -> McpClient {
    let start = json!({"session_id": id, "cwd": project, "source": "startup"});
    world.hook("claude-code", "SessionStart").stdin(start.to_string()).ok();
    world.wait_until_drained();
    McpClient::connect(world.ctxmgr(&["mcp"]).dir(project).env("CLAUDE_CODE_SESSION_ID", id))
}

/// The error of a tool result that must have failed.
#[track_caller]
fn failure(mut result: Value) -> Value {
    assert_eq!(result["isError"], true, "{result}");
    result["structuredContent"]["error"].take()
}
