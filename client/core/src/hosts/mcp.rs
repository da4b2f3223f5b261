//! Tells an MCP server which host, session and project a request comes from.
//!
//! Some hosts give hooks and servers no common call id. A call is matched to the `BeforeTool` or
//! `PreToolUse` event of the last 30 minutes that has the same tool and folder, preferring equal
//! arguments and then the latest. With no such event it belongs to the host's only session there
//! that is in the middle of a turn, or to none.

use serde_json::{Map, Value};

use super::{HOSTS, Host, variable, working_folder};
use crate::api::Caller;
use crate::event::ToolCall;
use crate::{catalogue, ids};

/// The origin of a request from a client that is none of the known hosts.
const UNKNOWN_HOST: &str = "mcp";

/// How one host behaves as an MCP client.
pub struct Client {
    /// What its `clientInfo.name` starts with, in lower case.
    pub names: &'static [&'static str],
    /// The variable that has the session's id in the server's environment.
    pub session_variable: Option<&'static str>,
    /// Adds what a request's `_meta` tells.
    pub read_meta: fn(&Map<String, Value>, &mut Caller),
    /// Whether its hooks and its requests share no call id, so that a call is known by its
    /// [`call_mark`].
    pub marks_calls: bool,
    /// Whether it starts servers in any folder, and names the project in `roots/list`.
    pub has_roots: bool,
    /// Whether the card tools are listed, because people name tools in their prompts, as in
    /// `#saveCard`.
    pub lists_card_tools: bool,
    /// Whether it accepts a dot in a tool's name. If not, it is shown `_` instead.
    pub takes_dots: bool,
}

impl Client {
    /// A client that tells the server nothing. A host overrides what it does tell.
    pub(super) const PLAIN: Self = Self {
        names: &[],
        session_variable: None,
        read_meta: |_, _| {},
        marks_calls: false,
        has_roots: false,
        lists_card_tools: false,
        takes_dots: true,
    };
}

/// Returns a string from a request's `_meta`, unless it is empty.
pub(super) fn meta_text(meta: &Map<String, Value>, key: &str) -> Option<String> {
    meta.get(key)?.as_str().filter(|text| !text.is_empty()).map(Into::into)
}

/// Returns the host that started this server, for when `--host` does not say.
pub fn from_environment() -> Option<&'static Host> {
    HOSTS.iter().copied().find(|host| host.mcp.session_variable.and_then(variable).is_some())
}

/// Returns the host with this `clientInfo.name`. Hosts load each other's plugins, so this outranks
/// `--host`.
pub fn from_client_name(name: &str) -> Option<&'static Host> {
    let name = name.to_lowercase();
    HOSTS.iter().copied().find(|host| host.mcp.names.iter().any(|known| name.starts_with(known)))
}

/// Returns what a server knows of its session and project before any request.
pub fn caller(host: Option<&Host>) -> Caller {
    Caller {
        origin: host.map_or(UNKNOWN_HOST, |host| host.origin).to_owned(),
        session_id: host.and_then(|host| variable(host.mcp.session_variable?)),
        cwd: working_folder(host),
        ..Caller::default()
    }
}

/// Returns whether a caller with this origin is an agent's tool, and not a person or a script.
pub fn is_agent(origin: &str) -> bool {
    origin == UNKNOWN_HOST || HOSTS.iter().any(|host| host.origin == origin)
}

/// Returns `<host>:<tool>:<digest of the arguments>`, an id that the shim and the server can both
/// work out. It is `None` for a host that needs none, and for a tool that is not ours.
pub fn call_mark(host: &Host, tool: &str, arguments: &Value) -> Option<String> {
    let tool = host.mcp.marks_calls.then(|| catalogue::find(tool))??;
    let mut fields = arguments.as_object().cloned().unwrap_or_default();
    // Gemini CLI adds this to every schema.
    fields.shift_remove("wait_for_previous");
    let mut arguments = Value::Object(fields);
    arguments.sort_all_objects();
    Some(format!("{}:{}:{}", host.name, tool.name, &ids::digest(arguments.to_string())[..8]))
}

/// Makes a call to one of our tools findable from the server's side.
pub(super) fn marked(host: &Host, call: ToolCall) -> ToolCall {
    ToolCall { call_id: call_mark(host, &call.tool, &call.input).or(call.call_id), ..call }
}
