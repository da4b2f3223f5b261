//! Removes a demo's folder, also after that demo was killed.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use ctxmgr_core::{Error, Home, Result, platform};

use crate::daemon;

/// The name of every demo's folder starts with this.
pub const PREFIX: &str = "ctxmgr-demo-";
/// Locked for as long as the demo runs.
const CLAIM: &str = "demo.lock";
const CLAIM_TEXT: &str = "`ctxmgr demo` made this folder, and removes it.\n";
/// For a hook or a daemon that the killed demo had only just started, and that would make the
/// home again.
const STRAGGLERS: Duration = Duration::from_secs(1);

/// Returns the ContextManager home within a demo's folder.
pub fn home_in(folder: &Path) -> Home {
    Home::at(folder.join("home"))
}

/// Marks the folder as a demo's, and as in use until the file is closed.
pub fn claim(folder: &Path) -> io::Result<File> {
    let mut file = File::create_new(folder.join(CLAIM))?;
    // The text comes second, so that another demo never finds it marked and free.
    file.lock()?;
    file.write_all(CLAIM_TEXT.as_bytes())?;
    Ok(file)
}

/// The claim of a folder that one of this user's demos made.
fn claim_in(folder: &Path) -> Option<File> {
    folder.file_name()?.to_str()?.strip_prefix(PREFIX)?;
    fs::symlink_metadata(folder).ok().filter(|it| it.is_dir() && !platform::is_foreign(it))?;
    let claim = folder.join(CLAIM);
    // By its size, because Windows lets nobody read a locked file.
    fs::symlink_metadata(&claim).ok().filter(|it| it.len() == CLAIM_TEXT.len() as u64)?;
    File::open(claim).ok()
}

/// Cleans up after a demo that was killed. It runs in a process of its own, which a demo that ends
/// normally stops.
pub fn after(folder: &Path) -> Result<()> {
    let claim = claim_in(folder).ok_or_else(|| {
        Error::invalid(format!("{} is no demo's folder", folder.display()), "Run `ctxmgr demo`.")
    })?;
    claim.lock().map_err(|error| Error::io("lock", folder, &error))?;
    std::thread::sleep(STRAGGLERS);
    stop_and_remove(folder)
}

/// Cleans up after demos that were killed together with that process, as by a power cut.
pub fn abandoned() {
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let folder = entry.path();
        if let Some(_held) = claim_in(&folder).filter(|claim| claim.try_lock().is_ok()) {
            // The next demo tries again.
            let _ = stop_and_remove(&folder);
        }
    }
}

/// Stops the daemon in a demo's folder and deletes the folder.
pub fn stop_and_remove(folder: &Path) -> Result<()> {
    let home = home_in(folder);
    daemon::stop(&home)?;
    // Under a long path the socket lies elsewhere, and a killed daemon leaves it there.
    #[cfg(unix)]
    let _ = fs::remove_file(platform::socket_address(&home));
    match remove_claim_last(folder) {
        Err(error) if folder.exists() => Err(Error::io("remove", folder, &error)),
        _ => Ok(()),
    }
}

/// A removal that is cut short leaves a folder that is still known as a demo's.
fn remove_claim_last(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        }
    }
    fs::remove_dir_all(folder)
}
