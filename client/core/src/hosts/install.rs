//! Declares how a host is given our plugin. `ctxmgr setup` acts on these declarations.

use serde_json::Value;

/// The name of the plugin marketplace that setup writes.
pub const MARKETPLACE: &str = "ctxmgr";

/// Embeds a file of the repository as a [`Source`].
macro_rules! source {
    ($role:ident, $path:expr) => {
        $crate::hosts::install::Source {
            path: $path,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../", $path)),
            role: $crate::hosts::install::Role::$role,
        }
    };
}

/// Embeds a folder of the repository as a [`Plugin`], given the [`Role`] of each file.
macro_rules! plugin {
    ($name:literal in $folder:literal { $($file:literal: $role:ident,)+ }) => {
        $crate::hosts::install::Plugin {
            name: $name,
            folder: $folder,
            files: &[$($crate::hosts::install::source!($role, concat!($folder, "/", $file))),+],
        }
    };
}

pub(super) use {plugin, source};

/// The plugin with our skills. A skill's command starts with its plugin's name, so
/// `/copilot:resume` needs a plugin of its own.
pub const SKILLS: Plugin = plugin!("copilot" in "plugins/copilot-skills" {
    ".claude-plugin/plugin.json": Manifest,
    ".cursor-plugin/plugin.json": Manifest,
    "skills/decisions/SKILL.md": Verbatim,
    "skills/pulse/SKILL.md": Verbatim,
    "skills/resume/SKILL.md": Verbatim,
    "skills/snapshot/SKILL.md": Verbatim,
});

/// What a user must usually do after a project's hook file has changed.
const TRUST_FOLDER: &str = "Trust this folder if it asks. It skips the hooks of an untrusted one.";

/// What setup needs to know of one host.
pub struct Install {
    /// An editor's program is often not on PATH, so its settings folder counts as finding it.
    pub is_editor: bool,
    /// The user's settings file, or else our script, within the host's folder.
    pub settings: &'static str,
    /// The folder, within the host's, in which each profile has a folder with its own settings.
    pub profiles: Option<&'static str>,
    /// For a host that asks before every MCP call: what its list of allowed tools has before the
    /// name of one of ours.
    pub permission_prefix: Option<&'static str>,
    pub mechanism: Mechanism,
    /// The first plugin has the hooks.
    pub plugins: &'static [Plugin],
    /// The file that `--hooks-only` writes, within the project.
    pub project_file: &'static str,
    pub shell: Shell,
    /// Settings, as JSON pointers, each with the value that keeps our hooks from running.
    pub off_switches: &'static [(&'static str, bool)],
    /// Returns what the user must still do for the plugin to work, given whether setup has just
    /// changed it and the content of each settings file.
    pub plugin_step: fn(is_changed: bool, settings: &[&Value]) -> Option<&'static str>,
    /// What the user must do after the project's hook file has changed.
    pub project_step: &'static str,
}

/// How a host starts a hook's command.
#[derive(Clone, Copy, PartialEq)]
pub enum Shell {
    /// A hook has a command for each system.
    PerSystem,
    /// A hook has one command, which PowerShell runs on Windows.
    PowerShellOnWindows,
    /// The same, but the payload is joined to the command: as a here-document after it, or on
    /// Windows as a pipeline before it.
    JoinsPayload,
    /// On Windows it may be bash or PowerShell. A hook that has `args` is started without either.
    EitherOnWindows,
}

/// The script that hosts' own scripts import. Setup writes the two as one file.
pub const FORWARDER: Source = source!(Verbatim, "plugins/shared/forward.js");

impl Install {
    /// What most hosts have in common. A host overrides the rest.
    pub(super) const USUAL: Self = Self {
        is_editor: false,
        settings: "settings.json",
        profiles: None,
        permission_prefix: None,
        mechanism: Mechanism::Setting,
        plugins: &[],
        project_file: "",
        shell: Shell::PerSystem,
        off_switches: &[],
        plugin_step: |_, _| None,
        project_step: TRUST_FOLDER,
    };

    /// Returns the plugin's hook file.
    pub fn hooks(&self) -> &'static Source {
        let hooks = self.plugins[0].files.iter().find(|file| file.role == Role::Hooks);
        hooks.expect("tests render every host's hooks")
    }
}

/// How a host is given a plugin.
pub enum Mechanism {
    /// Its own commands install the plugin, from the marketplace that setup writes.
    Marketplace(PluginCommands),
    /// It loads the plugins in this subfolder of its own folder.
    Folder(&'static str),
    /// Its settings list the folders to load.
    Setting,
    /// It loads this one file of JavaScript, and has no other plugin.
    Script(Source),
}

/// How a host's `plugin` commands differ.
pub struct PluginCommands {
    /// The file that lists the marketplace's plugins for this host.
    pub manifest: Source,
    /// The variable that names the folder on which they work.
    pub folder_variable: &'static str,
    /// The subcommand that installs and enables a plugin.
    pub install: &'static str,
    /// The subcommand that brings an installed plugin up to date.
    pub update: &'static str,
    /// Makes `plugin marketplace remove` take the marketplace's plugins with it.
    pub removal_options: &'static [&'static str],
    /// The subcommand that removes one plugin, for a host where no option does that.
    pub remove: Option<&'static str>,
    /// Reads the folder from an entry of `plugin marketplace list --json`.
    pub marketplace_folder: fn(&Value) -> Option<&str>,
    /// Reads `name@marketplace` from an entry of `plugin list --json`.
    pub plugin_id: fn(&Value) -> Option<String>,
}

/// A plugin folder of the repository, embedded in the program.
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

/// What a plugin file is for, which decides what setup fills in.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// It is copied as it is.
    Verbatim,
    /// It gets the version, and the path of any MCP server that it declares.
    Manifest,
    /// It gets the hook shim's path.
    Hooks,
    /// It gets the MCP proxy's path.
    McpServers,
}

impl Source {
    /// Parses the file, which must not be [`Role::Verbatim`] text.
    pub fn json(&self) -> Value {
        serde_json::from_str(self.text).expect("tests parse every embedded file")
    }
}

/// Whether a key in a host's settings names our marketplace, one of its plugins or their hooks.
pub fn is_our_key(key: &str) -> bool {
    let plugin = key.split(':').next().unwrap_or_default();
    key == MARKETPLACE || plugin.split_once('@').is_some_and(|(_, from)| from == MARKETPLACE)
}

/// The step that an editor needs after its plugin has changed.
pub(super) fn reload_window(is_changed: bool, _: &[&Value]) -> Option<&'static str> {
    is_changed.then_some("Run Developer: Reload Window in open windows.")
}
