//! Puts one file of the model in place, whole and verified or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use ctxmgr_core::model::ModelFile;
use ctxmgr_core::{Error, ErrorKind, Result};

use crate::output::progress;

/// An open download or local copy of one of the model's files.
pub struct Source {
    /// The address or path, for messages.
    pub name: String,
    pub reader: Box<dyn Read>,
    /// The next step when it gives the wrong bytes.
    pub hint: &'static str,
}

impl Source {
    /// Opens the copy of `file` in a local folder.
    pub fn in_folder(file: &ModelFile, folder: &Path) -> Result<Self> {
        let hint = "Give a copy of the folder that `ctxmgr model fetch` filled on another machine.";
        let path = file.find_in(folder).ok_or_else(|| {
            Error::not_found(format!("there is no {} in {}", file.name, folder.display()), hint)
        })?;
        let reader = File::open(&path).map_err(|error| Error::io("read", &path, &error))?;
        Ok(Self { name: path.display().to_string(), reader: Box::new(reader), hint })
    }
}

/// Copies `source` into `folder`, and fails unless it has the pinned size and checksum.
pub fn verified(file: &ModelFile, source: Source, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(|error| Error::io("create", folder, &error))?;
    // Checked in memory, so an interrupted download leaves no file behind.
    let content = read(file, source)?;
    let path = folder.join(file.name);
    let write = || -> io::Result<()> {
        let mut partial = tempfile::NamedTempFile::new_in(folder)?;
        partial.write_all(&content)?;
        partial.as_file().sync_all()?;
        partial.persist(&path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| Error::io("write", &path, &error))
}

fn read(file: &ModelFile, Source { name, reader, hint }: Source) -> Result<Vec<u8>> {
    let mut content = Vec::with_capacity(file.bytes as usize + 1);
    let bar = progress::fetching(file.name, file.bytes);
    let fault = match bar.wrap_read(reader.take(file.bytes + 1)).read_to_end(&mut content) {
        Err(error) => format!("broke off after {} of {} bytes: {error}", content.len(), file.bytes),
        Ok(_) if file.matches(&content) => return Ok(content),
        Ok(read) if read as u64 > file.bytes => format!("is larger than {} bytes", file.bytes),
        Ok(read) if (read as u64) < file.bytes => format!("has {read} of {} bytes", file.bytes),
        Ok(_) => format!("does not have the checksum {}", file.sha256),
    };
    Err(Error::new(ErrorKind::Io, format!("{name} {fault}; it was not kept"), hint))
}
