//! Notices that the database's file was deleted or replaced while it is open. SQLite would go on
//! writing to the old file, and all of that would be gone at the next start.

use std::io;
use std::path::PathBuf;

use ctxmgr_core::recovery::{self, Loss};
use ctxmgr_core::{Error, ErrorKind, Home, platform};
use tokio_util::sync::CancellationToken;

use super::transaction::acquire;
use super::{Store, damaged, files};
use crate::error::Result;

/// The identity of the open database's file.
pub(super) struct OpenFile {
    path: PathBuf,
    id: Option<(u64, u64)>,
    displaced: CancellationToken,
}

impl OpenFile {
    /// Notes which file is at this path now.
    pub fn at(path: PathBuf) -> Result<Self> {
        let metadata = path.metadata().map_err(|error| Error::io("open", &path, &error))?;
        Ok(Self { id: platform::file_id(&metadata), path, displaced: CancellationToken::new() })
    }
}

impl Store {
    /// Fails if the open file is no longer the home's database.
    pub fn check_file(&self) -> Result<()> {
        let OpenFile { path, id, displaced } = &self.file;
        match path.metadata() {
            Ok(metadata) if platform::file_id(&metadata) == *id => return Ok(()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                return Err(Error::io("open", path, &error).into());
            }
            _ => displaced.cancel(),
        }
        let message = "the database was deleted or replaced while it was open";
        Err(Error::new(ErrorKind::Storage, message, "Run `ctxmgr doctor`.").into())
    }

    /// Returns once [`Self::check_file`] has found the file gone.
    pub async fn file_is_displaced(&self) {
        self.file.displaced.cancelled().await;
    }

    /// If the open file is gone, copies it to the backups and leaves a notice for the user. Nothing
    /// is made in a home that was deleted as a whole.
    pub async fn rescue(&self, home: &Home) -> Result<()> {
        if self.check_file().is_ok() || !self.file.displaced.is_cancelled() || !home.root().exists()
        {
            return Ok(());
        }
        let copy = damaged::dated(&home.backups(), "rescued", ".db");
        files::back_up(&mut *acquire(&self.writer).await?, &copy).await?;
        // The next start reports a database that is missing.
        if home.database().exists() {
            recovery::leave_notice(
                home,
                &damaged::dated(&home.damaged(), Loss::Replaced.prefix(), ""),
            )?;
        }
        Ok(())
    }
}
