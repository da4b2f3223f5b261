//! Lists what happened in a session, step by step.

use ctxmgr_core::api::{ListSteps, Step, StepKind, StepList};
use ctxmgr_core::event::{Body, Event};
use ctxmgr_core::hosts::payload::readable;
use ctxmgr_core::hosts::prompt;
use ctxmgr_core::{text, time};

use super::{Scope, sessions};
use crate::error::Result;
use crate::store::Db;
use crate::store::steps::{self, StepRow};

const INPUT_CHARS: usize = 200;

/// Returns one page of a session's prompts, replies, commands, edits and errors. Fails if there is
/// no such session.
pub async fn list(_: &Scope<'_>, db: &mut Db, op: ListSteps) -> Result<StepList> {
    let session = sessions::find(db, &op.session_id).await?;
    let page = (op.offset, op.limit.unwrap_or(100));
    let (rows, total) = steps::page(db, &session, op.only, page).await?;
    Ok(StepList { total, steps: rows.into_iter().map(step).collect() })
}

fn step(StepRow { at, name, event, memory_id, text, detail }: StepRow) -> Step {
    let entry = name.parse().ok();
    let (kind, text, detail) = match event {
        Some(event) => of_event(event.0),
        None if entry.is_some() => (StepKind::Entry, text, detail),
        None => (StepKind::Reply, text, detail),
    };
    Step { at, kind, entry, text, detail, memory_id }
}

/// Returns the kind, text and detail of an event that has no timeline entry.
fn of_event(event: Event) -> (StepKind, String, String) {
    let (kind, text) = match event.body {
        Body::Prompt { text } => match prompt::read(&event.origin, &text).words {
            words if words.is_empty() => (StepKind::Notification, text),
            words => (StepKind::Prompt, words),
        },
        Body::ToolEnd(call) => {
            let input = text::one_line(&readable(&call.input), INPUT_CHARS);
            return (StepKind::Error, format!("{} failed: {input}", call.tool), call.output);
        }
        Body::Error { message } => (StepKind::Error, message),
        Body::Rewind { since } => {
            (StepKind::Rewind, format!("All since {} was taken back.", time::moment(since)))
        }
        _ => (StepKind::Compaction, "The conversation was compacted.".to_owned()),
    };
    (kind, text, String::new())
}
