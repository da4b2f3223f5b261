//! Records the plugin folders that setup puts in a host's own folder, and takes them back. The
//! variable that named the host's folder need not be set by then.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use ctxmgr_core::hosts::Host;
use ctxmgr_core::hosts::install::Mechanism;
use ctxmgr_core::repository::real_path;
use ctxmgr_core::{Home, Result};

use super::edit::undo::{self, Record};
use super::{folder, locate};

/// A folder in which setup has put a plugin, or would put it now.
pub struct Placed {
    pub path: PathBuf,
    /// Whether it is still there, and holds no other plugin.
    pub is_ours: bool,
    /// The folder below which empty ones go with it.
    existing_folder: PathBuf,
}

/// Returns where a host's plugins belong now. A plugin folder that is a link is not followed.
fn places(host: &Host, home: &Home) -> Vec<PathBuf> {
    if !matches!(host.install.mechanism, Mechanism::Folder(_)) {
        return Vec::new();
    }
    let marketplace = locate::marketplace(home);
    let real = |plugin| {
        let path = folder::place(host, plugin, &marketplace);
        Some(real_path(path.parent()?).join(path.file_name()?))
    };
    host.install.plugins.iter().filter_map(real).collect()
}

/// Records where a host's plugins are about to be written. An earlier record of a folder stays.
pub fn record(host: &Host, home: &Home) -> Result<()> {
    for path in places(host, home) {
        let records = undo::read(home)?;
        if !records.contains_key(&path) {
            let nearest = path.ancestors().skip(1).find(|up| up.is_dir()).unwrap_or(&path);
            let record = Record::new(host.name, None, undo::folder_before_setup(&records, nearest));
            undo::set(home, path, Some(record))?;
        }
    }
    Ok(())
}

/// Returns a host's recorded folders, and those of ours that were installed without a record.
pub fn all(host: &Host, home: &Home) -> Result<Vec<Placed>> {
    let mut records = undo::read(home)?;
    records.retain(|_, record| record.host == host.name && record.part.is_none());
    let paths: BTreeSet<_> = records.keys().cloned().chain(places(host, home)).collect();
    let own_folder = host.config_folders().first().map(|own| real_path(own));
    let placed = |path: PathBuf| {
        let is_ours = holds_our_plugin(host, &path);
        let recorded = records.get(&path).map(|record| record.existing_folder.clone());
        let existing_folder = recorded.or_else(|| own_folder.clone().filter(|_| is_ours))?;
        Some(Placed { path, is_ours, existing_folder })
    };
    Ok(paths.into_iter().filter_map(placed).collect())
}

fn holds_our_plugin(host: &Host, path: &Path) -> bool {
    let mut plugins = host.install.plugins.iter();
    plugins.any(|plugin| path.ends_with(plugin.name) && folder::is_ours(plugin, path))
}

impl Placed {
    /// Removes the folder if it is ours, then the empty ones that were made for it, then its record.
    pub fn take_back(&self, home: &Home) -> Result<()> {
        if self.is_ours {
            folder::remove(&self.path)?;
        }
        folder::prune(&self.path, &self.existing_folder);
        undo::set(home, self.path.clone(), None)
    }
}
