//! Checks the home's permissions, settings and disk.

use std::fs;

use ctxmgr_core::api::Status;
use ctxmgr_core::{Error, Home, platform, recovery, settings};

use super::{Check, Remedy};
use crate::output::layout;

const TOO_LITTLE_BYTES: u64 = 50_000_000;
const LITTLE_BYTES: u64 = 500_000_000;

/// Checks that only the owner can use the home's files.
pub fn permissions(home: &Home) -> Check {
    const NAME: &str = "permissions";
    let root = home.root();
    if root.exists() && !root.is_dir() {
        let fix = "Move it, or choose another CONTEXTMANAGER_HOME.";
        return Check::fault(NAME, format!("{} is not a folder", root.display()), fix);
    }
    let mut wrong = Vec::new();
    let mut waiting = vec![root.to_owned()];
    while let Some(path) = waiting.pop() {
        // What a link inside the home points to is not ours to change.
        let found = if path == root { fs::metadata(&path) } else { fs::symlink_metadata(&path) };
        let Some(found) = found.ok().filter(|found| !found.is_symlink()) else { continue };
        if platform::is_foreign(&found) {
            let fix = format!("Give {} back to your user with `sudo chown -R`.", root.display());
            return Check::fault(NAME, format!("{} belongs to another user", path.display()), fix);
        }
        // Git chooses the modes of its own files, and the closed folder covers them.
        if path.extension().is_none_or(|it| it != "git") || path == root {
            waiting.extend(recovery::entries(&path));
        }
        // People write that one with their own tools, and the closed home covers it.
        if !platform::is_private(&found) && path != home.config() {
            wrong.push(path);
        }
    }
    let Some(first) = wrong.first() else {
        return Check::ok(NAME, format!("only you can use {}", root.display()));
    };
    let more =
        if wrong.len() > 1 { format!(" and {} more", wrong.len() - 1) } else { String::new() };
    let detail = format!("open to other users or closed to you: {}{more}", first.display());
    Check::fault(NAME, detail, "Run `ctxmgr doctor --fix`, which sets 0700 and 0600.")
        .fixed_by(Remedy::MakePrivate(wrong))
}

/// Checks the settings. A running daemon also knows of the instructions files that it cannot keep.
pub fn settings(home: &Home, status: Option<&Status>) -> Check {
    const NAME: &str = "settings";
    let own = settings::load(home).problems;
    match (own.first(), status.and_then(|status| status.config_problems.first())) {
        (Some(problem), _) => Check::failed(NAME, problem),
        (_, Some(problem)) => Check::warning(NAME, &problem.message, &problem.hint),
        _ => Check::ok(NAME, "valid"),
    }
}

/// Checks the free space on the home's disk.
pub fn disk(home: &Home) -> Check {
    let folder = home.root().ancestors().find(|folder| folder.is_dir()).unwrap_or(home.root());
    match platform::free_bytes(folder) {
        Ok(free) => room(free, home.database().metadata().map_or(0, |file| file.len())),
        Err(error) => Check::failed("disk", &Error::io("measure", folder, &error)),
    }
}

/// A migration or a restore needs room for two more copies of the database.
fn room(free: u64, database: u64) -> Check {
    let wanted = LITTLE_BYTES.max(2 * database);
    let detail = format!("{} free", layout::size(free));
    let fix = format!(
        "Make it {}. `ctxmgr backup --list` shows backups that you could delete.",
        layout::size(wanted)
    );
    match free {
        ..TOO_LITTLE_BYTES => Check::fault("disk", detail, fix),
        _ if free < wanted => Check::warning("disk", detail, fix),
        _ => Check::ok("disk", detail),
    }
}

#[test]
fn the_room_needed_grows_with_the_database() {
    use super::State;
    const MB: u64 = 1_000_000;
    assert_eq!(room(10 * MB, 0).state, State::Fault);
    assert_eq!(room(100 * MB, 0).state, State::Warning);
    assert_eq!(room(900 * MB, 100 * MB).state, State::Ok);
    assert_eq!(room(900 * MB, 600 * MB).state, State::Warning);
}
