//! Defines the tool through which a model reaches those that the lean list leaves out.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Effect, Listed, Plan, TOOLS, Tool, find, schema};
use crate::api::from_json;
use crate::{Error, Result};

/// The `contextmanager_call` tool.
pub const TOOL: Tool = Tool {
    name: "contextmanager_call",
    description: "Run an unlisted tool: copilot.decision, .snapshot, .query, .pulse, .forget, ctx \
        and more. No `tool`: lists them. No `arguments`: gives its schema.",
    effect: Effect::Erases,
    listed: Listed::Lean,
    schema: schema::of::<Arguments>,
    route,
    present: |_| {},
};

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    tool: Option<String>,
    #[schemars(with = "Option<Map<String, Value>>")]
    arguments: Option<Value>,
}

fn route(_: &Tool, args: Value) -> Result<Plan> {
    let Arguments { tool, arguments } = from_json(&args)?;
    let Some(name) = tool else { return Ok(Plan::Answer(unlisted())) };
    let tool = find(name.trim()).ok_or_else(|| {
        let message = format!("there is no tool `{}`", crate::text::truncate(&name, 100));
        Error::not_found(message, "Leave `tool` out to list them.")
    })?;
    match arguments {
        None => Ok(Plan::Answer(json!({
            "name": tool.name,
            "description": tool.description,
            "inputSchema": (tool.schema)(),
            "message": "Nothing was run. Call again with `arguments`, which may be {}.",
        }))),
        // Models often write an object of unknown shape as JSON text.
        Some(Value::String(text)) => tool.plan(serde_json::from_str(&text).map_err(|error| {
            Error::invalid(format!("`arguments` is not JSON: {error}"), "Give an object.")
        })?),
        Some(arguments) => tool.plan(arguments),
    }
}

fn unlisted() -> Value {
    let tools = TOOLS.iter().filter(|tool| tool.listed == Listed::Full);
    let described = tools.map(|tool| json!({"name": tool.name, "description": tool.description}));
    json!({"tools": described.collect::<Vec<_>>()})
}
