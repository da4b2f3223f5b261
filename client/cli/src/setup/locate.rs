//! Where hosts, our own programs and the current project are.

use std::env;
use std::path::{Path, PathBuf};

use ctxmgr_core::repository::{self, Repository};
use ctxmgr_core::{Error, Home, Result, autostart};

use super::hosts::{Config, Host};
use super::program::Program;

const VS_CODE_EDITIONS: [&str; 2] = ["Code", "Code - Insiders"];
const VS_CODE_SERVERS: [&str; 2] = [".vscode-server", ".vscode-server-insiders"];

/// What the plugins have to name, as absolute paths.
pub struct Installation {
    pub ctxmgr: String,
    pub hook: String,
    pub marketplace: String,
    /// Only when it is not the default. Editors and Codex do not pass on a shell's variables.
    pub chosen_home: Option<String>,
}

impl Installation {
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

pub fn marketplace(home: &Home) -> PathBuf {
    home.root().join("marketplace")
}

fn own_program(name: &str) -> Result<String> {
    let path = autostart::sibling(name);
    if !path.is_file() {
        let hint = "Install all three binaries with install.sh.";
        return Err(Error::not_found(format!("{} is missing", path.display()), hint));
    }
    unicode(&path)
}

pub fn unicode(path: &Path) -> Result<String> {
    path.to_str().map(str::to_owned).ok_or_else(|| {
        let message =
            format!("{} is not valid Unicode, so a plugin cannot name it", path.display());
        Error::invalid(message, "Choose another folder.")
    })
}

/// The folders of a host's own files, whether or not they exist. Only VS Code has several.
pub fn config_folders(host: &Host) -> Vec<PathBuf> {
    let chosen = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let folder = match host.config {
        Config::Folder { name, variable } => {
            variable.and_then(chosen).or_else(|| Some(Home::user()?.join(name)))
        }
        Config::FolderInHome { name, variable } => {
            chosen(variable).or_else(Home::user).map(|home| home.join(name))
        }
        Config::VsCode => return vs_code_folders(),
    };
    folder.and_then(|folder| std::path::absolute(folder).ok()).into_iter().collect()
}

fn vs_code_folders() -> Vec<PathBuf> {
    let Some(dirs) = directories::BaseDirs::new() else { return Vec::new() };
    let editions = VS_CODE_EDITIONS.map(|name| dirs.config_dir().join(name).join("User"));
    let servers = VS_CODE_SERVERS.map(|name| dirs.home_dir().join(name).join("data/Machine"));
    let in_use: Vec<_> =
        editions.iter().chain(&servers).filter(|folder| folder.is_dir()).cloned().collect();
    if in_use.is_empty() { editions[..1].to_vec() } else { in_use }
}

pub fn settings_files(host: &Host) -> Vec<PathBuf> {
    config_folders(host).iter().map(|folder| folder.join(host.settings)).collect()
}

pub fn is_installed(host: &'static Host) -> bool {
    Program::find(host).is_some()
        || (host.is_editor && config_folders(host).iter().any(|folder| folder.is_dir()))
}

/// The top of the repository around the working folder, or else that folder.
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
