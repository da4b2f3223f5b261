//! Bounded reads of a transcript, which may be far larger than a hook has time for.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use super::line::has;

/// Opens an ordinary file by its absolute path. Opening a pipe would wait for ever.
pub fn open(path: &str) -> Option<File> {
    let path = Path::new(path);
    (path.is_absolute() && path.is_file()).then(|| File::open(path).ok())?
}

/// Returns the first bytes of an ordinary file, `most` at most.
pub(crate) fn head(path: &Path, most: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path.to_str()?)?.take(most).read_to_end(&mut bytes).ok()?;
    Some(bytes)
}

/// Returns the last bytes of a file, `most` at most and none before `from`, and where they start.
pub(super) fn tail(mut file: &File, from: u64, most: u64) -> Option<(Vec<u8>, u64)> {
    let length = file.metadata().ok()?.len();
    let start = length.saturating_sub(most).max(from).min(length);
    file.seek(SeekFrom::Start(start)).ok()?;
    let mut bytes = Vec::with_capacity((length - start) as usize);
    file.take(length - start).read_to_end(&mut bytes).ok()?;
    Some((bytes, start))
}

/// Returns what `read` makes of the last line that it accepts. Only the file's end is searched.
pub(crate) fn find_last<T>(path: &str, read: impl Fn(&[u8]) -> Option<T>) -> Option<T> {
    let file = open(path)?;
    for window in [32 << 10, 512 << 10, 8 << 20] {
        let (bytes, start) = tail(&file, 0, window)?;
        // A line that the window cuts is not JSON, and comes whole in the next.
        let mut end = bytes.len();
        let starts = memchr::memrchr_iter(b'\n', &bytes).map(|at| at + 1).chain([0]);
        let mut lines = starts.map(|at| &bytes[at..std::mem::replace(&mut end, at)]);
        match lines.find_map(&read) {
            None if start > 0 => {}
            found => return found,
        }
    }
    None
}

/// Returns whether `marker` was written past an offset, and the offset to go on from.
pub fn contains_since(path: &str, marker: &str, since: Option<u64>) -> Option<(bool, u64)> {
    let (bytes, start) = tail(&open(path)?, since.unwrap_or(u64::MAX), 16 << 20)?;
    Some((has(&bytes, marker), start + bytes.len() as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_found_whole_however_the_windows_cut_it() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = file.path().to_str().unwrap();
        let length = |line: &[u8]| serde_json::from_slice::<String>(line).ok().map(|s| s.len());
        for (size, after) in [(1, 0), (40_000, 0), (5, 32_765), (600_000, 600_000)] {
            let text = format!("\"older\"\n\"{}\"\r\n{}", "x".repeat(size), "-".repeat(after));
            std::fs::write(path, text).unwrap();
            assert_eq!(find_last(path, length), Some(size));
        }
        std::fs::write(path, format!("\"too far back\"\n{}", "-".repeat(9 << 20))).unwrap();
        assert_eq!(find_last(path, length), None);
    }
}
