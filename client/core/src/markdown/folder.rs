//! Lists and reads the Markdown files below a folder. No link is followed.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::time::SystemTime;

use crate::limits::MEMORY_BYTES;

const DEEPEST: usize = 16;

/// Everything that was found below a folder.
#[derive(Debug, Default, Hash)]
pub struct Listing {
    pub files: Vec<Listed>,
    /// The subfolders.
    pub folders: Vec<String>,
    /// Paths that may hold notes and were not entered or listed, with the reason.
    pub passed_over: Vec<(String, String)>,
    /// How many files are hidden or are not Markdown.
    pub others: usize,
}

/// One Markdown file in a [`Listing`].
#[derive(Debug, Hash)]
pub struct Listed {
    /// From the top of the folder, with `/`.
    pub path: String,
    pub bytes: u64,
    pub modified: SystemTime,
}

/// Tells by its extension whether a file is Markdown.
pub fn is_markdown(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ["md", "markdown", "mdc"].iter().any(|known| ending.eq_ignore_ascii_case(known))
}

/// Lists a folder, sorted by path. Returns `None` if it has more than `most` entries.
pub fn list(top: &Path, most: usize) -> Option<Listing> {
    let relative = |path: &Path| {
        let names = path.strip_prefix(top).unwrap_or(path).iter();
        names.map(|name| name.to_string_lossy()).collect::<Vec<_>>().join("/")
    };
    let mut listing = Listing::default();
    let mut walk = walkdir::WalkDir::new(top).min_depth(1).sort_by_file_name().into_iter();
    for _ in 0..=most {
        let Some(entry) = walk.next() else { return Some(listing) };
        let (entry, file) = match entry.and_then(|entry| Ok((entry.metadata()?, entry))) {
            Ok((file, entry)) => (entry, file),
            Err(error) => {
                let cause = error.io_error().map(ToString::to_string).unwrap_or_default();
                let path = relative(error.path().unwrap_or(top));
                listing.passed_over.push((path, format!("it cannot be read: {cause}")));
                continue;
            }
        };
        let (path, name) = (relative(entry.path()), entry.file_name().to_string_lossy());
        let mut pass_over = |why: &str| listing.passed_over.push((path.clone(), why.to_owned()));
        if name.starts_with('.') || name == "node_modules" {
            listing.others += 1;
        } else if file.is_symlink() {
            pass_over("it is a link, and links are not followed");
        } else if file.is_dir() && entry.depth() == DEEPEST {
            pass_over("it is nested too deeply");
        } else if file.is_dir() {
            listing.folders.push(path);
            continue;
        } else if file.is_file() && is_markdown(entry.path()) {
            let modified = file.modified().unwrap_or(SystemTime::UNIX_EPOCH);
            listing.files.push(Listed { path, bytes: file.len(), modified });
        } else {
            listing.others += 1;
        }
        if file.is_dir() {
            walk.skip_current_dir();
        }
    }
    None
}

/// Returns a file's bytes, or why they cannot be one memory's.
pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MEMORY_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("it cannot be read: {error}"))?;
    if bytes.len() > MEMORY_BYTES {
        return Err(format!("it is larger than {} MiB; split it up", MEMORY_BYTES >> 20));
    }
    Ok(bytes)
}
