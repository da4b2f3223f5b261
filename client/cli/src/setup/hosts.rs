//! What setup needs to know of a host and its plugins.

mod table;

use serde_json::Value;

pub use table::HOSTS;

pub const MARKETPLACE: &str = "ctxmgr";

pub struct Host {
    pub id: &'static str,
    pub title: &'static str,
    pub program: &'static str,
    /// An editor's program is often not on PATH, so its settings folder counts as finding it.
    pub is_editor: bool,
    pub config: Config,
    /// The user's settings file, within the host's folder.
    pub settings: &'static str,
    pub mechanism: Mechanism,
    /// The first one has the hooks.
    pub plugins: &'static [Plugin],
    /// Where `--hooks-only` writes, within the project.
    pub project_file: &'static str,
    /// A hook has one command for all systems, and on Windows PowerShell runs it.
    pub powershell_runs_command: bool,
    /// Settings, as JSON pointers, with the value that keeps our hooks from running.
    pub off_switches: &'static [(&'static str, bool)],
}

/// Where a host keeps its own files.
pub enum Config {
    /// Under the user's home, unless the variable names the folder.
    Folder { name: &'static str, variable: Option<&'static str> },
    /// Under the user's home, unless the variable names another home.
    FolderInHome { name: &'static str, variable: &'static str },
    /// One folder for each edition, and for the remote server.
    VsCode,
}

/// How a host is given a plugin.
pub enum Mechanism {
    /// By its own commands, from the marketplace that setup writes.
    Marketplace(PluginCommands),
    /// It loads what is in this folder within its own.
    Folder(&'static str),
    /// Its settings list the folders to load.
    Setting,
}

/// How a host's `plugin` commands differ.
pub struct PluginCommands {
    pub manifest: Source,
    pub install: &'static str,
    pub update: &'static str,
    /// Makes `plugin marketplace remove` take the marketplace's plugins with it.
    pub removal_options: &'static [&'static str],
    /// For a host where no option does that.
    pub remove: Option<&'static str>,
    /// Reads the folder from an entry of `plugin marketplace list --json`.
    pub marketplace_folder: fn(&Value) -> Option<&str>,
    /// Reads `name@marketplace` from an entry of `plugin list --json`.
    pub plugin_id: fn(&Value) -> Option<String>,
}

pub struct Plugin {
    pub name: &'static str,
    pub folder: &'static str,
    pub files: &'static [Source],
}

/// A file of the repository. It has the same path in the marketplace that setup writes.
pub struct Source {
    pub path: &'static str,
    pub text: &'static str,
    pub role: Role,
}

/// What setup fills in.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Verbatim,
    /// May also declare MCP servers.
    Manifest,
    Hooks,
    McpServers,
}

impl Source {
    pub fn json(&self) -> Value {
        serde_json::from_str(self.text).expect("tests parse every embedded file")
    }
}

impl Host {
    pub fn hooks(&self) -> &'static Source {
        let hooks = self.plugins[0].files.iter().find(|file| file.role == Role::Hooks);
        hooks.expect("tests render every host's hooks")
    }
}

pub fn named(id: &str) -> Option<&'static Host> {
    HOSTS.iter().find(|host| host.id == id)
}
