//! `ctxmgr mcp`.

mod outages;
mod protocol;
mod tools;

use serde_json::{Value, json};

const SAVE_CARD: &str = "contextmanager_save_card";
const GET_CARD: &str = "contextmanager_get_knowledge_card";
const SEARCH: &str = "contextmanager_search_knowledge";

fn card(title: &str) -> Value {
    json!({"title": title, "content": format!("All about {title}.")})
}

/// The error of a tool result that must have failed.
#[track_caller]
fn failure(mut result: Value) -> Value {
    assert_eq!(result["isError"], true, "{result}");
    result["structuredContent"]["error"].take()
}
