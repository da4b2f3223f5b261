//! Lists the names that a stored path has in containers, so that an exclusion holds under each.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::respell::is_one_word;
use super::view::{self, View, rebased};
use crate::Home;
use crate::platform::path_key;
use crate::repository::contains;

/// The views that containers have left in a home.
#[derive(Default)]
pub struct Views {
    folder: Option<PathBuf>,
    /// A file is named after its content, so it is read once.
    read: Mutex<HashMap<PathBuf, Arc<View>>>,
}

impl Views {
    /// Reads nothing yet.
    pub fn of(home: &Home) -> Self {
        Self { folder: Some(view::folder(home)), ..Self::default() }
    }

    /// Returns those that are there now.
    pub fn all(&self) -> Vec<Arc<View>> {
        let mut read = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let files = self.folder.iter().flat_map(fs::read_dir).flatten().flatten();
        let view = |path: PathBuf| {
            if !read.contains_key(&path) {
                let view = serde_json::from_slice(&fs::read(&path).ok()?).ok()?;
                read.insert(path.clone(), Arc::new(view));
            }
            read.get(&path).cloned()
        };
        files.map(|file| file.path()).filter_map(view).collect()
    }
}

impl View {
    /// Returns a stored path as this container and its machine name it. One below either's home
    /// folder is also given below `user_home`, which is what `~` means to the caller.
    pub(crate) fn spellings(&self, path: &Path, user_home: Option<&str>) -> Vec<String> {
        let mut found = vec![path_key(path)];
        for folder in &self.folders {
            // Such a folder is not respelled within a command line.
            let kept = Some(&folder.inside).filter(|_| !is_one_word(&folder.stored));
            for from in kept.into_iter().chain([&folder.stored]) {
                let names = folder.outside.iter().chain([&folder.inside]);
                found.extend(names.filter_map(|to| rebased(&path_key(path), from, to)));
            }
        }
        let homes = [&self.user_home, &self.outside_home].into_iter().flatten();
        let in_homes = homes
            .filter(|home| !home.is_empty())
            .flat_map(|home| found.iter().filter_map(move |path| rebased(path, home, user_home?)));
        let in_homes: Vec<String> = in_homes.collect();
        [found, in_homes].concat()
    }

    /// Tells whether a stored path may be anywhere on the machine, for all that is on record.
    pub(crate) fn may_be_anywhere(&self, path: &Path) -> bool {
        self.folders.iter().any(|it| it.is_unplaced && contains(&it.stored, &path_key(path)))
    }
}
