//! The MCP tools: each is a name and a description for one operation.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value};

use crate::Result;
use crate::api::*;

pub const INSTRUCTIONS: &str = "Memory shared by all of the user's coding agents. Search it before \
    exploring or asking again. Save what later sessions should know: a rule the user states \
    (convention, confidence confirmed), how something works (card), a finding about code (working \
    note). `project` is a name, id or path and defaults to the current one.";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// Adds, or changes in a way that can be undone. Queued while the daemon is unreachable.
    Writes,
    /// Replaces what cannot be brought back. Queued too.
    Overwrites,
}

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub effect: Effect,
    /// Listed under `--tools lean`. Every tool can be called, listed or not.
    pub lean: bool,
    pub operation: &'static str,
    pub schema: fn() -> Map<String, Value>,
    /// Refuses bad arguments without the daemon.
    pub check: fn(&Value) -> Result<()>,
    /// Gives the operation's output the keys that the tool's callers know.
    pub present: fn(&mut Value),
}

const fn tool<O: Operation + JsonSchema>(
    name: &'static str,
    effect: Effect,
    description: &'static str,
) -> Tool {
    Tool {
        name,
        description,
        effect,
        lean: false,
        operation: O::NAME,
        schema: schema::<O>,
        check: |args| O::from_args(args).map(drop),
        present: |_| {},
    }
}

impl Tool {
    const fn lean(self) -> Self {
        Self { lean: true, ..self }
    }

    const fn presented(self, present: fn(&mut Value)) -> Self {
        Self { present, ..self }
    }
}

use Effect::{Overwrites, Reads, Writes};

pub static TOOLS: &[Tool] = &[
    tool::<Search>(
        "contextmanager_search_knowledge",
        Reads,
        "Search this project's memory with any words.",
    )
    .lean()
    .presented(|output| {
        let hits = output["results"].as_array_mut().into_iter().flatten();
        hits.for_each(|hit| rename(hit, "snippet", "detail"));
    }),
    tool::<GetMemory>(
        "contextmanager_get_knowledge_card",
        Reads,
        "Read a whole memory by id or title.",
    )
    .lean(),
    tool::<SaveCard>(
        "contextmanager_save_card",
        Writes,
        "Save lasting knowledge. The same title updates.",
    )
    .lean()
    .presented(|output| rename(output, "id", "cardId")),
    tool::<LearnConvention>(
        "contextmanager_learn_convention",
        Writes,
        "Save a project rule. Confirmed ones reach every session.",
    )
    .lean(),
    tool::<LearnToolHint>("contextmanager_learn_tool_hint", Writes, "Save how to use a tool here."),
    tool::<LearnWorkingNote>(
        "contextmanager_learn_working_note",
        Writes,
        "Save a finding about specific code.",
    ),
    tool::<ListProjects>("contextmanager_list_projects", Reads, "List projects."),
    tool::<CreateProject>("contextmanager_create_project", Writes, "Create or name a project."),
    tool::<RenameProject>("contextmanager_rename_project", Writes, "Rename a project."),
    tool::<UpdateProject>("contextmanager_update_project", Overwrites, "Replace project fields."),
    tool::<ListSessions>("contextmanager_list_sessions", Reads, "List agent sessions."),
    tool::<BindSession>("contextmanager_bind_session", Writes, "Put a session in a project."),
    tool::<GetStorageInfo>("contextmanager_storage_info", Reads, "Show where data is kept."),
];

pub fn find(name: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.name == name)
}

/// Hosts put their own prefix before a tool's name.
pub fn is_own_tool(name_in_host: &str) -> bool {
    TOOLS.iter().any(|tool| name_in_host.ends_with(tool.name))
}

fn rename(object: &mut Value, from: &str, to: &str) {
    if let Some(value) = object.as_object_mut().and_then(|fields| fields.shift_remove(from)) {
        object[to] = value;
    }
}

fn schema<O: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings.into_generator().into_root_schema_for::<O>();
    let mut schema = std::mem::take(schema.ensure_object());
    schema.retain(|key, _| matches!(key.as_str(), "type" | "properties" | "required"));
    // Some model APIs refuse an object schema without `properties`.
    schema.entry("properties").or_insert_with(|| Map::new().into());
    schema.values_mut().for_each(drop_noise);
    schema
}

/// Every byte of a schema is sent with every model request, and `null` means "left out" anyway.
fn drop_noise(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    fields.retain(|key, _| !matches!(key.as_str(), "default" | "format"));
    if let Some(Value::Array(types)) = fields.get_mut("type") {
        fields["type"] = types.swap_remove(0);
    }
    if let Some(Value::Array(words)) = fields.get_mut("enum") {
        words.retain(|word| !word.is_null());
    }
    fields.values_mut().for_each(drop_noise);
}
