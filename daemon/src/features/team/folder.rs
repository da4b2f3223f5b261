//! Reads and writes a checkout's cards folder, never through a symbolic link.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use ctxmgr_core::api::{Memory, TEAM_FOLDER};
use ctxmgr_core::ids;
use ctxmgr_core::markdown::folder::{self, Listing};

use crate::features::instructions::ownership;

const MAX_ENTRIES: usize = 5_000;
const MAX_BYTES: u64 = 32 << 20;
const NAME_BYTES: usize = 60;
/// Some file systems keep times this coarsely, so a younger file may change unseen.
const SETTLED: Duration = Duration::from_secs(2);

/// The error says what is wrong with the file or folder.
type Result<T> = std::result::Result<T, String>;

/// The folder of team cards in one checkout, which need not exist.
pub struct CardFolder {
    root: PathBuf,
}

impl CardFolder {
    /// Returns the folder of the checkout at this root.
    pub fn of(root: impl Into<PathBuf>) -> Self {
        Self { root: root.into() }
    }

    /// Returns the folder's full path.
    pub fn top(&self) -> PathBuf {
        self.root.join(Path::new(TEAM_FOLDER).components().collect::<PathBuf>())
    }

    /// Returns the full path, and fails if a step on the way is a link or leaves the folder.
    fn checked_path(&self, path: &str) -> Result<PathBuf> {
        let mut full = self.root.clone();
        for step in Path::new(TEAM_FOLDER).join(path).components() {
            let Component::Normal(name) = step else {
                return Err("it is outside the folder".into());
            };
            full.push(name);
            if full.is_symlink() {
                return Err(format!("{} is a link, and links are not followed", full.display()));
            }
        }
        Ok(full)
    }

    /// Lists the cards, of which there are none without a folder. Fails if it is a link or too
    /// large.
    pub fn list(&self) -> Result<Listing> {
        let top = self.checked_path("")?;
        if !top.is_dir() {
            return Ok(Listing::default());
        }
        let is_small = |all: &Listing| all.files.iter().map(|f| f.bytes).sum::<u64>() <= MAX_BYTES;
        folder::list(&top, MAX_ENTRIES).filter(is_small).ok_or_else(|| {
            format!("it has over {MAX_ENTRIES} entries or {} MiB, and is not read", MAX_BYTES >> 20)
        })
    }

    /// Returns a value that is equal as long as no file changes, or `None` if that cannot be told
    /// yet.
    pub fn stamp(&self) -> Option<u64> {
        let listing = self.list();
        let mut files = listing.iter().flat_map(|listing| &listing.files);
        let is_fresh = files.any(|file| file.modified.elapsed().is_ok_and(|age| age < SETTLED));
        let mut hasher = DefaultHasher::new();
        listing.hash(&mut hasher);
        (!is_fresh).then(|| hasher.finish())
    }

    /// Returns whether there is a file at this path.
    pub fn has(&self, path: &str) -> bool {
        self.checked_path(path).is_ok_and(|file| file.is_file())
    }

    /// Returns a file's bytes, or fails with the reason.
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        folder::read(&self.checked_path(path)?)
    }

    /// Returns an unused file name, made of words of the title and a digest of the id. The digest
    /// keeps two people's cards of one title apart, and keeps the name from being one that Windows
    /// reserves.
    pub fn free_name(&self, memory: &Memory) -> Result<String> {
        let title = memory.title.to_lowercase();
        let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let words = words.collect::<Vec<_>>().join("-");
        let words = words[..words.floor_char_boundary(NAME_BYTES)].trim_end_matches('-');
        let words = if words.is_empty() { memory.kind.as_str() } else { words };
        let entries = fs::read_dir(self.checked_path("")?).into_iter().flatten().flatten();
        let taken: Vec<String> =
            entries.map(|entry| entry.file_name().to_string_lossy().to_lowercase()).collect();
        let mark = ids::digest(&memory.id);
        let mut names = (6..=mark.len()).map(|length| format!("{words}-{}.md", &mark[..length]));
        names.find(|name| !taken.contains(name)).ok_or_else(|| "its name is taken".to_owned())
    }

    /// Replaces a file that still holds `old`, or without that creates one. Fails if the file is
    /// read-only or is not as expected.
    pub fn write(&self, path: &str, old: Option<&[u8]>, new: &[u8]) -> Result<()> {
        let file = self.checked_path(path)?;
        let write = || {
            let parent = file.parent().unwrap_or(&self.root);
            let missing: Vec<&Path> = parent.ancestors().take_while(|dir| !dir.exists()).collect();
            for folder in missing.into_iter().rev() {
                fs::create_dir(folder)?;
                ownership::inherit(folder)?;
            }
            let mut draft = tempfile::NamedTempFile::new_in(parent)?;
            draft.write_all(new)?;
            draft.as_file().sync_all()?;
            let Some(old) = old else {
                ownership::inherit(draft.path())?;
                return draft.persist_noclobber(&file).map(drop).map_err(|failure| failure.error);
            };
            let permissions = file.metadata()?.permissions();
            if permissions.readonly() {
                return Err(io::Error::other("it is read-only"));
            }
            draft.as_file().set_permissions(permissions)?;
            if fs::read(&file)? != old {
                return Err(io::Error::other("another program is changing it"));
            }
            draft.persist(&file).map(drop).map_err(|failure| failure.error)
        };
        write().map_err(|error: io::Error| format!("it cannot be written: {error}"))
    }

    /// Deletes a file, or fails with the reason.
    pub fn remove(&self, path: &str) -> Result<()> {
        fs::remove_file(self.checked_path(path)?)
            .map_err(|error| format!("it cannot be removed: {error}"))
    }
}
