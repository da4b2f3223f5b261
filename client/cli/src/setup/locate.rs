//! Finds the hosts, our own programs and the current project.

use std::env;
use std::path::{Path, PathBuf};

use ctxmgr_core::hosts::{HOSTS, Host};
use ctxmgr_core::repository::{self, Repository};
use ctxmgr_core::{Error, Home, Result, autostart, recovery};

use super::program::Program;

/// The absolute paths that the plugins have to name.
pub struct Installation {
    pub ctxmgr: String,
    pub hook: String,
    pub marketplace: String,
    /// Our home, if it is not the default. Some hosts do not pass on a shell's variables.
    pub chosen_home: Option<String>,
}

impl Installation {
    /// Describes the running programs. Fails if one is missing or a path is not Unicode.
    pub fn current(home: &Home) -> Result<Self> {
        let is_default =
            Home::user().is_some_and(|user| user.join(".contextmanager") == home.root());
        Ok(Self {
            ctxmgr: own_program("ctxmgr")?,
            hook: own_program("ctxmgr-hook")?,
            marketplace: unicode(&marketplace(home))?,
            chosen_home: (!is_default).then(|| unicode(home.root())).transpose()?,
        })
    }

    #[cfg(test)]
    pub fn in_folder(folder: &str) -> Self {
        Self {
            ctxmgr: format!("{folder}/ctxmgr"),
            hook: format!("{folder}/ctxmgr-hook"),
            marketplace: "/ours".into(),
            chosen_home: None,
        }
    }
}

/// Returns the folder of the marketplace that setup writes.
pub fn marketplace(home: &Home) -> PathBuf {
    home.installation().join("marketplace")
}

fn own_program(name: &str) -> Result<String> {
    let path = autostart::sibling(name);
    if !path.is_file() {
        let hint = "Install all three binaries with install.sh.";
        return Err(Error::not_found(format!("{} is missing", path.display()), hint));
    }
    unicode(&path)
}

/// Returns a path as text, and fails if it is not Unicode.
pub fn unicode(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        let message =
            format!("{} is not valid Unicode, so a plugin cannot name it", path.display());
        Error::invalid(message, "Choose another folder.")
    })
}

/// Returns every host in the order in which setup lists them, which has the editors last.
pub fn hosts() -> Vec<&'static Host> {
    let mut hosts = HOSTS.to_vec();
    hosts.sort_by_key(|host| host.install.is_editor);
    hosts
}

/// Returns the settings file in each of a host's folders and profiles, whether or not it exists.
pub fn settings_files(host: &Host) -> Vec<PathBuf> {
    let mut folders = host.config_folders();
    let all_profiles = folders.iter().filter_map(|own| Some(own.join(host.install.profiles?)));
    let profiles: Vec<_> = all_profiles.flat_map(|all| recovery::entries(&all)).collect();
    folders.extend(profiles.into_iter().filter(|profile| profile.is_dir()));
    folders.iter().map(|folder| folder.join(host.install.settings)).collect()
}

/// Whether a host is on this machine.
pub fn is_installed(host: &'static Host) -> bool {
    Program::find(host).is_some()
        || (host.install.is_editor && host.config_folders().iter().any(|folder| folder.is_dir()))
}

/// Returns the top of the repository around the working folder, or else that folder. Fails in the
/// home or root folder.
pub fn project() -> Result<PathBuf> {
    let here = env::current_dir().map_err(|error| Error::io("locate", Path::new("."), &error))?;
    let here = repository::real_path(&here);
    let project = Repository::around(&here).map_or(here, |repository| repository.worktree);
    if repository::is_home_or_root(&project) {
        return Err(Error::invalid(
            format!("{} is not a project", project.display()),
            "Run `ctxmgr setup --hooks-only` in the project's folder.",
        ));
    }
    Ok(project)
}
