//! Remembers the commit messages that give a reason, so that a fresh clone starts with a memory.

pub mod log;

use std::path::Path;
use std::time::Duration;

use ctxmgr_core::api::{Kind, Memory};
use ctxmgr_core::limits::TITLE_CHARS;
use ctxmgr_core::repository::Repository;
use ctxmgr_core::settings::READ_COMMITS;
use ctxmgr_core::{ids, text};

use crate::analysis::commit_message::{self, Reverted};
use crate::error::Result;
use crate::policy::{Dating, Gate, Provenance};
use crate::services::Services;
use crate::store::memories::{self, MemoryRow};
use crate::store::projects::{self, ProjectRow};
use crate::store::{Db, Tx, commits};
use crate::system::git;
use log::Commit;

/// The origin of a commit's memory.
pub const ORIGIN: &str = "git";
/// One reading goes back no further than this many commits, or than this many that give a reason.
const MAX_READ: usize = 10_000;
const MAX_KEPT: usize = 2_000;
const PAGE: usize = 200;
/// The heads of this many readings are remembered, which is more than the branches that are in use.
const MAX_TIPS: usize = 30;
const BODY_BYTES: usize = 4_000;
const MAX_FILES: usize = 50;
/// A revert may be reverted in turn. No longer chain than this is followed.
const MAX_REVERTS: usize = 8;

/// Returns the id of a commit's memory in a project.
pub fn memory_id(project: &str, commit: &str) -> String {
    ids::digest(format!("commit {project} {commit}"))[..12].to_owned()
}

/// Reads the commits that a checkout has gained, newest first. Returns false if git gave no answer.
pub async fn read(services: &Services, project: &str, checkout: &Path) -> Result<bool> {
    let Some(project) = projects::by_id(&mut *services.store.read().await?, Some(project)).await?
    else {
        return Ok(true);
    };
    if !is_allowed(services, &project, checkout) {
        return Ok(true);
    }
    let mut reading = commits::reading(&mut *services.store.read().await?, &project.id).await?;
    let verify = ["rev-parse", "--verify", "--quiet", "HEAD^{commit}"];
    let Ok(head) = git::run(checkout, &verify, git::QUICK_TIMEOUT).await else { return Ok(false) };
    if head.is_empty() || reading.tips.contains(&head) {
        return Ok(true);
    }
    let Ok(ids) = log::new_ids(checkout, &head, &reading.tips, MAX_READ + 1).await else {
        return Ok(false);
    };
    let (mut read, mut kept) = (0, 0);
    for page in ids[..ids.len().min(MAX_READ)].chunks(PAGE) {
        let Ok(all) = log::by_ids(checkout, page, false).await else { return Ok(false) };
        let reasoned = all.iter().filter(|commit| gives_reason(commit)).take(MAX_KEPT - kept);
        let reasoned: Vec<String> = reasoned.map(|commit| commit.id.clone()).collect();
        let Ok(reasoned) = log::by_ids(checkout, &reasoned, true).await else { return Ok(false) };
        (read, kept) = (read + page.len(), kept + reasoned.len());
        if !store(services, &project, checkout, &all, reasoned).await? {
            return Ok(true);
        }
        let so_far = commits::Reading {
            read: reading.read + read as i64,
            tips: reading.tips.clone(),
            ..reading
        };
        save(services, &project.id, &so_far).await?;
        if kept == MAX_KEPT {
            break;
        }
    }
    reading.read += read as i64;
    reading.is_bounded |= read < ids.len();
    reading.tips.push(head);
    reading.tips.drain(..reading.tips.len().saturating_sub(MAX_TIPS));
    save(services, &project.id, &reading).await.map(|()| true)
}

fn is_allowed(services: &Services, project: &ProjectRow, checkout: &Path) -> bool {
    let (folder, project_name) = (Some(checkout), Some(project.name.as_str()));
    let from =
        Provenance { folder, project: Some(&project.id), project_name, ..Provenance::default() };
    let settings = services.settings();
    settings.is_on(&READ_COMMITS)
        && settings.allow_capture().is_ok()
        && services.gate().check_capture(&from).is_ok()
}

fn gives_reason(commit: &Commit) -> bool {
    !commit.author.ends_with("[bot]")
        && commit_message::gives_reason(&commit.subject, &commit_message::prose(&commit.body))
}

async fn save(services: &Services, project: &str, reading: &commits::Reading) -> Result<()> {
    let mut tx = services.store.begin_in_background().await?;
    if projects::by_id(&mut tx, Some(project)).await?.is_some() {
        commits::save_reading(&mut tx, project, reading).await?;
    }
    services.store.commit_unpublished(&mut tx).await
}

/// Stores the reverts among `all`, and the memories of `reasoned`. Returns false if the project has
/// been forgotten or excluded meanwhile.
async fn store(
    services: &Services,
    project: &ProjectRow,
    checkout: &Path,
    all: &[Commit],
    reasoned: Vec<Commit>,
) -> Result<bool> {
    /// A hook waits for no more commits than this to be stored.
    const STEP: usize = 10;
    let gate = services.gate();
    let made: Vec<Memory> = reasoned
        .into_iter()
        .filter_map(|commit| memory(services, &gate, &project.id, checkout, commit))
        .collect();
    let mut made = made.into_iter().peekable();
    let mut reverts = Some(all);
    while reverts.is_some() || made.peek().is_some() {
        let mut tx = services.store.begin_in_background().await?;
        if projects::by_id(&mut tx, Some(&project.id)).await?.is_none()
            || !is_allowed(services, project, checkout)
        {
            return Ok(false);
        }
        note_reverts(&mut tx, &project.id, reverts.take().unwrap_or_default()).await?;
        for memory in made.by_ref().take(STEP) {
            if let Ok(memory) = gate.memory(Some(&project.id), memory, Dating::Foreign)
                && !memories::exists(&mut tx, &memory.id).await?
            {
                memories::insert(&mut tx, Some(&project.id), &memory).await?;
            }
        }
        services.store.commit(tx).await?;
    }
    Ok(true)
}

async fn note_reverts(tx: &mut Tx, project: &str, all: &[Commit]) -> Result<()> {
    for commit in all {
        for reverted in commit_message::reverted(&commit.subject, &commit.body) {
            let name = match reverted {
                Reverted::Id(id) => id.to_owned(),
                Reverted::Subject(subject) => ids::digest(text::one_line(subject, TITLE_CHARS)),
            };
            commits::note_revert(tx, project, &name, &commit.id).await?;
        }
    }
    Ok(())
}

/// Returns a commit's memory, unless it has changed an excluded file.
fn memory(
    services: &Services,
    gate: &Gate,
    project: &str,
    checkout: &Path,
    mut commit: Commit,
) -> Option<Memory> {
    if commit.files.iter().any(|file| gate.excludes_path(&checkout.join(file))) {
        return None;
    }
    commit.files.truncate(MAX_FILES);
    let redactor = &services.settings().redactor;
    // Redaction knows some secrets by their lines, so it comes before those are joined.
    let body = commit_message::prose(&redactor.clipped(&commit.body, BODY_BYTES));
    let title = text::one_line(&redactor.text(&commit.subject), TITLE_CHARS);
    Some(Memory {
        id: memory_id(project, &commit.id),
        kind: Kind::Commit,
        content: if body.is_empty() { title.clone() } else { body },
        title,
        files: commit.files,
        created: commit.at,
        updated: commit.at,
        origin: ORIGIN.to_owned(),
        commit: Some(commit.id),
        ..Memory::default()
    })
}

/// Returns whether a commit's memory holds in a folder: the commit is in that checkout's history,
/// no revert of it is, and none of its files is excluded. If git does not answer in time, it does not hold.
pub async fn holds(
    gate: &Gate<'_>,
    db: &mut Db,
    row: &MemoryRow,
    folder: Option<&Path>,
    timeout: Duration,
) -> Result<bool> {
    let (Some(project), Some(id)) = (&row.project_id, &row.memory.commit) else { return Ok(false) };
    let Some(Repository { worktree, .. }) = folder.and_then(Repository::around) else {
        return Ok(false);
    };
    if row.memory.files.iter().any(|file| gate.excludes_path(&worktree.join(file)))
        || log::is_in_history(&worktree, id, timeout).await.ok() != Some(true)
    {
        return Ok(false);
    }
    let (mut names, mut stands) = (vec![id.clone(), ids::digest(&row.memory.title)], true);
    for _ in 0..MAX_REVERTS {
        let mut here = Vec::new();
        for revert in commits::reverting(db, project, &names).await? {
            let is_here = log::is_in_history(&worktree, &revert, timeout).await.unwrap_or(stands);
            here.extend(is_here.then_some(revert));
        }
        if here.is_empty() {
            break;
        }
        (names, stands) = (here, !stands);
    }
    Ok(stands)
}
