//! The hosts that setup can connect. A new host, plugin or plugin file is one entry here.

use serde_json::Value;

pub const MARKETPLACE: &str = "ctxmgr";

pub struct Host {
    pub id: &'static str,
    pub title: &'static str,
    pub program: &'static str,
    /// The host's own folder, under the user's home unless the variable names another.
    pub config_dir: &'static str,
    pub config_variable: &'static str,
    pub marketplace: Source,
    pub plugins: &'static [Plugin],
    /// Makes `plugin marketplace remove` take the marketplace's plugins with it.
    pub removal_options: &'static [&'static str],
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
    Manifest,
    Hooks,
    McpServers,
}

macro_rules! source {
    ($role:ident, $path:expr) => {
        Source {
            path: $path,
            text: include_str!(concat!("../../../../", $path)),
            role: Role::$role,
        }
    };
}

macro_rules! plugin {
    ($name:literal in $folder:literal { $($file:literal: $role:ident,)+ }) => {
        Plugin { name: $name, folder: $folder, files: &[$(source!($role, concat!($folder, "/", $file))),+] }
    };
}

/// A skill's command starts with its plugin's name, so `/copilot:resume` needs a plugin of its own.
/// Both hosts read this layout.
const SKILLS: Plugin = plugin!("copilot" in "plugins/copilot-skills" {
    ".claude-plugin/plugin.json": Manifest,
    "skills/decisions/SKILL.md": Verbatim,
    "skills/pulse/SKILL.md": Verbatim,
    "skills/resume/SKILL.md": Verbatim,
    "skills/snapshot/SKILL.md": Verbatim,
});

pub static HOSTS: &[Host] = &[
    Host {
        id: "claude-code",
        title: "Claude Code",
        program: "claude",
        config_dir: ".claude",
        config_variable: "CLAUDE_CONFIG_DIR",
        marketplace: source!(Verbatim, ".claude-plugin/marketplace.json"),
        plugins: &[
            plugin!("contextmanager" in "plugins/claude-code" {
                ".claude-plugin/plugin.json": Manifest,
                ".mcp.json": McpServers,
                "hooks/hooks.json": Hooks,
            }),
            SKILLS,
        ],
        removal_options: &[],
        marketplace_folder: |entry| entry["path"].as_str(),
        plugin_id: |entry| {
            // A copy installed for one project does not serve the others.
            entry["id"].as_str().filter(|_| entry["scope"] == "user").map(str::to_owned)
        },
    },
    Host {
        id: "copilot-cli",
        title: "Copilot CLI",
        program: "copilot",
        config_dir: ".copilot",
        config_variable: "COPILOT_HOME",
        marketplace: source!(Verbatim, ".github/plugin/marketplace.json"),
        plugins: &[
            plugin!("contextmanager" in "plugins/copilot-cli" {
                "plugin.json": Manifest,
                ".mcp.json": McpServers,
                "hooks.json": Hooks,
            }),
            SKILLS,
        ],
        removal_options: &["--force"],
        marketplace_folder: |entry| entry["source"].as_str()?.strip_prefix("Local: "),
        plugin_id: |entry| {
            Some(format!("{}@{}", entry["name"].as_str()?, entry["marketplace"].as_str()?))
        },
    },
];

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::super::marketplace::files_under;
    use super::*;

    fn parsed(source: &Source) -> Value {
        serde_json::from_str(source.text).unwrap()
    }

    #[test]
    fn every_file_of_a_plugin_is_embedded() {
        let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        for plugin in HOSTS.iter().flat_map(|host| host.plugins) {
            let mut on_disk = files_under(&repository.join(plugin.folder));
            let mut embedded: Vec<_> =
                plugin.files.iter().map(|file| repository.join(file.path)).collect();
            on_disk.sort();
            embedded.sort();
            assert_eq!(embedded, on_disk);
        }
    }

    #[test]
    fn every_skill_carries_the_mark() {
        for skill in SKILLS.files.iter().filter(|file| file.role != Role::Manifest) {
            assert!(skill.text.contains(ctxmgr_core::text::SKILL_MARK), "{}", skill.path);
        }
    }

    #[test]
    fn the_manifests_agree_with_the_table_and_the_crate_version() {
        for host in HOSTS {
            let marketplace = parsed(&host.marketplace);
            assert_eq!(marketplace["name"], MARKETPLACE);
            let listed = marketplace["plugins"].as_array().unwrap();
            assert_eq!(listed.len(), host.plugins.len());
            for (entry, plugin) in listed.iter().zip(host.plugins) {
                assert_eq!(entry["name"], plugin.name);
                assert_eq!(entry["source"], format!("./{}", plugin.folder));
                let manifest =
                    parsed(plugin.files.iter().find(|file| file.role == Role::Manifest).unwrap());
                assert_eq!(manifest["name"], plugin.name);
                assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
            }
        }
    }
}
