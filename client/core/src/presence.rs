//! Tells whether an agent still runs, also from another PID namespace.
//!
//! No process can be seen from there, but a lock can. So a small watcher beside the agent keeps a
//! file in the home locked until the agent or its container ends.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use crate::holder::Holder;
use crate::seat::Seat;
use crate::{Error, Home, Result, container, ids, platform, queue};

/// The option that makes the shim a watcher. Its lock file and its seat follow.
pub const WATCH_OPTION: &str = "--watch";
const POLL: Duration = Duration::from_millis(500);

/// Returns whether a file is locked, or `None` if that cannot be told. A missing one is not.
pub fn is_locked(path: &Path) -> Option<bool> {
    match File::open(path).map(|file| file.try_lock_shared().map(|()| file.unlock())) {
        Ok(Ok(_)) => Some(false),
        Ok(Err(TryLockError::WouldBlock)) => Some(true),
        Err(error) if error.kind() == ErrorKind::NotFound => Some(false),
        _ => None,
    }
}

fn lock_file(home: &Home, watched: &str) -> PathBuf {
    home.containers().join(format!("{}.running", ids::digest(watched)))
}

/// Names what a seat's watcher waits for: its process, else its lock, else its whole namespace.
fn watched(seat: &Seat) -> String {
    let lock = seat.lock.as_deref().map(platform::path_key).unwrap_or_default();
    let in_namespace = || format!("{lock}@{}", seat.namespace.as_deref().unwrap_or_default());
    seat.process.clone().unwrap_or_else(in_namespace)
}

fn by_watcher(home: &Home, watched: &str) -> Option<bool> {
    Some(lock_file(home, watched)).filter(|file| file.exists()).and_then(|file| is_locked(&file))
}

/// Returns whether a stamped process runs, or `None` if that cannot be told from here.
pub fn of_process(home: &Home, stamp: &str) -> Option<bool> {
    let Some(namespace) = platform::other_namespace(stamp) else {
        return Some(!platform::has_ended(stamp));
    };
    // Without a watcher it shared its namespace with an earlier daemon, and has ended with that.
    // The namespace around a container goes on.
    let may_go_on = || namespace == platform::MACHINE_NAMESPACE || container::is_inside(home);
    by_watcher(home, stamp).or_else(|| (!may_go_on()).then_some(false))
}

/// Returns whether the session of a host without a process of its own is open, or `None` if that
/// cannot be told.
pub fn of_seat(home: &Home, seat: &Seat) -> Option<bool> {
    if !seat.is_elsewhere() {
        return is_locked(seat.lock.as_deref()?);
    }
    // That its container runs does not show that the session does.
    by_watcher(home, &watched(seat)).filter(|is_held| !is_held || seat.lock.is_some())
}

/// Starts a watcher for a seat, unless it has one or the daemon can see for itself. `shim` is the
/// program to run.
pub fn ensure_watcher(
    home: &Home,
    seat: &Seat,
    holder: Option<&Holder>,
    shim: &Path,
) -> Result<()> {
    let can_end = seat.process.is_some()
        || seat.lock.is_some()
        || platform::namespace() != Some(platform::MACHINE_NAMESPACE);
    let is_apart = holder.is_some_and(|it| it.local_pid().is_none()) || container::is_inside(home);
    if !can_end || !is_apart {
        return Ok(());
    }
    let path = lock_file(home, &watched(seat));
    let start = || {
        platform::create_private_dirs(&home.containers())?;
        let lock = queue::open_lock_file(&path)?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(()),
            locked => locked?,
        }
        let mut command = Command::new(shim);
        command.arg(WATCH_OPTION).arg(&path).arg(serde_json::to_string(seat)?).env_clear();
        // As its standard input the lock passes to the watcher, which holds it until it exits.
        command.current_dir("/").stdin(lock).stdout(Stdio::null()).stderr(Stdio::null());
        platform::detach(&mut command);
        // A file that nobody holds would say that the agent has ended.
        command.spawn().map(drop).or_else(|error| fs::remove_file(&path).and(Err(error)))
    };
    start().map_err(|error: io::Error| Error::io("watch the agent through", &path, &error))
}

/// Returns once the seat's agent has ended, or the watcher's lock file is gone.
pub fn watch(lock_file: &Path, seat: &Seat) {
    let has_ended = || match (&seat.process, &seat.lock) {
        (Some(stamp), _) => platform::has_ended(stamp),
        (None, lock) => lock.as_deref().and_then(is_locked) == Some(false),
    };
    while lock_file.exists() && !has_ended() {
        std::thread::sleep(POLL);
    }
}
