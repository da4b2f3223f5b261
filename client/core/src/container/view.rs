//! Maps the paths of one container to those under which they are stored.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Outside;
use crate::platform::mounts::{self, Mount};
use crate::platform::{folder_mark, path_key};
use crate::repository::{contains, real_path};
use crate::{Error, Home, Result, ids};

/// The extension of the file of a view that was made without a record of the machine.
const GUESS: &str = "guess";

/// A container's folders, each with its outside path. All paths are [`path_key`]s.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    pub(super) user_home: Option<String>,
    pub(super) outside_home: Option<String>,
    pub(super) folders: Vec<Folder>,
}

/// A mount of a container.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Folder {
    pub inside: String,
    /// The path under which it is stored. One that the machine lacks gets a path that no other
    /// container has.
    pub stored: String,
    /// Its paths on the machine.
    pub outside: Vec<String>,
    /// It comes from the machine, but the record does not say from where.
    pub is_unplaced: bool,
}

pub(super) fn folder(home: &Home) -> PathBuf {
    home.containers().join("views")
}

/// Deletes the views that were made without a record of the machine. Their unplaced folders would
/// go on being excluded.
pub(super) fn remove_guesses(home: &Home) -> Result<()> {
    let files = fs::read_dir(folder(home)).into_iter().flatten().flatten().map(|file| file.path());
    let mut guesses = files.filter(|path| path.extension().is_some_and(|it| it == GUESS));
    guesses
        .try_for_each(|path| fs::remove_file(&path).map_err(|it| Error::io("remove", &path, &it)))
}

/// Returns `path` with `to` in the place of `from`, if it lies below that.
pub(super) fn rebased(path: &str, from: &str, to: &str) -> Option<String> {
    contains(from, path).then(|| format!("{to}{}", &path[from.len()..]))
}

impl View {
    /// Returns this process's view. There is none outside a container, or where the home is a
    /// volume that no machine uses.
    pub fn own(home: &Home) -> Option<Self> {
        if !super::is_inside(home) {
            return None;
        }
        let (outside, mounts) = (Outside::load(home), mounts::all());
        let of_home = mounts::holding(&mounts, &path_key(&real_path(home.root())))?;
        if outside.is_none() && !of_home.root.ends_with("/.contextmanager") {
            return None;
        }
        let is_folder = |mount: &&Mount| Path::new(&format!("{}/", mount.point)).is_dir();
        let folders = mounts.iter().filter(is_folder);
        Some(Self {
            user_home: Home::user().as_deref().map(path_key),
            folders: folders.map(|mount| Folder::of(mount, outside.as_ref())).collect(),
            outside_home: outside.and_then(|outside| outside.user_home),
        })
    }

    /// Leaves the view in the home, so that exclusions hold for its paths too.
    pub fn register(&self, home: &Home) -> Result<()> {
        let name = ids::digest(format!("{self:?}"));
        let extension = if self.outside_home.is_some() { "json" } else { GUESS };
        super::write_note(&folder(home).join(name).with_extension(extension), self)
    }

    fn holding(&self, path: &str) -> Option<&Folder> {
        let around = self.folders.iter().filter(|folder| contains(&folder.inside, path));
        around.max_by_key(|folder| folder.inside.len())
    }

    /// Returns the path under which one of this container's is stored.
    pub fn stored(&self, path: &Path) -> PathBuf {
        let (given, real) = (path_key(path), path_key(&real_path(path)));
        let Some(folder) = self.holding(&real).filter(|_| path.is_absolute()) else {
            return path.to_owned();
        };
        // A path that leads nowhere here is an outside one, such as `ctxmgr project list` shows.
        let is_own = !folder.inside.is_empty() || path.parent().is_some_and(Path::exists);
        // Links stay as they are written, unless they lead to another mount.
        let is_direct = self.holding(&given).is_some_and(|it| std::ptr::eq(it, folder));
        let stored =
            rebased(if is_direct { &given } else { &real }, &folder.inside, &folder.stored);
        stored.filter(|_| is_own).map_or_else(|| path.to_owned(), PathBuf::from)
    }

    /// Tells whether a folder comes from the machine, but from a place that is not on record.
    pub fn is_unplaced(&self, path: &Path) -> bool {
        self.holding(&path_key(&real_path(path))).is_some_and(|folder| folder.is_unplaced)
    }
}

impl Folder {
    fn of(mount: &Mount, record: Option<&Outside>) -> Self {
        let outside = record.map(|record| record.paths_of(mount)).unwrap_or_default();
        let unique = || {
            let found = Path::new(&format!("{}/", mount.point)).metadata().ok();
            let mark = found.as_ref().and_then(folder_mark);
            let name = ids::digest(format!("{} {} {mark:?}", mount.device, mount.root));
            format!("/container-{}{}", &name[..8], mount.point)
        };
        let is_from_machine = !mount.root.is_empty() || mount.device.contains('/');
        Self {
            inside: mount.point.clone(),
            stored: match record {
                Some(_) => outside.first().cloned().unwrap_or_else(unique),
                None => mount.point.clone(),
            },
            is_unplaced: outside.is_empty() && is_from_machine && !mount.point.is_empty(),
            outside,
        }
    }
}
