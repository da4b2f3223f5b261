//! Rules: how one is proposed from a prompt, applied, and replayed on history.

mod candidates;
pub mod replay;

use ctxmgr_calls::rules::Rule;
use ctxmgr_core::event::{Body, Event, ToolCall};
use ctxmgr_core::hosts::activity::{self, Action};
use ctxmgr_core::text;

use crate::error::Result;
use crate::store::memories::MemoryRow;
pub use candidates::{approved, becomes, propose, put_up, withdraw_saved};

const CALL_CHARS: usize = 200;

/// Returns a memory as the rule that hooks apply, if it has a check. Fails if that is not valid.
pub fn applied(row: &MemoryRow) -> Option<Result<Rule>> {
    let memory = &row.memory;
    let project = row.project_id.clone().filter(|_| !memory.is_global);
    // A memory without a project waits for one, and must not hold everywhere.
    let check = memory.check().filter(|_| project.is_some() || memory.is_global)?;
    let rule = Rule::new(memory.id.clone(), memory.words(), check);
    Some(rule.map(|rule| rule.held(project, memory.blocking.is_some())).map_err(Into::into))
}

/// Returns what an event that broke a rule has done, on one line.
pub fn describe(event: &Event) -> String {
    match &event.body {
        Body::ToolStart(call) | Body::ToolEnd(call) => describe_call(call, &event.cwd),
        _ => "(the end of a turn)".to_owned(),
    }
}

fn describe_call(call: &ToolCall, cwd: &str) -> String {
    let short = |path: &String| {
        let below = path.strip_prefix(cwd).and_then(|rest| rest.strip_prefix(['/', '\\']));
        below.unwrap_or(path).to_owned()
    };
    let described = match activity::action(call) {
        Some(Action::Shell(command)) => command,
        Some(Action::Write(path)) => short(&path),
        Some(Action::Edit(paths)) => paths.iter().map(short).collect::<Vec<_>>().join(", "),
        _ => call.tool.clone(),
    };
    text::one_line(&described, CALL_CHARS)
}
