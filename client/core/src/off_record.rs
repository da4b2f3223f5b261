//! Marks the sessions that are off the record, in files that need no daemon to write or read.
//! The files hold digests of session ids, and nothing else.

use std::path::PathBuf;
use std::{env, fs};

use crate::{Error, ErrorKind, Home, Result, ids};

/// Returns whether this process belongs to a session that the user runs off the record.
pub fn is_requested() -> bool {
    env::var_os("CONTEXTMANAGER_DISABLE").is_some_and(|on| !on.is_empty() && on != "0")
}

/// Fails if this process is off the record, and so must store nothing.
pub fn allow_saving() -> Result<()> {
    if is_requested() {
        let message =
            "nothing was stored: CONTEXTMANAGER_DISABLE keeps this session off the record";
        return Err(Error::new(ErrorKind::Forbidden, message, "Save it from another session."));
    }
    Ok(())
}

fn mark_path(home: &Home, session_id: &str) -> PathBuf {
    home.root().join("off-the-record").join(ids::digest(session_id))
}

/// Records that a session ran off the record, so that its transcript is never imported.
pub fn mark(home: &Home, session_id: &str) -> Result<()> {
    if is_marked(home, session_id)? {
        return Ok(());
    }
    home.ensure()?;
    Home::write_file(&mark_path(home, session_id), "")
}

/// Returns whether any part of a session ran off the record.
pub fn is_marked(home: &Home, session_id: &str) -> Result<bool> {
    let path = mark_path(home, session_id);
    path.try_exists().map_err(|error| Error::io("read", &path, &error))
}

/// Returns the path of the daemon's list of dismissed sessions, which has one digest on each line.
pub fn dismissed_path(home: &Home) -> PathBuf {
    home.project_caches().join("dismissed.txt")
}

/// Returns whether the daemon has listed a session as dismissed.
pub fn is_dismissed(home: &Home, session_id: &str) -> bool {
    let digest = ids::digest(session_id);
    fs::read_to_string(dismissed_path(home)).is_ok_and(|list| list.lines().any(|it| it == digest))
}
