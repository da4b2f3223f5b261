//! Lists the MCP tools. Most are a name and a description for one operation; a few route to others.

mod arguments;
mod cards;
mod ctx;
mod gateway;
mod names;
mod plan;
mod schema;

use schemars::JsonSchema;
use serde_json::{Map, Value};

use crate::Result;
use crate::api::*;
pub use names::{find, is_own_tool};
pub use plan::{Effect, Plan, Request};

/// The advice that the MCP server gives a model when it connects.
pub const INSTRUCTIONS: &str = "Memory shared by all of the user's coding agents. Search it before \
    exploring or asking again. Save what later sessions should know: a rule the user states \
    (convention, confidence confirmed), how something works (card), a finding about code (working \
    note), a choice and its reason (copilot.decision). Commands and edits are recorded for you; \
    copilot.resume picks up earlier work. `project` is a name, id or path and defaults to the \
    current one.";

/// Which of the two tool lists names a tool. Every tool can be called, listed or not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listed {
    Full,
    Lean,
    Both,
    /// In the full list, for VS Code alone.
    VsCode,
}

/// One MCP tool: how it is described, and what a call to it runs.
pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    /// For a tool that routes, the strongest effect among its routes.
    pub effect: Effect,
    pub listed: Listed,
    pub schema: fn() -> Map<String, Value>,
    route: fn(&Tool, Value) -> Result<Plan>,
    present: fn(&mut Value),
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
        listed: Listed::Full,
        schema: schema::of::<O>,
        route: |tool, args| Ok(Request::of::<O>(tool.effect, args)?.presented(tool.present).into()),
        present: |_| {},
    }
}

impl Tool {
    /// Works out what a call should run. It refuses bad arguments without the daemon.
    pub fn plan(&self, args: Value) -> Result<Plan> {
        (self.route)(self, args)
    }

    const fn lean(self) -> Self {
        Self { listed: Listed::Both, ..self }
    }

    const fn presented(self, present: fn(&mut Value)) -> Self {
        Self { present, ..self }
    }
}

use Effect::{Erases, Overwrites, Reads, Sends, Writes};

/// Every tool, in the order in which they are listed.
pub static TOOLS: &[Tool] = &[
    tool::<Search>("contextmanager_search_knowledge", Reads, "Search this project's memory.")
        .lean()
        .presented(present_hits),
    tool::<GetMemory>("contextmanager_get_knowledge_card", Reads, "Read a whole memory.").lean(),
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
        "Save a finding about code.",
    ),
    tool::<ListProjects>("contextmanager_list_projects", Reads, "List projects."),
    tool::<CreateProject>("contextmanager_create_project", Writes, "Create or name a project."),
    tool::<RenameProject>("contextmanager_rename_project", Writes, "Rename a project."),
    tool::<UpdateProject>("contextmanager_update_project", Overwrites, "Replace project fields."),
    tool::<ListSessions>("contextmanager_list_sessions", Reads, "List agent sessions."),
    tool::<BindSession>("contextmanager_bind_session", Writes, "Put a session in a project."),
    tool::<GetStorageInfo>("contextmanager_storage_info", Reads, "Show data paths."),
    tool::<LogDecision>("copilot.decision", Writes, "Log a choice and its reason."),
    tool::<SaveSnapshot>("copilot.snapshot", Writes, "Save where the work stands."),
    tool::<Resume>("copilot.resume", Reads, "Load where earlier work stands.").lean(),
    tool::<LogEntry>("copilot.timeline_event", Writes, "Note what hooks cannot see."),
    tool::<QueryHistory>("copilot.query", Reads, "Find past work."),
    tool::<GetPulse>("copilot.pulse", Reads, "Show hot files, blockers and alerts."),
    tool::<Forget>(
        "copilot.forget",
        Erases,
        "Erase captures that meet all selectors; archive saves.",
    ),
    tool::<ListAgents>("orchestrator_list_agents", Reads, "List running agents."),
    tool::<GetAgent>("orchestrator_get_agent", Reads, "Show an agent and your mail to it."),
    tool::<SetAgentMeta>(
        "orchestrator_set_agent_meta",
        Writes,
        "Set your name, task or claims (paths).",
    ),
    tool::<SendMessage>("orchestrator_send", Sends, "Message an agent, by id or name."),
    ctx::TOOL,
    cards::SAVE,
    cards::GET,
    cards::EDIT,
    cards::ORGANIZE,
    gateway::TOOL,
];

fn present_hits(output: &mut Value) {
    let hits = output["results"].as_array_mut().into_iter().flatten();
    hits.for_each(|hit| rename(hit, "snippet", "detail"));
}

fn rename(object: &mut Value, from: &str, to: &str) {
    if let Some(value) = object.as_object_mut().and_then(|fields| fields.shift_remove(from)) {
        object[to] = value;
    }
}
