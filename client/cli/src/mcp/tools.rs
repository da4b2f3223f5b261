//! Lists and runs the tools of the catalogue.

use ctxmgr_core::api::{Call, Caller};
use ctxmgr_core::catalogue::{Effect, Listed, Plan, Request, TOOLS, Tool};
use ctxmgr_core::hosts::Host;
use ctxmgr_core::{Home, Result, off_record};
use rmcp::model::ToolAnnotations;
use serde_json::{Value, json};

use crate::link::{self, Timeouts, Written};

/// The choice between the full and the lean tool list.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Listing {
    All,
    Lean,
}

/// Describes the tools that this host is shown.
pub fn list(listing: Listing, host: Option<&Host>) -> Vec<rmcp::model::Tool> {
    let has_card_tools = host.is_some_and(|host| host.mcp.lists_card_tools);
    let is_listed = |tool: &&Tool| match tool.listed {
        Listed::Both => true,
        Listed::Lean => listing == Listing::Lean,
        Listed::Full => listing == Listing::All,
        Listed::VsCode => listing == Listing::All && has_card_tools,
    };
    let described = TOOLS.iter().filter(is_listed).map(|tool| {
        let takes_dots = host.is_none_or(|host| host.mcp.takes_dots);
        let name = if takes_dots { tool.name.to_owned() } else { tool.name.replace('.', "_") };
        let mut hints = annotations(tool.effect);
        // The list with the card tools has no room for this hint within 12,000 bytes.
        hints.open_world_hint.take_if(|_| has_card_tools);
        rmcp::model::Tool::new(name, tool.description, (tool.schema)()).with_annotations(hints)
    });
    described.collect()
}

fn annotations(effect: Effect) -> ToolAnnotations {
    match effect {
        Effect::Reads => ToolAnnotations::new().read_only(true),
        // Codex asks before any tool that may reach beyond this machine, which is the default.
        Effect::Writes | Effect::Sends => {
            ToolAnnotations::new().destructive(false).open_world(false)
        }
        Effect::Infers => ToolAnnotations::new().destructive(false),
        Effect::Overwrites | Effect::Erases => ToolAnnotations::new().destructive(true),
    }
}

/// Runs a tool. It blocks until the daemon has answered, or the call is queued or given up.
pub fn run(tool: &Tool, args: Value, caller: Caller, home: &Home) -> Result<Value> {
    let Request { operation, args, effect, present } = match tool.plan(args)? {
        Plan::Ask(request) => request,
        Plan::Answer(answer) => return Ok(answer),
    };
    if matches!(effect, Effect::Sends | Effect::Infers) {
        off_record::allow_saving()?;
    }
    let call = Call::new(operation, caller, args);
    let mut output = match effect {
        Effect::Reads | Effect::Sends => link::call(home, &call, Timeouts::BRIEF)?,
        Effect::Infers => link::call(home, &call, Timeouts::TOOL_CALL)?,
        Effect::Erases => link::call(home, &call, Timeouts::ERASURE)?,
        Effect::Writes | Effect::Overwrites => match link::write(home, call)? {
            Written::Stored(output) => output,
            Written::Queued(queued) => return Ok(json!(queued)),
        },
    };
    present(&mut output);
    Ok(output)
}
