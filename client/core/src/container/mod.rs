//! Lets containers share the home of their machine, although each has paths of its own.
//!
//! Everything is stored under its *outside* path, which is the one on the machine. A program in a
//! container works those out from its mounts, and respells what it sends.
//!
//! Containers and the machine tell each other these things through `containers/` in the home.
//!
//! - `outside.json` has the machine's mounts, against which a container matches its own.
//! - `views/` has each container's `View`, so that an exclusion is tried on every spelling of a path.
//! - `*.repository` describes a repository for a daemon that cannot see it.
//! - `*.running` is locked while an agent in another PID namespace runs.
//!
//! A process is named by its pid, start time and PID namespace, and is looked up only from that
//! namespace. At its start the daemon deletes the views, repositories and free locks that are a
//! week old. Clients renew theirs before that.

mod outside;
mod respell;
mod spellings;
mod view;

use std::borrow::Cow;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use crate::api::Call;
use crate::holder::Holder;
use crate::platform::{self, mounts};
use crate::repository::{Repository, real_path};
use crate::{Home, Result, presence, settings};
pub use outside::Outside;
pub(crate) use spellings::Views;
pub use view::View;

/// A program writes its notes again when it finds them gone, so they need not last longer.
const NOTE_LIFE: Duration = Duration::from_secs(7 * 24 * 3600);

/// Tells whether this process runs in a container that has the home mounted.
pub fn is_inside(home: &Home) -> bool {
    // A whole file system, such as a disk for the home alone, is shared only if a machine says so.
    let is_part_of_a_disk = || {
        let key = platform::path_key(&real_path(home.root()));
        mounts::holding(&mounts::all(), &key).is_some_and(|mount| !mount.root.is_empty())
    };
    may_be_inside(home) && (outside::path(home).exists() || is_part_of_a_disk())
}

fn may_be_inside(home: &Home) -> bool {
    // A container may share the machine's PID namespace, and a machine may mount its own home.
    let is_contained = || {
        platform::namespace() != Some(platform::MACHINE_NAMESPACE)
            || ["/.dockerenv", "/run/.containerenv"].iter().any(|sign| Path::new(sign).exists())
    };
    mounts::is_mount_point(home.root()) && is_contained()
}

/// Leaves in the home what the daemon needs to understand a request from `folder`: this container's
/// view, and the folder's repository, which the daemon may not be able to see.
pub fn introduce(home: &Home, view: Option<&View>, folder: Option<&Path>) -> Result<()> {
    view.map(|view| view.register(home)).transpose()?;
    let Some(own) = folder.filter(|it| it.is_absolute()).and_then(Repository::around) else {
        return Ok(());
    };
    let described = own.described(view);
    match settings::load(home).exclusions.has_path(&described.worktree) {
        true => Ok(()),
        false => described.leave_description(home),
    }
}

/// Returns a call as the daemon is to get it. Fails if a container cannot introduce itself.
pub fn outgoing_call<'a>(home: &Home, call: &'a Call) -> Result<Cow<'a, Call>> {
    let (view, folder) = (View::own(home), call.caller.cwd.as_deref().map(Path::new));
    if view.is_some() || Holder::last(home).is_some_and(|daemon| daemon.in_container) {
        introduce(home, view.as_ref(), folder)?;
    }
    Ok(view.map_or(Cow::Borrowed(call), |view| Cow::Owned(view.call(call.clone()))))
}

/// Deletes the notes and the watchers' locks that containers left long ago.
pub fn remove_old_notes(home: &Home) -> io::Result<()> {
    for folder in [home.containers(), view::folder(home)].iter().filter(|it| it.is_dir()) {
        for file in fs::read_dir(folder)? {
            let (path, found) = file.and_then(|file| Ok((file.path(), file.metadata()?)))?;
            let is_old = found.modified()?.elapsed().is_ok_and(|age| age > NOTE_LIFE);
            let is_note = found.is_file() && path != outside::path(home);
            if is_old && is_note && presence::is_locked(&path) == Some(false) {
                fs::remove_file(path)?;
            }
        }
    }
    Ok(())
}

/// Writes a note as JSON, unless its file says the same already and is far from being deleted.
pub(crate) fn write_note(path: &Path, note: &impl serde::Serialize) -> Result<()> {
    let text = serde_json::to_vec(note).map_err(crate::Error::internal)?;
    let written_at = fs::metadata(path).and_then(|file| file.modified());
    let is_recent = written_at.is_ok_and(|at| at.elapsed().unwrap_or_default() < NOTE_LIFE / 2);
    match is_recent && fs::read(path).is_ok_and(|written| written == text) {
        true => Ok(()),
        false => Home::write_file(path, text),
    }
}
