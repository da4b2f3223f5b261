//! A backup is in an older format that we cannot edit, so forgetting deletes it whole.

use std::fs;
use std::path::PathBuf;

use ctxmgr_core::{Error, Home, Result};

pub fn list(home: &Home) -> Vec<PathBuf> {
    fs::read_dir(home.backups()).into_iter().flatten().flatten().map(|file| file.path()).collect()
}

pub fn remove(backups: &[PathBuf]) -> Result<()> {
    backups.iter().try_for_each(|path| {
        fs::remove_file(path).map_err(|error| Error::io("remove", path, &error))
    })
}
