//! Follows a session from one repository to another, so that each event belongs to the one in which
//! it happened.

use std::path::{Path, PathBuf};

use ctxmgr_core::event::Event;
use ctxmgr_core::repository::{Repository, real_path};

use crate::analysis::site;
use crate::error::Result;
use crate::features::identity::{self, Place};
use crate::store::sessions::SessionRow;
use crate::store::visits::{self, Visit};
use crate::store::{Db, Tx, agents};
use crate::system::surroundings;

/// A place besides its session's in which an event has happened.
pub struct Destination {
    pub place: Place,
    /// The event's own folder is in no repository, so only its tool call led here.
    is_from_above: bool,
}

/// Returns where an event has happened, if that is in another repository than its session is.
///
/// A tool call counts for the repository that it changes or runs in, if that is a project already.
/// So the scratch repositories that agents make do not become projects. From a folder above
/// several, any call counts for the one that it names.
pub async fn destination(
    db: &mut Db,
    session: &SessionRow,
    event: &Event,
) -> Result<Option<Destination>> {
    let (cwd, target) = (Path::new(&event.cwd), site::target(event));
    if !cwd.is_absolute() || (target.is_none() && event.cwd == session.cwd) {
        return Ok(None);
    }
    let around = surroundings::repository(cwd);
    let current = if event.cwd == session.cwd {
        around.clone()
    } else {
        surroundings::repository(Path::new(&session.cwd))
    };
    let is_current = |other: &Repository| is_same(current.as_ref(), other);
    if let Some(site::Target { path, is_read }) = target {
        let path = real_path(&path);
        let is_from_above = around.is_none() && path.starts_with(real_path(cwd));
        let is_outside = around.as_ref().is_none_or(|own| !path.starts_with(&own.worktree));
        if (is_from_above || (is_outside && !is_read))
            && let Some(repository) = surroundings::repository(&path)
        {
            if is_current(&repository) {
                return Ok(None);
            }
            let place = identity::locate(
                db,
                path.ancestors()
                    .find(|it| it.is_dir() || *it == repository.worktree)
                    .unwrap_or(&path),
            )
            .await?;
            if is_from_above || place.project_id.is_some() {
                return Ok(Some(Destination { place, is_from_above }));
            }
        }
    }
    let is_elsewhere = match &around {
        Some(repository) => !is_current(repository),
        // A plain folder has events only if it is a project, which the session has then been in.
        None => {
            session.moved
                && event.cwd != session.cwd
                && visits::of(db, session.seq).await?.iter().any(|it| it.cwd == event.cwd)
        }
    };
    if !is_elsewhere {
        return Ok(None);
    }
    Ok(Some(Destination { place: identity::locate(db, cwd).await?, is_from_above: false }))
}

fn is_same(one: Option<&Repository>, other: &Repository) -> bool {
    one.is_some_and(|one| one.common_dir == other.common_dir)
}

/// Moves a session to the project of a destination, and records the one that it leaves.
pub async fn follow(tx: &mut Tx, session: &mut SessionRow, to: Destination) -> Result<()> {
    let Destination { place, is_from_above } = to;
    let (folder, repository) = (place.folder.clone(), place.repository.clone());
    // It goes back to the project that it had there, which a person may have chosen.
    let was_here = |visit: &Visit| match &repository {
        Some(repository) => {
            is_same(surroundings::repository(Path::new(&visit.cwd)).as_ref(), repository)
        }
        None => real_path(Path::new(&visit.cwd)) == folder,
    };
    let earlier = visits::of(tx, session.seq).await?.into_iter().find(was_here);
    let project = match earlier {
        Some(visit) => Some(visit.project_id),
        None => place.settle(tx).await?,
    };
    let Some(project) = project else { return Ok(()) };
    visits::leave(tx, session).await?;
    session.cwd = folder.to_string_lossy().into_owned();
    session.branch = repository.as_ref().and_then(Repository::branch);
    identity::bind(tx, session, &project).await?;
    if is_from_above {
        visits::bring_open_prompt(tx, session.seq, &project).await?;
    }
    let worktree: PathBuf = repository.map_or(folder, |repository| repository.worktree);
    agents::set_worktree(tx, session.seq, &worktree.to_string_lossy()).await
}
