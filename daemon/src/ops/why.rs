//! Explains what a session was given, and keeps a memory from being given again.

use ctxmgr_core::Error;
use ctxmgr_core::api::*;

use super::{Scope, memory, sessions};
use crate::error::Result;
use crate::features::conclusions;
use crate::features::tasks::work;
use crate::store::{Db, Tx, injections, memories};

/// Returns the injections of the named session, or of the project's latest. Fails if there is no
/// such session.
pub async fn explain(scope: &Scope<'_>, db: &mut Db, op: Explain) -> Result<Explanation> {
    let id = match op.session_id {
        Some(id) => id,
        None => {
            let project = scope.project(db, op.project.as_deref()).await?;
            let latest = match &project {
                Some(project) => injections::latest_session(db, &project.id).await?,
                None => None,
            };
            latest.ok_or_else(|| {
                let place = project.as_ref().map_or("this folder", |project| &project.name);
                let hint = "`ctxmgr context` shows what one would be told.";
                Error::not_found(format!("{place} has had no session yet"), hint)
            })?
        }
    };
    let session = sessions::find(db, &id).await?;
    let injections = injections::of_session(db, session.seq).await?;
    let tokens = injections.iter().map(|injected| u64::from(injected.tokens)).sum();
    Ok(Explanation { session_id: session.id, origin: session.origin, tokens, injections })
}

/// Marks a memory as muted or wrong, or takes the marks off. A mark is no revision, and leaves the
/// memory's date alone. Fails for an automatic snapshot.
pub async fn mark(scope: &Scope<'_>, tx: &mut Tx, op: MarkMemory) -> Result<Found> {
    let mut row = memory::by_id(scope, tx, op.project.as_deref(), op.id.trim()).await?;
    let mut memory = row.memory.clone();
    if memory.session_id.as_ref().is_some_and(|session| work::automatic_id(session) == memory.id) {
        let message =
            "an automatic snapshot is rebuilt from its session's events, so it takes no mark";
        return Err(Error::invalid(message, "`ctxmgr forget --session` erases them.").into());
    }
    match op.mark {
        Mark::Mute => memory.muted = true,
        Mark::Wrong => {
            let note = op.note.or(memory.wrong.map(|earlier| earlier.note)).unwrap_or_default();
            memory.wrong = Some(Wrong { at: scope.at, note });
        }
        Mark::Restore => (memory.muted, memory.wrong) = (false, None),
    }
    memories::amend(tx, &row, |stored| stored.clone_from(&memory)).await?;
    conclusions::reconsider(tx, &memory).await?;
    row.memory = memory;
    Ok(row.into())
}
