//! Reads and replaces a user's file, keeping its permissions and the links to it.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Error, Result};

const MOST_LINKS: usize = 40;

/// Returns the file that a path leads to, also behind a link whose target is still to be created.
pub fn target(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS);
    real_path(&chain.last().unwrap_or_default())
}

/// Returns `None` if the file is missing.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io("read", path, &error)),
    }
}

/// Replaces a file in one step. A new one gets the usual permissions, since it may be shared with a
/// team.
pub fn write(path: &Path, text: &str, permissions: Option<&Permissions>) -> Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let write = || {
        fs::create_dir_all(folder)?;
        let Some(permissions) = permissions else { return fs::write(path, text) };
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.as_file().set_permissions(permissions.clone())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| Error::io("write", path, &error))
}
