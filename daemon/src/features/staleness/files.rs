//! Reads a checkout's files, and keeps what is derived from them until they change.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, SystemTime};

use crate::analysis::code::outline::{self, Block};
use crate::system::lock;

/// Of a larger file, only its existence is followed.
const LARGEST_FILE: u64 = 512 << 10;
/// File times are coarse, so a file this new may change again and keep its stamp.
const SETTLING: Duration = Duration::from_millis(20);
/// Each cache holds this much, in units of about a hash.
const CACHE_SIZE: usize = 200_000;

/// A file's time of change and length, or `None` if it is missing.
pub type Stamp = Option<(SystemTime, u64)>;

/// Reads a file's stamp, which changes when the file does.
pub fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// Returns a file's text, or `None` if it is missing, large, binary or no regular file.
pub fn read(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE)?;
    let text = ctxmgr_core::text::decode(&std::fs::read(path).ok()?).into_owned();
    (!text.contains('\0')).then_some(text)
}

struct Cache<T>(LazyLock<Mutex<Kept<T>>>);

struct Kept<T> {
    files: HashMap<PathBuf, (Stamp, Arc<T>)>,
    size: usize,
}

impl<T> Cache<T> {
    const fn new() -> Self {
        Self(LazyLock::new(|| Mutex::new(Kept { files: HashMap::new(), size: 0 })))
    }

    /// Returns the cached value, or else calls `derive`, which reads the file and also says how
    /// large its result is.
    fn get(&self, path: &Path, derive: impl FnOnce() -> Option<(T, usize)>) -> Option<Arc<T>> {
        let kept = || lock(&self.0);
        let now = stamp(path);
        if let Some((_, known)) = kept().files.get(path).filter(|(then, _)| *then == now) {
            return Some(known.clone());
        }
        let is_settled = !now?.0.elapsed().is_ok_and(|age| age < SETTLING);
        let (derived, size) = derive()?;
        let derived = Arc::new(derived);
        if is_settled {
            let mut kept = kept();
            if kept.size > CACHE_SIZE {
                (kept.files, kept.size) = Default::default();
            }
            kept.size += 32 + size;
            kept.files.insert(path.to_owned(), (now, derived.clone()));
        }
        Some(derived)
    }
}

/// Returns the line hashes by which a file is recognised after a move. An unreadable file has none.
pub fn sketch_of(path: &Path) -> Vec<u32> {
    static CACHE: Cache<Vec<u32>> = Cache::new();
    let sketch = CACHE.get(path, || Some((outline::sketch(&read(path)?), 8)));
    sketch.map(Arc::unwrap_or_clone).unwrap_or_default()
}

/// A block that has a name.
pub struct Definition {
    pub name: Box<str>,
    /// It is declared as a function, type or constant, unlike a variable, field or key.
    pub is_declared: bool,
    pub hash: u32,
}

/// Returns the named blocks of a file, or `None` if it cannot be read.
pub fn definitions(path: &Path) -> Option<Arc<Vec<Definition>>> {
    static CACHE: Cache<Vec<Definition>> = Cache::new();
    CACHE.get(path, || {
        let text = read(path)?;
        let define = |Block { name, is_declared, hash, .. }| {
            Some(Definition { name: name?.into(), is_declared, hash })
        };
        let found: Vec<_> =
            outline::blocks_of(path, &text).into_iter().filter_map(define).collect();
        let size = 6 * found.len();
        Some((found, size))
    })
}

/// What ties are compared with.
pub struct Hashes {
    /// The hashes of every block, and of the whole file.
    pub parts: HashSet<u32>,
    /// The hashes of the blocks' names.
    pub defined: HashSet<u32>,
}

/// Returns a file's hashes, and charges any reading to `bytes_left`. Returns `None` if that is used
/// up, or the file cannot be read.
pub fn hashes(path: &Path, bytes_left: &mut usize) -> Option<Arc<Hashes>> {
    static CACHE: Cache<Hashes> = Cache::new();
    CACHE.get(path, || {
        let text = (*bytes_left > 0).then(|| read(path))??;
        *bytes_left = bytes_left.saturating_sub(text.len());
        let blocks = outline::blocks_of(path, &text);
        let hashes = Hashes {
            parts: blocks
                .iter()
                .map(|block| block.hash)
                .chain([outline::hash_whole(&text)])
                .collect(),
            defined: blocks.iter().filter_map(|block| block.name).map(outline::hash).collect(),
        };
        let size = hashes.parts.len() + hashes.defined.len();
        Some((hashes, size))
    })
}
