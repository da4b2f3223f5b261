//! Keeps the plugin folders up to date, in our marketplace or in a host's own folder.

use std::fs;
use std::path::{Path, PathBuf};

use ctxmgr_core::hosts::Host;
use ctxmgr_core::hosts::install::{Mechanism, Plugin, Role};
use ctxmgr_core::{Error, ErrorKind, Home, Result};

use super::locate::Installation;
use super::render;

/// How one host's plugin files differ from what they should be.
pub struct Refresh {
    /// The folder that holds the plugins.
    pub folder: PathBuf,
    /// Whether the host's hooks were there already.
    pub existed: bool,
    /// Plugin folders that are links, as to a checkout, which must not be written through.
    links: Vec<PathBuf>,
    outdated: Vec<(PathBuf, String)>,
    /// Files that another version left. The host would go on loading them.
    obsolete: Vec<PathBuf>,
}

impl Refresh {
    /// Returns `None` if the files are up to date. Fails if another plugin is in our place.
    pub fn needed(host: &Host, installation: &Installation) -> Result<Option<Self>> {
        let marketplace = Path::new(&installation.marketplace);
        let (mut wanted, mut obsolete, mut links) = (Vec::new(), Vec::new(), Vec::new());
        if let Mechanism::Marketplace(commands) = &host.install.mechanism {
            let manifest = &commands.manifest;
            wanted.push((marketplace.join(manifest.path), manifest.text.to_owned()));
        }
        for plugin in host.install.plugins {
            let folder = place(host, plugin, marketplace);
            if matches!(host.install.mechanism, Mechanism::Folder(_)) && is_foreign(plugin, &folder)
            {
                return Err(Error::new(
                    ErrorKind::Conflict,
                    format!("{} holds another plugin, so it was left alone", folder.display()),
                    format!("Move it away, then run `ctxmgr setup --host {}`.", host.name),
                ));
            }
            for file in plugin.files {
                let path = folder.join(&file.path[plugin.folder.len() + 1..]);
                wanted.push((path, render::text(host, plugin, file, installation)));
            }
            if folder.is_symlink() {
                links.push(folder);
            } else {
                obsolete.extend(files_under(&folder));
            }
        }
        obsolete.retain(|found| wanted.iter().all(|(path, _)| path != found));
        if links.is_empty() {
            wanted.retain(|(path, text)| !fs::read(path).is_ok_and(|had| had == text.as_bytes()));
        }
        Ok((!wanted.is_empty() || !obsolete.is_empty()).then(|| Self {
            folder: loaded_from(host).unwrap_or_else(|| marketplace.into()),
            existed: place(host, &host.install.plugins[0], marketplace).exists(),
            links,
            outdated: wanted,
            obsolete,
        }))
    }

    /// Writes the outdated files and removes the obsolete ones.
    pub fn apply(&self) -> Result<()> {
        self.links.iter().try_for_each(|link| remove(link))?;
        for (path, text) in &self.outdated {
            Home::write_file(path, text)?;
        }
        for path in &self.obsolete {
            fs::remove_file(path).map_err(|error| Error::io("remove", path, &error))?;
        }
        Ok(())
    }
}

fn loaded_from(host: &Host) -> Option<PathBuf> {
    let Mechanism::Folder(within) = host.install.mechanism else { return None };
    Some(host.config_folders().first()?.join(within))
}

/// Returns the folder in which setup puts a plugin.
pub fn place(host: &Host, plugin: &Plugin, marketplace: &Path) -> PathBuf {
    loaded_from(host).map_or_else(|| marketplace.join(plugin.folder), |all| all.join(plugin.name))
}

/// Returns the plugin folders of a host that exist and are ours.
pub fn installed(host: &Host, marketplace: &Path) -> Vec<PathBuf> {
    let ours = |plugin| Some(place(host, plugin, marketplace)).filter(|it| is_ours(plugin, it));
    host.install.plugins.iter().filter_map(ours).collect()
}

/// Whether a folder exists and holds no other plugin than this one.
pub fn is_ours(plugin: &Plugin, folder: &Path) -> bool {
    folder.exists() && !is_foreign(plugin, folder)
}

/// A folder of the same name is ours if it is empty or still has a file that only we write.
fn is_foreign(plugin: &Plugin, folder: &Path) -> bool {
    let is_recognised = plugin.files.iter().any(|file| {
        let path = folder.join(&file.path[plugin.folder.len() + 1..]);
        let text = fs::read_to_string(path).unwrap_or_default();
        match file.role {
            Role::Hooks => text.contains("ctxmgr-hook"),
            Role::Manifest => text.contains(&file.json()["description"].to_string()),
            _ => text.contains(ctxmgr_core::text::SKILL_MARK),
        }
    });
    !is_recognised && !files_under(folder).is_empty()
}

/// Removes a folder with all in it, or a link without what it points to.
pub fn remove(folder: &Path) -> Result<()> {
    fs::remove_dir_all(folder).map_err(|error| Error::io("remove", folder, &error))
}

/// Removes the folders from `from` upwards that are empty, and stops before `top`.
pub fn prune(from: &Path, top: &Path) {
    for folder in from.ancestors().take_while(|folder| *folder != top && folder.starts_with(top)) {
        let _ = fs::remove_dir(folder);
    }
}

/// Lists the files at any depth. It follows no link below `folder`.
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
    use ctxmgr_core::hosts::HOSTS;

    use super::*;

    #[test]
    fn a_refresh_undoes_what_another_version_left() {
        let folder = tempfile::tempdir().unwrap();
        let marketplace = folder.path().to_str().unwrap().into();
        let installation = Installation { marketplace, ..Installation::in_folder("/bin") };
        let needed = || Refresh::needed(HOSTS[0], &installation).unwrap();
        needed().unwrap().apply().unwrap();
        assert!(needed().is_none());

        let plugin = folder.path().join(HOSTS[0].install.plugins[0].folder);
        fs::write(plugin.join(".mcp.json"), "{}").unwrap();
        fs::write(plugin.join("retired.md"), "").unwrap();
        needed().unwrap().apply().unwrap();
        assert!(needed().is_none());
        assert!(!plugin.join("retired.md").exists());
    }
}
