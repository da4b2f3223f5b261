//! Team memory: shared memories mirror the files of one checkout, the one last asked from.
//! Whoever reads compares first, so nothing depends on the watcher's speed.

mod card;
mod folder;
mod history;
mod lock;
mod sync;
pub mod watch;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use ctxmgr_core::api::{TEAM_FOLDER, TeamChanges, TeamMode};
use ctxmgr_core::ids;
use ctxmgr_core::repository::{Repository, real_path};
use tokio::sync::Notify;

use super::identity;
use crate::error::Result;
use crate::services::Services;
use crate::store::memories::{self, MemoryRow};
use crate::store::projects::{self, ProjectRow};
use crate::store::team::{self as links, TeamRow};
use crate::store::{Db, Durability, Visibility};
use crate::system;
pub use card::{Card, hide, take, unlink};
pub use folder::CardFolder;
pub use lock::CheckoutGuard;
use lock::CheckoutLocks;
pub use sync::{Approval, run as compare};

/// The origin of a memory whose present text came from a file.
pub const ORIGIN: &str = "team";

/// The state of team memory: the last comparison of each project, and its lock.
pub struct Team {
    pub services: Arc<Services>,
    /// The last comparisons, by project id.
    last_syncs: Mutex<HashMap<String, LastSync>>,
    locks: CheckoutLocks,
    wake: Notify,
}

/// What the last comparison found, and in which state of which checkout.
#[derive(Clone)]
struct LastSync {
    row: TeamRow,
    stamp: Option<u64>,
    changes: TeamChanges,
}

impl Team {
    /// Starts with no comparison made.
    pub fn new(services: Arc<Services>) -> Self {
        Self {
            services,
            last_syncs: Mutex::default(),
            locks: CheckoutLocks::default(),
            wake: Notify::new(),
        }
    }

    fn last_syncs(&self) -> MutexGuard<'_, HashMap<String, LastSync>> {
        system::lock(&self.last_syncs)
    }

    /// Has the watcher write what was edited, and watch what is followed now.
    pub fn wake(&self) {
        self.wake.notify_one();
    }

    /// Makes the next reader compare again.
    pub fn outdate(&self, project: &str) {
        self.last_syncs().remove(project);
        self.wake();
    }
}

/// Returns the top of the project in the worktree or clone that `folder` is in, if it is in one.
async fn own_root(db: &mut Db, project: &ProjectRow, folder: &Path) -> Result<Option<PathBuf>> {
    let place = identity::locate(db, folder).await?;
    if place.project_id.as_ref() != Some(&project.id) || !folder.is_dir() {
        return Ok(None);
    }
    let in_worktree = |root: &Path| match &place.repository {
        Some(repository) => match root.strip_prefix(repository.main_worktree()) {
            Ok(below) => repository.worktree.join(below).components().collect(),
            Err(_) => root.to_owned(),
        },
        None => root.to_owned(),
    };
    let roots = project.root_paths.iter().map(|root| in_worktree(&real_path(Path::new(root))));
    let around = roots.filter(|root| place.folder.starts_with(root));
    let worktree = place.repository.as_ref().map(|repository| repository.worktree.clone());
    Ok(around.chain(worktree).max_by_key(|root| root.components().count()))
}

/// Returns the project's mode with the caller's checkout, or else the last one, or else any. It is
/// `None` if the project has no folder here.
pub async fn locate(
    db: &mut Db,
    project: &ProjectRow,
    folder: Option<&Path>,
) -> Result<Option<TeamRow>> {
    let known = links::project(db, &project.id).await?;
    let others = known.iter().map(|row| &row.root).chain(&project.root_paths);
    let candidates: Vec<&Path> = folder.into_iter().chain(others.map(Path::new)).collect();
    for candidate in candidates {
        if let Some(root) = own_root(db, project, candidate).await? {
            let mode = known.as_ref().map_or(TeamMode::Announcing, |row| row.mode);
            let root = root.to_string_lossy().into_owned();
            return Ok(Some(TeamRow { project_id: project.id.clone(), mode, root }));
        }
    }
    Ok(None)
}

/// Like [`locate`], but returns `None` for a project that does not use team memory.
async fn in_use(db: &mut Db, project: &str, folder: Option<&Path>) -> Result<Option<TeamRow>> {
    if links::project(db, project).await?.is_none_or(|row| row.mode == TeamMode::Off) {
        return Ok(None);
    }
    let Some(project) = projects::by_id(db, Some(project)).await? else { return Ok(None) };
    locate(db, &project, folder).await
}

/// Waits for the lock on behalf of the caller's checkout. In a project that shares nothing this is
/// one query, and there is no guard.
pub async fn lock_checkout(
    team: &Team,
    project: &str,
    folder: Option<&Path>,
) -> Result<Option<CheckoutGuard>> {
    let found = in_use(&mut *team.services.store.read().await?, project, folder).await?;
    let Some(checkout) = found else { return Ok(None) };
    Ok(Some(team.locks.take(&checkout).await))
}

/// Has the shared memories mirror the caller's checkout for as long as the guard is kept.
pub async fn enter(
    team: &Team,
    project: &str,
    folder: Option<&Path>,
) -> Result<Option<CheckoutGuard>> {
    let guard = lock_checkout(team, project, folder).await?;
    if guard.is_some() {
        refresh(team, project, folder).await?;
    }
    Ok(guard)
}

/// Brings a project's shared memories in line with a checkout, by default the one they mirror.
/// While nothing has changed this costs a listing of the folder.
async fn refresh(team: &Team, project: &str, folder: Option<&Path>) -> Result<()> {
    let mut db = team.services.store.read().await?;
    let Some(row) = in_use(&mut db, project, folder).await? else { return Ok(()) };
    team.services.settings().allow_capture()?;
    let stamp = CardFolder::of(&row.root).stamp();
    let last = team.last_syncs().get(project).map(|last| (last.row.clone(), last.stamp));
    if stamp.is_some() && last == Some((row, stamp)) && !links::has_edits(&mut db, project).await? {
        return Ok(());
    }
    drop(db);
    let mut tx = team.services.store.begin(Durability::Logged).await?;
    // It may have been turned off, or have moved on, while this waited for the writer.
    let Some(row) = in_use(&mut tx, project, folder).await? else { return Ok(()) };
    let has_moved = links::project(&mut tx, project).await?.as_ref() != Some(&row);
    let stamp = CardFolder::of(&row.root).stamp();
    let changes = compare(&team.services, &mut tx, &row, Approval::AsBefore).await?;
    // A merge can release a held card without changing its file.
    let stamp = stamp.filter(|_| row.mode != TeamMode::Following || changes.unread == 0);
    links::save_project(&mut tx, &row).await?;
    // This runs only after the commit, since readers skip the comparison for it.
    let remember =
        || drop(team.last_syncs().insert(project.to_owned(), LastSync { row, stamp, changes }));
    team.services.store.commit_then(tx, remember).await?;
    if has_moved {
        team.wake();
    }
    Ok(())
}

/// Writes the edits of shared memories to their files.
pub async fn flush(team: &Team) -> Result<()> {
    let rows = links::projects(&mut *team.services.store.read().await?).await?;
    for row in rows {
        let has_edits =
            links::has_edits(&mut *team.services.store.read().await?, &row.project_id).await?;
        if has_edits {
            refresh(team, &row.project_id, None).await?;
        }
    }
    Ok(())
}

/// Returns what the last comparison found wrong with a memory's file.
pub async fn problem_of(team: &Team, id: &str) -> Result<Option<String>> {
    if team.last_syncs().values().all(|last| last.changes.problems.is_empty()) {
        return Ok(None);
    }
    let mut db = team.services.store.read().await?;
    let Some(row) = memories::by_id(&mut db, &Visibility::Everything, id).await? else {
        return Ok(None);
    };
    let Some(link) = links::link(&mut db, row.seq).await? else { return Ok(None) };
    let (last_syncs, path) = (team.last_syncs(), format!("{TEAM_FOLDER}/{}", link.path));
    let mut problems =
        last_syncs.get(&link.project_id).into_iter().flat_map(|last| &last.changes.problems);
    Ok(problems.find(|each| each.path == path).map(|found| format!("{path}: {}", found.reason)))
}

/// Returns one line on unread or faulty cards for a session, with their number. It has numbers
/// only, since even a file's name is its author's.
pub async fn notice(
    team: &Team,
    db: &mut Db,
    project: &ProjectRow,
    folder: &Path,
    is_start: bool,
) -> Result<Option<(u64, String)>> {
    let (unread, problems) = match links::project(db, &project.id).await? {
        Some(row) if row.mode == TeamMode::Off => (0, 0),
        Some(_) => (team.last_syncs().get(&project.id))
            .map_or((0, 0), |last| (last.changes.unread, last.changes.problems.len() as u64)),
        None if !is_start || !folder.ancestors().any(|top| top.join(TEAM_FOLDER).is_dir()) => {
            (0, 0)
        }
        None => {
            let root = own_root(db, project, folder).await?;
            let listing = root.and_then(|root| CardFolder::of(root).list().ok());
            (listing.map_or(0, |listing| listing.files.len() as u64), 0)
        }
    };
    let cards =
        |count| if count == 1 { "1 team card".into() } else { format!("{count} team cards") };
    let text = match (unread, problems) {
        (0, 0) => return Ok(None),
        (_, 0) => format!(
            "This repository has {} in {TEAM_FOLDER}, not loaded. A user who trusts it can run \
             `ctxmgr team sync`.",
            cards(unread)
        ),
        _ => {
            format!("Tell the user: `ctxmgr team status` shows a problem with {}.", cards(problems))
        }
    };
    Ok(Some((unread + problems, text)))
}

/// Leaves out the shared memories that mirror another worktree, unless the caller's has the same
/// file. This is for tool calls, at which nothing is compared.
pub async fn keep_own(
    db: &mut Db,
    project: &str,
    cwd: &Path,
    rows: &mut Vec<MemoryRow>,
) -> Result<()> {
    let mirrored = links::project(db, project).await?.filter(|row| row.mode == TeamMode::Following);
    let Some(mirrored) = mirrored else { return Ok(()) };
    let root = Path::new(&mirrored.root);
    let (Some(here), Some(there)) = (Repository::around(cwd), Repository::around(root)) else {
        return Ok(());
    };
    let below = root.strip_prefix(&there.worktree).unwrap_or(Path::new(""));
    let folder = CardFolder::of(here.worktree.join(below));
    for row in std::mem::take(rows) {
        if let Some(link) =
            links::link(db, row.seq).await?.filter(|link| !link.unshared && !link.absent)
        {
            let is_own = here.worktree == there.worktree
                || folder.read(&link.path).is_ok_and(|bytes| ids::digest(bytes) == link.seen);
            // A tool call takes no lock, so the row may be from a checkout that was just left.
            let now = memories::by_seq(db, row.seq).await?;
            if !is_own || now.is_none_or(|now| now.memory.revision != row.memory.revision) {
                continue;
            }
        }
        rows.push(row);
    }
    Ok(())
}

/// Returns the existing files of shared memories, which forgetting does not touch.
pub async fn files(db: &mut Db) -> Result<Vec<PathBuf>> {
    let all = links::files(db).await?.into_iter();
    let paths = all.map(|(root, path)| CardFolder::of(root).top().join(path));
    Ok(paths.filter(|path| path.is_file()).collect())
}
