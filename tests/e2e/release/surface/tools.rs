//! MCP tools with their schemas and results, and resources.

use ctxmgr_core::catalogue;
use serde_json::{Value, json};

use super::{Day, REQUIRES, Surface};
use crate::support::McpClient;

pub fn describe(surface: &mut Surface, day: &Day) {
    let server = |args: &[&str]| {
        let run = day.world.ctxmgr(&["mcp"]).args(args).dir(&day.shop);
        McpClient::connect(run.env("CLAUDE_CODE_SESSION_ID", "second"))
    };
    for (list, args) in [
        ("full", ["--host", "claude-code"]),
        ("VS Code", ["--host", "vscode"]),
        ("lean", ["--tools", "lean"]),
    ] {
        for tool in server(&args).tools() {
            let subject = format!("tool {}", tool["name"].as_str().unwrap());
            surface.add(&subject, "exists");
            surface.add(&subject, format!("is in the {list} list"));
            add_schema(surface, &subject, "arguments", &tool["inputSchema"]);
        }
    }
    let mut client = server(&["--host", "claude-code"]);
    let calls = calls(&client.call("getCard", json!({"title": "Returns"}))["card"]["id"]);
    for tool in catalogue::TOOLS {
        let is_called = calls.iter().any(|(name, _)| *name == tool.name);
        assert!(is_called, "Call {} in {}, so that its result is on record.", tool.name, file!());
    }
    for (tool, arguments) in calls {
        let way = arguments["mode"].as_str().or(arguments["action"].as_str());
        let subject =
            format!("tool {tool} result{}", way.map_or(String::new(), |it| format!(" of {it}")));
        surface.add_shape(&subject, "", &client.call(tool, arguments));
    }
    for resource in client.request("resources/list", json!({}))["resources"].as_array().unwrap() {
        let subject = format!("resource {}", resource["uri"].as_str().unwrap());
        let read = client.request("resources/read", json!({"uri": resource["uri"]}));
        let content = serde_json::from_str(read["contents"][0]["text"].as_str().unwrap());
        surface.add(&subject, "exists");
        surface.add_shape(&subject, "", &content.unwrap());
    }
}

fn add_schema(surface: &mut Surface, subject: &str, path: &str, schema: &Value) {
    let each = |key: &str| match &schema[key] {
        Value::Array(items) => items.clone(),
        Value::Null => Vec::new(),
        one => vec![one.clone()],
    };
    each("type").iter().for_each(|kind| surface.add(subject, format!("{path} is {kind}")));
    each("enum").iter().for_each(|word| surface.add(subject, format!("{path} takes {word}")));
    each("required")
        .iter()
        .for_each(|it| surface.add(subject, format!("{REQUIRES}{it} in {path}")));
    each("items").iter().for_each(|item| add_schema(surface, subject, &format!("{path}[]"), item));
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        surface.add(subject, format!("{path}.{name}"));
        add_schema(surface, subject, &format!("{path}.{name}"), property);
    }
}

fn calls(card: &Value) -> Vec<(&'static str, Value)> {
    let text =
        |title: &str| json!({"title": title, "content": "Kept for later.", "category": "naming"});
    let hint = json!({"toolName": "git", "pattern": "Rebase", "example": "git pull --rebase"});
    vec![
        ("contextmanager_search_knowledge", json!({"query": "refund queue", "limit": 50})),
        ("contextmanager_get_knowledge_card", json!({"title": "Money"})),
        ("contextmanager_save_card", text("Labels")),
        ("contextmanager_learn_convention", text("Branches")),
        ("contextmanager_learn_tool_hint", hint),
        (
            "contextmanager_learn_working_note",
            json!({"subject": "Cache", "insight": "It is cold."}),
        ),
        ("contextmanager_list_projects", json!({})),
        ("contextmanager_create_project", json!({"name": "docs", "rootPaths": ["../elsewhere"]})),
        ("contextmanager_rename_project", json!({"project": "docs", "newName": "manual"})),
        ("contextmanager_update_project", json!({"project": "manual", "goals": "Be short"})),
        ("contextmanager_list_sessions", json!({})),
        ("contextmanager_bind_session", json!({"sessionId": "adrift", "project": "notes"})),
        ("contextmanager_storage_info", json!({})),
        ("copilot.decision", json!({"what": "Use tabs", "why": "The linter does"})),
        ("copilot.snapshot", json!({"workingOn": "Tabs", "nextSteps": ["Format"]})),
        ("copilot.resume", json!({"sessionId": "first"})),
        ("copilot.timeline_event", json!({"summary": "Formatted"})),
        ("copilot.query", json!({})),
        ("copilot.pulse", json!({})),
        ("copilot.forget", json!({"matching": "In the checkout, last", "dryRun": true})),
        ("orchestrator_list_agents", json!({})),
        ("orchestrator_get_agent", json!({"sessionId": "first"})),
        ("orchestrator_set_agent_meta", json!({"meta": {"name": "formatter"}})),
        ("orchestrator_send", json!({"sessionId": "first", "message": "Done."})),
        ("ctx", json!({"mode": "search", "query": "money"})),
        ("ctx", json!({"mode": "list"})),
        ("ctx", json!({"mode": "list", "type": "queue"})),
        ("ctx", json!({"mode": "getCard", "cardTitle": "Money"})),
        ("ctx", json!({"mode": "fetch", "observationIds": ["unknown"]})),
        (
            "ctx",
            json!({"mode": "retrospect", "taskSummary": "Tidied", "knowledgeCards": [text("Tidy")]}),
        ),
        ("ctx", json!({"mode": "distillQueue"})),
        ("saveCard", text("Stickers")),
        ("getCard", json!({"title": "Stickers"})),
        ("editCard", json!({"id": card, "project": "shop", "pinned": true})),
        ("organizeCards", json!({"action": "createFolder", "folderName": "Print"})),
        ("organizeCards", json!({"action": "listFolders"})),
        ("organizeCards", json!({"action": "autoOrganize"})),
        ("contextmanager_call", json!({})),
    ]
}
