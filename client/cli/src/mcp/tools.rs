//! Listing and running the tools of the catalogue, whichever they are.

use ctxmgr_core::api::Call;
use ctxmgr_core::catalogue::{Effect, TOOLS, Tool};
use ctxmgr_core::{Home, Result};
use rmcp::model::ToolAnnotations;
use serde_json::{Value, json};

use crate::link::{self, Patience, Written};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Listing {
    All,
    Lean,
}

pub fn list(listing: Listing) -> Vec<rmcp::model::Tool> {
    let listed = TOOLS.iter().filter(|tool| tool.lean || listing == Listing::All);
    let described = listed.map(|tool| {
        rmcp::model::Tool::new(tool.name, tool.description, (tool.schema)())
            .with_annotations(annotations(tool.effect))
    });
    described.collect()
}

fn annotations(effect: Effect) -> ToolAnnotations {
    match effect {
        Effect::Reads => ToolAnnotations::new().read_only(true),
        Effect::Writes => ToolAnnotations::new().destructive(false),
        Effect::Overwrites => ToolAnnotations::new().destructive(true),
    }
}

/// Blocks until the daemon has answered, or the call is queued or given up.
pub fn run(tool: &Tool, call: Call, home: &Home) -> Result<Value> {
    (tool.check)(&call.args)?;
    let mut output = match tool.effect {
        Effect::Reads => link::call(home, &call, Patience::BRIEF)?,
        Effect::Writes | Effect::Overwrites => match link::write(home, call)? {
            Written::Stored(output) => output,
            Written::Queued(queued) => return Ok(json!(queued)),
        },
    };
    (tool.present)(&mut output);
    Ok(output)
}
