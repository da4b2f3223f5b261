//! Serves the `copilot://` resources. Each is a part of one operation's output.

use ctxmgr_core::api::{Call, Caller, GetPulse, Operation, QueryHistory, Records, Resume};
use ctxmgr_core::{Error, ErrorKind, Result};
use rmcp::ErrorData;
use rmcp::model::{ReadResourceResult, ResourceContents};
use serde_json::{Value, json};

const MIME_TYPE: &str = "application/json";

/// One resource, with the operation that supplies it.
pub struct Resource {
    pub uri: &'static str,
    name: &'static str,
    description: &'static str,
    operation: &'static str,
    args: fn() -> Value,
    content: fn(Value) -> Value,
}

static RESOURCES: [Resource; 4] = [
    Resource {
        uri: "copilot://pulse",
        name: "pulse",
        description: "The project's sessions, hot files, blockers and alerts",
        operation: GetPulse::NAME,
        args: || json!({}),
        content: |pulse| pulse,
    },
    Resource {
        uri: "copilot://timeline",
        name: "timeline",
        description: "This session's latest events",
        operation: QueryHistory::NAME,
        args: || json!({"type": Records::Timeline, "ownSession": true, "limit": 100}),
        content: |found| json!({"events": found["timeline"]}),
    },
    Resource {
        uri: "copilot://decisions",
        name: "decisions",
        description: "The project's latest decisions",
        operation: QueryHistory::NAME,
        args: || json!({"type": Records::Decisions, "limit": 20}),
        content: |found| json!({"decisions": found["decisions"]}),
    },
    Resource {
        uri: "copilot://snapshot/latest",
        name: "snapshot",
        description: "Where the work stands",
        operation: Resume::NAME,
        args: || json!({"onlyLooking": true}),
        content: |mut resumption| resumption["snapshot"].take(),
    },
];

impl Resource {
    /// Gets the resource's content by passing its operation to `send`.
    pub fn read(&self, caller: Caller, send: impl FnOnce(&Call) -> Result<Value>) -> Result<Value> {
        send(&Call::new(self.operation, caller, (self.args)())).map(self.content)
    }

    /// Wraps the content as an MCP result.
    pub fn result(&self, content: &Value) -> ReadResourceResult {
        let text = ResourceContents::text(content.to_string(), self.uri);
        ReadResourceResult::new(vec![text.with_mime_type(MIME_TYPE)])
    }
}

/// Describes all resources for an MCP client.
pub fn list() -> Vec<rmcp::model::Resource> {
    let described = RESOURCES.iter().map(|resource| {
        rmcp::model::Resource::new(resource.uri, resource.name)
            .with_description(resource.description)
            .with_mime_type(MIME_TYPE)
    });
    described.collect()
}

/// Returns the resource with this URI, or a protocol error.
pub fn find(uri: &str) -> std::result::Result<&'static Resource, ErrorData> {
    RESOURCES.iter().find(|resource| resource.uri == uri).ok_or_else(|| {
        let message = format!("there is no resource `{uri}`; `resources/list` names them");
        ErrorData::resource_not_found(message, None)
    })
}

/// Converts an error. Unlike a tool, a resource can fail only as a protocol error.
pub fn failure(error: Error) -> ErrorData {
    let data = Some(json!({"error": error}));
    match error.kind {
        ErrorKind::NotFound => ErrorData::resource_not_found(error.to_string(), data),
        _ => ErrorData::internal_error(error.to_string(), data),
    }
}
