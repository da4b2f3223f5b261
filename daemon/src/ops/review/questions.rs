//! Shows and answers the questions about two texts: memories that disagree, and concurrent edits.

use ctxmgr_core::api::*;
use ctxmgr_core::{Error, ErrorKind, details, ids};

use crate::error::Result;
use crate::features::{conflicts, disagreements};
use crate::ops::{Scope, memory, projects};
use crate::store::memories::MemoryRow;
use crate::store::{Db, Tx};

/// Returns the two texts that a candidate asks about, if it is a question.
pub async fn of(db: &mut Db, candidate: &Memory) -> Result<Option<Question>> {
    let is_conflict = candidate.has(details::CONFLICT);
    let texts = match is_conflict {
        true => conflicts::alternatives(db, candidate).await?,
        false => disagreements::pair(db, candidate)
            .await?
            .map(|[older, newer]| [newer.memory, older.memory].map(conflicts::alternative)),
    };
    Ok(texts.map(|[newer, older]| Question { is_conflict, newer, older }))
}

fn outdated() -> Error {
    let message = "one of the two texts has changed since this was asked";
    Error::new(ErrorKind::Conflict, message, "Reject the question, and edit the text yourself.")
}

/// Carries out a verdict on a question that has left review, and says what has come of it.
pub async fn answer(
    scope: &Scope<'_>,
    tx: &mut Tx,
    verdict: Verdict,
    question: &MemoryRow,
) -> Result<Option<String>> {
    tx.changes.projects.extend(question.project_id.clone());
    if matches!(verdict, Verdict::Merge | Verdict::Edit) {
        let message = "this asks which of two texts holds, and has no text of its own";
        return Err(Error::invalid(message, "Keep one of them, or edit one.").into());
    }
    if let Some(conflict) = question.memory.get(details::CONFLICT) {
        if verdict != Verdict::KeepOlder {
            conflicts::settle(tx, &question.memory).await?;
            return Ok(Some("The text in force stays, and the other is in the history.".into()));
        }
        take_rival(scope, tx, question, &conflict).await?;
        return Ok(Some("The other text is now in force.".to_owned()));
    }
    let (kept, dropped) = match (verdict, disagreements::pair(tx, &question.memory).await?) {
        (Verdict::Approve, Some([older, newer])) => (newer, older),
        (Verdict::KeepOlder, Some([older, newer])) => (older, newer),
        (Verdict::KeepOlder, None) => return Err(outdated().into()),
        (Verdict::Reject, Some(_)) => return Ok(Some("Both are told from now on.".to_owned())),
        _ => return Ok(None),
    };
    disagreements::settle(tx, &kept, &dropped).await?;
    Ok(Some(format!("{} is archived.", memory::quoted(&dropped.memory))))
}

async fn take_rival(
    scope: &Scope<'_>,
    tx: &mut Tx,
    question: &MemoryRow,
    conflict: &Conflict,
) -> Result<()> {
    let [(id, number), _] = question.memory.get(details::DISAGREEING).ok_or_else(outdated)?;
    if !conflicts::is_open(tx, &question.memory).await? {
        return Err(outdated().into());
    }
    let project = question.project_id.clone();
    if let Some(field) = conflict.field {
        return put_in_force(scope, tx, project, field, &conflict.rival).await;
    }
    let edit = EditMemory { id, project, restore: Some(number), ..EditMemory::default() };
    memory::apply(scope, tx, edit).await?;
    disagreements::drop_outdated(tx, question.project_id.as_deref()).await
}

/// Gives a project's field the former text that has this digest.
async fn put_in_force(
    scope: &Scope<'_>,
    tx: &mut Tx,
    project: Option<String>,
    field: ProfileField,
    digest: &str,
) -> Result<()> {
    let history = scope.existing_project(tx, project.as_deref()).await?.profile.history;
    let former = history.iter().rfind(|it| it.field == field && ids::digest(&it.text) == digest);
    let number = former.ok_or_else(outdated)?.number;
    projects::restore_text(scope, tx, RestoreProjectText { project, number }).await.map(drop)
}

/// Takes back the verdict on a conflict. A memory's text has been put back by the caller. Fails if a
/// project's text has been changed since.
pub async fn reopen(
    scope: &Scope<'_>,
    tx: &mut Tx,
    project: &str,
    question: &Memory,
) -> Result<()> {
    if let Some(Conflict { field: Some(field), current, rival }) = question.get(details::CONFLICT) {
        let now = field.text(&scope.existing_project(tx, Some(project)).await?.profile);
        match ids::digest(now) {
            now if now == current => {}
            now if now == rival => {
                put_in_force(scope, tx, Some(project.to_owned()), field, &current).await?
            }
            _ => {
                let message = format!("the project's \"{}\" has changed since", field.label());
                return Err(Error::new(ErrorKind::Conflict, message, "Edit it instead.").into());
            }
        }
    }
    conflicts::reopen(&scope.services.gate(), tx, project, question).await
}
