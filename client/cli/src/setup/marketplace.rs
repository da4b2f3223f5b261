//! The marketplace folder that setup keeps in the ContextManager home.

use std::fs;
use std::path::{Path, PathBuf};

use ctxmgr_core::{Error, Home, Result};

use super::hosts::Host;
use super::render::{self, Programs};

/// How one host's part of the folder differs from what it should be.
pub struct Refresh {
    pub folder: PathBuf,
    outdated: Vec<(PathBuf, String)>,
    /// Left by another version. The host would go on loading them.
    obsolete: Vec<PathBuf>,
}

impl Refresh {
    pub fn needed(folder: &Path, host: &Host, programs: &Programs) -> Option<Self> {
        let mut wanted =
            vec![(folder.join(host.marketplace.path), host.marketplace.text.to_owned())];
        let mut obsolete = Vec::new();
        for plugin in host.plugins {
            let rendered = |file| render::text(plugin, file, programs);
            wanted.extend(plugin.files.iter().map(|file| (folder.join(file.path), rendered(file))));
            obsolete.extend(files_under(&folder.join(plugin.folder)));
        }
        obsolete.retain(|found| wanted.iter().all(|(path, _)| path != found));
        wanted.retain(|(path, text)| !fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes()));
        (!wanted.is_empty() || !obsolete.is_empty()).then(|| Self {
            folder: folder.into(),
            outdated: wanted,
            obsolete,
        })
    }

    pub fn apply(&self) -> Result<()> {
        for (path, text) in &self.outdated {
            Home::write_file(path, text)?;
        }
        for path in &self.obsolete {
            fs::remove_file(path).map_err(|error| Error::io("remove", path, &error))?;
        }
        Ok(())
    }
}

pub fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            files.extend(files_under(&entry.path()));
        } else {
            files.push(entry.path());
        }
    }
    files
}

#[cfg(test)]
mod tests {
    use super::super::hosts::HOSTS;
    use super::*;

    #[test]
    fn a_refresh_undoes_what_another_version_left() {
        let folder = tempfile::tempdir().unwrap();
        let programs = Programs { ctxmgr: "/bin/ctxmgr".into(), hook: "/bin/ctxmgr-hook".into() };
        let needed = || Refresh::needed(folder.path(), &HOSTS[0], &programs);
        needed().unwrap().apply().unwrap();
        assert!(needed().is_none());

        let plugin = folder.path().join(HOSTS[0].plugins[0].folder);
        fs::write(plugin.join(".mcp.json"), "{}").unwrap();
        fs::write(plugin.join("retired.md"), "").unwrap();
        needed().unwrap().apply().unwrap();
        assert!(needed().is_none());
        assert!(!plugin.join("retired.md").exists());
    }
}
