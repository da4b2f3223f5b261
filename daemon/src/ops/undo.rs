//! Takes back a verdict or a change of memories.
//!
//! What an action has replaced is kept in the daemon's memory alone, so a deleted text is in no file.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use ctxmgr_core::api::*;
use ctxmgr_core::kinds::Role;
use ctxmgr_core::{Error, ErrorKind, details, ids, text, time};

use super::review::questions;
use super::team_files::{self, Linked};
use super::{Scope, memory};
use crate::analysis::lineage::{Lineage, Replica, wording_of};
use crate::error::Result;
use crate::features::{conclusions, disagreements};
use crate::policy::Dating;
use crate::policy::rules::Author;
use crate::search::index;
use crate::store::journal::{Former, Journal};
use crate::store::memories::{self, MemoryRow};
use crate::store::{Db, Tx, Visibility, replicas, team};
use crate::system::lock;

const KEPT_ACTIONS: usize = 100;
const KEPT_MILLIS: i64 = time::HOUR;

/// The latest actions, oldest first.
#[derive(Default)]
pub struct Actions(Mutex<Vec<Arc<Action>>>);

struct Action {
    named: Undoable,
    author: Author,
    /// The gate's generation. What was forgotten since must not come back.
    generation: usize,
    projects: BTreeSet<String>,
    /// Each memory that it has touched.
    steps: Vec<Step>,
    recording: Recording,
}

struct Step {
    id: String,
    former: Former,
    /// What the action left, which is `None` if it removed the memory.
    result: Option<Memory>,
}

/// An action that is under way. The store notes its changes of memories, and its operation notes
/// those of files.
pub struct Recording {
    kind: ActionKind,
    pub removed_files: Vec<Linked>,
    /// The ids of the memories that it has begun to share.
    pub shared: Vec<String>,
}

impl Recording {
    /// Begins to note what the transaction changes.
    pub fn begin(tx: &mut Tx, kind: ActionKind) -> Self {
        tx.journal = Some(Journal::new());
        Self { kind, removed_files: Vec::new(), shared: Vec::new() }
    }

    /// Keeps the action for an undo, if it has changed anything. Agents' tools have no undo.
    pub async fn end(self, scope: &Scope<'_>, tx: &mut Tx, summary: String) -> Result<()> {
        let journal = tx.journal.take().unwrap_or_default();
        if scope.is_agent() {
            return Ok(());
        }
        let (mut steps, mut projects) = (Vec::new(), BTreeSet::new());
        for (id, former) in journal {
            let result = stored(tx, &id).await?.map(|row| row.memory);
            if result != former.memory {
                projects.extend(former.project_id.clone());
                steps.push(Step { id, former, result });
            }
        }
        for id in &self.shared {
            projects.extend(stored(tx, id).await?.and_then(|row| row.project_id));
        }
        projects.extend(self.removed_files.iter().map(Linked::project));
        if steps.is_empty() && projects.is_empty() {
            return Ok(());
        }
        let named = Undoable { id: ids::short(), summary, at: time::now() };
        let (author, generation) = (scope.author, scope.services.gate().generation());
        let mut actions = lock(&scope.ops.actions.0);
        actions.push(Arc::new(Action {
            named,
            author,
            generation,
            projects,
            steps,
            recording: self,
        }));
        let surplus = actions.len().saturating_sub(KEPT_ACTIONS);
        actions.drain(..surplus);
        Ok(())
    }
}

/// Says what was done: to one thing by its title, and to several by their number.
pub fn summary(verb: &str, titles: Vec<String>, plural: &str) -> String {
    match &titles[..] {
        [only] => format!("{verb} “{}”", text::one_line(only, 60)),
        _ => format!("{verb} {} {plural}", titles.len()),
    }
}

async fn stored(db: &mut Db, id: &str) -> Result<Option<MemoryRow>> {
    memories::by_id(db, &Visibility::Everything, id).await
}

/// Returns the latest action that the caller could take back. A person's are not an agent's to undo.
async fn find(scope: &Scope<'_>, db: &mut Db, op: &Undo) -> Result<Option<Arc<Action>>> {
    let visibility = scope.visibility(db, op.project.as_deref()).await?;
    let (everything, project) = visibility.binds();
    let (generation, oldest) = (scope.services.gate().generation(), time::now() - KEPT_MILLIS);
    let mut actions = lock(&scope.ops.actions.0);
    actions.retain(|action| action.generation == generation && action.named.at >= oldest);
    let is_meant = |action: &&Arc<Action>| {
        action.author == scope.author
            && op.id.as_ref().is_none_or(|id| *id == action.named.id)
            && op.kind.is_none_or(|kind| kind == action.recording.kind)
            && (everything || project.is_some_and(|id| action.projects.contains(id)))
    };
    Ok(actions.iter().rev().find(is_meant).cloned())
}

/// Names the action that an undo would take back.
pub async fn last(scope: &Scope<'_>, db: &mut Db, op: GetLastAction) -> Result<LastAction> {
    let wanted = Undo { id: None, project: op.project, kind: op.kind };
    let is_about = |action: &Arc<Action>| {
        op.memory.as_ref().is_none_or(|id| action.steps.iter().any(|step| step.id == *id))
    };
    let action = find(scope, db, &wanted).await?.filter(is_about);
    Ok(LastAction { action: action.map(|action| action.named.clone()) })
}

/// Takes an action back, whole or not at all. Fails if there is none, or if one of its memories has
/// been changed since.
pub async fn undo(scope: &Scope<'_>, tx: &mut Tx, op: Undo) -> Result<Undoable> {
    let action = find(scope, tx, &op).await?.ok_or_else(|| {
        let hint = "An action can be taken back once, for an hour, and not after the daemon has \
                    stopped or something was forgotten.";
        Error::not_found("there is nothing to undo", hint)
    })?;
    let mut shared = Vec::new();
    for id in &action.recording.shared {
        shared.extend(stored(tx, id).await?);
    }
    for step in &action.steps {
        take_back(scope, tx, step, action.named.at).await?;
    }
    for Former { project_id, memory, .. } in action.steps.iter().map(|step| &step.former) {
        if let (Some(project), Some(question)) = (project_id, memory)
            && question.has(details::CONFLICT)
            && action.recording.kind == ActionKind::Verdict
        {
            questions::reopen(scope, tx, project, question).await?;
        }
    }
    for project in &action.projects {
        disagreements::drop_outdated(tx, Some(project)).await?;
        tx.changes.projects.insert(project.clone());
    }
    // The files go last, since a rollback does not reach them.
    team_files::unshare_all(scope, tx, &shared).await?;
    team_files::restore_all(scope, tx, &action.recording.removed_files).await?;
    lock(&scope.ops.actions.0).retain(|other| !Arc::ptr_eq(other, &action));
    Ok(action.named.clone())
}

fn check_unchanged(step: &Step, now: Option<&Memory>) -> Result<()> {
    // Taking back a later action leaves a higher revision, and a settled question may be gone.
    let unnumbered = |memory: &Memory| Memory { revision: 0, ..memory.clone() };
    let Some(known) = step.former.memory.as_ref().or(step.result.as_ref()) else { return Ok(()) };
    if known.has(details::DISAGREEING)
        || now.map(unnumbered) == step.result.as_ref().map(unnumbered)
    {
        return Ok(());
    }
    let message = format!("{} has been changed since", memory::quoted(known));
    let hint = "Undo the later change first, or change it back by hand.";
    Err(Error::new(ErrorKind::Conflict, message, hint).into())
}

async fn take_back(scope: &Scope<'_>, tx: &mut Tx, step: &Step, since: i64) -> Result<()> {
    let now = stored(tx, &step.id).await?;
    check_unchanged(step, now.as_ref().map(|row| &row.memory))?;
    let project = step.former.project_id.as_deref();
    match (now, &step.former.memory) {
        (None, None) => return Ok(()),
        (Some(made), None) => {
            if let Some(file) = team::file_of(tx, made.seq).await? {
                let message =
                    format!("{} has been shared since, as {file}", memory::quoted(&made.memory));
                return Err(Error::new(ErrorKind::Conflict, message, "Unshare it first.").into());
            }
            memories::remove(tx, &made).await?;
            return index::erase_outdated(tx).await.map(drop);
        }
        (None, Some(former)) => {
            check_title_is_free(tx, project, former, since).await?;
            bring_back(scope, tx, project, former, step.former.removed.as_ref()).await?
        }
        (Some(row), Some(former)) => {
            // A session that was given the other text is due this one, so the number goes up.
            let is_revised = wording_of(former) != wording_of(&row.memory);
            let revision = row.memory.revision + i64::from(is_revised);
            let former = Memory { revision, ..former.clone() };
            let former = scope.services.gate().memory(project, former, Dating::Now)?;
            if is_revised {
                memories::keep_revision(tx, &row).await?;
                tx.changes.saved.push(row.seq);
            }
            memories::replace(tx, &row, &former).await?;
        }
    }
    match &step.former.memory {
        Some(former) => conclusions::reconsider(tx, former).await,
        None => Ok(()),
    }
}

/// Refuses to bring back knowledge whose title has been saved anew since a time.
async fn check_title_is_free(
    db: &mut Db,
    project: Option<&str>,
    former: &Memory,
    since: i64,
) -> Result<()> {
    let twin = memories::namesake(db, project, former).await?;
    if former.kind.traits().role != Role::Knowledge
        || twin.is_none_or(|it| it.memory.updated < since)
    {
        return Ok(());
    }
    let message = format!("another {} has been saved since", memory::quoted(former));
    Err(Error::new(ErrorKind::Conflict, message, "Rename or delete that one first.").into())
}

/// Stores a removed memory again with its history. Its text counts as written after the removal, so
/// it also comes back on the machines that have heard of that.
async fn bring_back(
    scope: &Scope<'_>,
    tx: &mut Tx,
    project: Option<&str>,
    former: &Memory,
    removed: Option<&Replica>,
) -> Result<()> {
    let gate = scope.services.gate();
    let admit = |memory: &Memory| gate.memory(project, memory.clone(), Dating::Now);
    let seq = memories::insert(tx, project, &admit(former)?).await?;
    let Some(Replica { lineage: before, history, .. }) = removed else { return Ok(()) };
    for revision in history {
        memories::add_revision(tx, seq, &admit(revision)?).await?;
    }
    if replicas::is_travelling(tx, former).await?
        && let Some(row) = memories::by_seq(tx, seq).await?
    {
        // The removal has reset the counts of its marks.
        let restore = |lineage: &mut Lineage| {
            let texts = std::mem::take(&mut lineage.texts);
            *lineage = before.clone();
            lineage.texts = texts;
        };
        replicas::change(tx, &row, restore).await?;
    }
    Ok(())
}
