//! One queue file, read onwards from the last committed position.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use ctxmgr_core::limits::REQUEST_BYTES;
use ctxmgr_core::queue::Entry;
use ctxmgr_core::{ids, text, time};
use same_file::Handle;

use super::line::{self, Parsed};
use crate::system::position::Position;

const BATCH_BYTES: u64 = 1 << 20;

/// An open queue file and how far it has been read.
pub struct Tail {
    /// The file name under which the position is stored; `None` once others have moved the file.
    pub name: Option<String>,
    pub position: Position,
    handle: Handle,
    /// How often each text has occurred before `counted_to`. Equal lines without ids of their own
    /// are told apart by that count, which a copy of the file shares.
    repeats: HashMap<String, u32>,
    counted_to: u64,
}

/// The records of some lines, and the position after them.
pub struct Batch {
    pub entries: Vec<Parsed>,
    pub end: Position,
}

impl Tail {
    /// Opens a file, to be read from this position.
    pub fn open(path: &Path, position: Position) -> io::Result<Self> {
        let name = path.file_name().map(|name| name.to_string_lossy().into_owned());
        Ok(Self {
            name,
            position,
            handle: Handle::from_path(path)?,
            repeats: HashMap::new(),
            counted_to: 0,
        })
    }

    fn file(&self) -> &File {
        self.handle.as_file()
    }

    /// Returns whether this is still the file at the path.
    pub fn is_at(&self, path: &Path) -> bool {
        Handle::from_path(path).is_ok_and(|there| there == self.handle)
    }

    /// Returns the file's length, or 0 if that cannot be read.
    pub fn length(&self) -> u64 {
        self.file().metadata().map_or(0, |file| file.len())
    }

    /// Returns when the file was last written, or 0 if that cannot be read.
    pub fn modified(&self) -> i64 {
        self.file().metadata().and_then(|file| file.modified()).map_or(0, time::millis)
    }

    /// Overwrites what has been read with blank lines, in place, so that no append is lost.
    pub fn blank(&mut self, path: &Path) -> io::Result<()> {
        let mut file = File::options().write(true).open(path)?;
        if Handle::from_file(file.try_clone()?)? == self.handle
            && self.position.is_valid_in(self.file())?
        {
            io::copy(&mut io::repeat(b'\n').take(self.position.offset), &mut file)?;
            file.sync_data()?;
            self.position = Position::of(self.file(), self.position.offset)?;
            // As after a restart: a copy of those lines gets the ids that they had.
            self.repeats.clear();
        }
        Ok(())
    }

    /// Returns whether there is nothing to read. A file that was truncated or replaced is read
    /// anew.
    pub fn is_read(&mut self) -> io::Result<bool> {
        if !self.position.is_valid_in(self.file())? {
            self.position = Position::default();
        }
        Ok(self.length() <= self.position.offset)
    }

    /// Returns the next lines, or `None` when there are none. The position stays until the caller
    /// has committed them. With `last`, an unfinished line is no longer waited for.
    pub fn read(&mut self, most: usize, last: bool) -> io::Result<Option<Batch>> {
        if self.is_read()? {
            return Ok(None);
        }
        let start = self.position.offset;
        if self.counted_to > start {
            (self.repeats, self.counted_to) = (HashMap::new(), 0);
        }
        while self.counted_to < start && !self.parse_lines(start, most, true)?.is_empty() {}
        self.counted_to = start;
        let entries = self.parse_lines(u64::MAX, most, last)?;
        if self.counted_to == start {
            return Ok(None);
        }
        Ok(Some(Batch { entries, end: Position::of(self.file(), self.counted_to)? }))
    }

    /// Parses one batch from `counted_to`, reading nothing from `end` on.
    fn parse_lines(&mut self, end: u64, most: usize, last: bool) -> io::Result<Vec<Parsed>> {
        let start = self.counted_to;
        let mut file = self.handle.as_file();
        file.seek(SeekFrom::Start(start))?;
        let mut reader = BufReader::with_capacity(64 << 10, file.take(end - start));
        let (mut entries, mut bytes) = (Vec::new(), Vec::new());
        while entries.is_empty() || (entries.len() < most && self.counted_to - start < BATCH_BYTES)
        {
            let Some(read) = text::read_line(&mut reader, &mut bytes, REQUEST_BYTES)? else {
                break;
            };
            if !(read.complete || last || line::is_whole(&bytes)) {
                break;
            }
            self.counted_to += read.length as u64;
            if read.too_long {
                let reason =
                    format!("the line has {} bytes, and the limit is {REQUEST_BYTES}", read.length);
                let entry =
                    Entry::Unreadable { id: ids::digest(&bytes), reason, text: String::new() };
                entries.push(Parsed { entry, project_hint: None });
                continue;
            }
            entries.extend(line::parse(&bytes, &mut |text| {
                let digest = ids::digest(text);
                let count = self.repeats.entry(digest.clone()).or_default();
                *count += 1;
                format!("{digest}-{count}")
            }));
        }
        Ok(entries)
    }
}
