//! Keeps the owner and permissions of files that are written into a person's repository.

use std::fs::Metadata;
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;

/// Makes a new file or folder as open as the folder that it is in. What the daemon creates is
/// otherwise private.
#[cfg(unix)]
pub fn inherit(path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path).metadata()?.mode();
    let most = if path.is_dir() { 0o775 } else { 0o664 };
    std::fs::set_permissions(path, PermissionsExt::from_mode(folder & most))
}

/// Does nothing, since access rules are inherited by themselves here.
#[cfg(not(unix))]
pub fn inherit(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Returns whether a new file can be renamed over the old one without parting hard links or
/// changing the owner.
#[cfg(unix)]
pub fn can_stand_in(new: &Metadata, old: &Metadata) -> bool {
    old.nlink() == 1 && (new.uid(), new.gid()) == (old.uid(), old.gid())
}

/// Returns true, since a rename always serves here.
#[cfg(not(unix))]
pub fn can_stand_in(_: &Metadata, _: &Metadata) -> bool {
    true
}
