//! Asks about folders and agents that may lie across the wall of a container.

use std::path::Path;
use std::sync::OnceLock;

use ctxmgr_core::repository::Repository;
use ctxmgr_core::seat::Seat;
use ctxmgr_core::{Home, container, presence};

/// Containers leave their notes in the home, of which a daemon has one.
static HOME: OnceLock<Home> = OnceLock::new();

/// Names the home of this process.
pub fn start(home: &Home) {
    HOME.get_or_init(|| home.clone());
}

/// Returns whether the daemon runs in a container, where most stored folders cannot be seen.
pub fn is_in_container() -> bool {
    HOME.get().is_some_and(container::is_inside)
}

/// Finds the repository around a folder. It may be known only by its description, so use
/// [`Repository::around`] to read its files or to run git.
pub fn repository(folder: &Path) -> Option<Repository> {
    match HOME.get() {
        Some(home) => Repository::around_stored(home, folder),
        None => Repository::around(folder),
    }
}

/// Returns the repository around a folder, if it is known only by its description.
pub fn unseen_repository(folder: &Path) -> Option<Repository> {
    let may_be_unseen = !folder.is_dir() || is_in_container();
    may_be_unseen.then(|| repository(folder)).flatten().filter(|it| it.description.is_some())
}

/// Returns whether a stamped process runs, or `None` if that cannot be told.
pub fn process_runs(stamp: &str) -> Option<bool> {
    presence::of_process(HOME.get()?, stamp)
}

/// Returns whether the session at a seat without a process is open, or `None` if that cannot be
/// told.
pub fn seat_is_taken(seat: &Seat) -> Option<bool> {
    presence::of_seat(HOME.get()?, seat)
}
