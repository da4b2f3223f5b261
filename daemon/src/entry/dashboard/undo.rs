//! The offer to take back the latest action, which the pages of memories and of review show.

use ctxmgr_core::api::*;

use super::request::{Outcome, PageRequest};

/// Returns the latest action of this kind that can be taken back. On a memory's page it must be
/// about that memory.
pub async fn offer(request: &PageRequest, kind: ActionKind) -> Outcome<Option<Undoable>> {
    let memory = request.sent("id").filter(|_| kind == ActionKind::Change);
    let last = GetLastAction { project: request.project(), kind: Some(kind), memory };
    Ok(request.run(&last).await?.action)
}

/// Takes back the action that the form names.
pub async fn act(request: PageRequest) -> Outcome {
    let id = Some(request.text("undo").to_owned());
    let undone = request.run(&Undo { id, ..Undo::default() }).await?;
    Ok(request.done(&format!("Undone: {}.", undone.summary)))
}

/// Leads a browser without scripts, which is sent back to the form's address, to the overview.
pub async fn leave(request: PageRequest) -> Outcome {
    Ok(request.done_at(&request.to("/"), ""))
}
