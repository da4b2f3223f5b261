//! Reads a checkout's files, and keeps their hashes until they change.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use super::outline;

/// Of a larger file, only its existence is followed.
const LARGEST_FILE: u64 = 512 << 10;
/// File times are coarse, so a file this new may change again and keep its stamp.
const SETTLING: Duration = Duration::from_millis(20);
const MOST_CACHED_HASHES: usize = 200_000;

pub type Stamp = Option<(SystemTime, u64)>;

pub fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

/// `None` for what is missing, large, binary or no regular file.
pub fn read(path: &Path) -> Option<String> {
    path.metadata().ok().filter(|file| file.is_file() && file.len() <= LARGEST_FILE)?;
    let bytes = std::fs::read(path).ok().filter(|bytes| !bytes.contains(&0))?;
    Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned())
}

pub fn sketch_of(path: &Path) -> Vec<u32> {
    read(path).map(|text| outline::sketch(&text)).unwrap_or_default()
}

/// What ties are compared with.
pub struct Hashes {
    /// Of every block, and of the whole.
    pub parts: HashSet<u32>,
    pub defined: HashSet<u32>,
}

#[derive(Default)]
struct Cache {
    files: HashMap<PathBuf, (Stamp, Arc<Hashes>)>,
    size: usize,
}

static CACHE: LazyLock<Mutex<Cache>> = LazyLock::new(Mutex::default);

/// Reading is charged to `bytes_left`. `None` if that is used up, or the file cannot be read.
pub fn hashes(path: &Path, bytes_left: &mut usize) -> Option<Arc<Hashes>> {
    let cache = || CACHE.lock().unwrap_or_else(PoisonError::into_inner);
    let now = stamp(path);
    if let Some((_, known)) = cache().files.get(path).filter(|(then, _)| *then == now) {
        return Some(known.clone());
    }
    if *bytes_left == 0 {
        return None;
    }
    let is_settled = !now?.0.elapsed().is_ok_and(|age| age < SETTLING);
    let text = read(path)?;
    *bytes_left = bytes_left.saturating_sub(text.len());
    let blocks = outline::blocks_of(path, &text);
    let hashes = Arc::new(Hashes {
        parts: blocks.iter().map(|block| block.hash).chain([outline::hash_whole(&text)]).collect(),
        defined: blocks.iter().filter_map(|block| block.name).map(outline::hash).collect(),
    });
    if is_settled {
        let mut cache = cache();
        if cache.size > MOST_CACHED_HASHES {
            *cache = Cache::default();
        }
        cache.size += 32 + hashes.parts.len() + hashes.defined.len();
        cache.files.insert(path.to_owned(), (now, hashes.clone()));
    }
    Some(hashes)
}
