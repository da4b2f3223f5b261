//! A place in a file that others append to, and may truncate or replace.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use ctxmgr_core::ids;

const FINGERPRINT_BYTES: u64 = 256;

/// An offset in a file, with a fingerprint that shows whether the file was rewritten.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Position {
    pub offset: u64,
    /// A digest of the first and last bytes before `offset`.
    pub fingerprint: String,
}

impl Position {
    /// Returns the position at `offset`. Fails if the file cannot be read.
    pub fn of(mut file: &File, offset: u64) -> io::Result<Self> {
        let length = offset.min(FINGERPRINT_BYTES);
        let mut ends = Vec::new();
        for start in [0, offset - length] {
            file.seek(SeekFrom::Start(start))?;
            file.take(length).read_to_end(&mut ends)?;
        }
        Ok(Self { offset, fingerprint: ids::digest(ends) })
    }

    /// Returns whether the file still has the same fingerprint before this offset.
    pub fn is_valid_in(&self, file: &File) -> io::Result<bool> {
        Ok(self.offset == 0 || Self::of(file, self.offset)? == *self)
    }
}
