//! Edits one instructions file on disk. It is a person's, so only the block may ever differ
//! afterwards.

use std::fs::{self, Metadata};
use std::io::{self, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use ctxmgr_core::{Error, ErrorKind, Result, text};

use super::{block, ownership};

const LARGEST_FILE: u64 = 4 << 20;

/// An instructions file as it was read, which need not exist.
pub struct Document {
    /// Links are followed in this path, so that replacing the file leaves them in place.
    path: PathBuf,
    /// This is `None` while there is no file.
    metadata: Option<Metadata>,
    content: Vec<u8>,
    block: Option<Range<usize>>,
}

fn refusal(path: &Path, problem: &str, hint: &str) -> Error {
    let message = format!("{}: {problem}, so the file was left as it is", path.display());
    Error::new(ErrorKind::Config, message, hint)
}

impl Document {
    /// Reads a file. Fails if it is unreadable, too large or not text, or if its markers are
    /// damaged.
    pub fn read(named: &Path) -> Result<Self> {
        let unreadable = |error: io::Error| Error::io("read", named, &error);
        if named.symlink_metadata().is_err_and(|error| error.kind() == io::ErrorKind::NotFound) {
            return Ok(Self {
                path: named.into(),
                metadata: None,
                content: Vec::new(),
                block: None,
            });
        }
        let path = named.canonicalize().map_err(unreadable)?;
        let metadata = path.metadata().map_err(unreadable)?;
        if !metadata.is_file() || metadata.len() > LARGEST_FILE {
            return Err(refusal(named, "this is no plain file of up to 4 MiB", "Choose another."));
        }
        let content = fs::read(&path).map_err(unreadable)?;
        let is_utf16 = text::byte_order_mark(&content).len() == 2;
        if is_utf16 || content.contains(&0) {
            return Err(refusal(named, "it is UTF-16 or not text", "Save it as UTF-8."));
        }
        let hint = "Leave one BEGIN line and after it one END line, or neither; then run \
                    `ctxmgr instructions add`.";
        let block = block::find(&content).map_err(|problem| refusal(named, &problem, hint))?;
        Ok(Self { path, metadata: Some(metadata), content, block })
    }

    /// Returns whether there was a file.
    pub fn exists(&self) -> bool {
        self.metadata.is_some()
    }

    /// Returns whether the file has a managed block.
    pub fn has_block(&self) -> bool {
        self.block.is_some()
    }

    /// Returns whether the block already holds this body.
    pub fn says(&self, body: &str) -> bool {
        block::put(&self.content, self.block.clone(), body) == self.content
    }

    /// Writes the block, and returns false if there was nothing to change. Fails if the file is
    /// read-only or another program is changing it.
    pub fn put_block(&self, body: &str) -> Result<bool> {
        if self.says(body) {
            return Ok(false);
        }
        self.write(&block::put(&self.content, self.block.clone(), body)).map(|()| true)
    }

    /// Removes the block, and returns false if there was none. A file that is `ours` is deleted if
    /// nothing else is in it.
    pub fn take_block(&self, ours: bool) -> Result<bool> {
        let Some(place) = self.block.clone() else { return Ok(false) };
        match block::take(&self.content, place) {
            rest if rest.is_empty() && ours => fs::remove_file(&self.path)
                .map_err(|error| Error::io("remove", &self.path, &error))?,
            rest => self.write(&rest)?,
        }
        Ok(true)
    }

    fn write(&self, content: &[u8]) -> Result<()> {
        if self.metadata.as_ref().is_some_and(|file| file.permissions().readonly()) {
            return Err(refusal(&self.path, "it is read-only", "Make it writable."));
        }
        self.replace(content).map_err(|error| Error::io("write", &self.path, &error))
    }

    fn replace(&self, content: &[u8]) -> io::Result<()> {
        let folder = self.path.parent().unwrap_or(Path::new("."));
        if !folder.exists() {
            fs::create_dir(folder)?;
            ownership::inherit(folder)?;
        }
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        let Some(old) = &self.metadata else {
            ownership::inherit(file.path())?;
            return file.persist_noclobber(&self.path).map(drop).map_err(|failure| failure.error);
        };
        if fs::read(&self.path)? != self.content {
            return Err(io::Error::other("another program is changing it"));
        }
        if !ownership::can_stand_in(&file.as_file().metadata()?, old) {
            return fs::write(&self.path, content);
        }
        file.as_file().set_permissions(old.permissions())?;
        file.persist(&self.path).map(drop).map_err(|failure| failure.error)
    }
}
