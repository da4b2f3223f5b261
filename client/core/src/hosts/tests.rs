//! Checks the declarations against the plugins, and that no other code singles out a host.

use std::path::{Path, PathBuf};

use super::install::{MARKETPLACE, Mechanism, Role, SKILLS};
use super::*;

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap()
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap);
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

/// Text that marks a line which has a host's name only as that of an editor's terminal.
const NOT_A_CHOICE: [&str; 2] = ["TerminalKind", "TERM_PROGRAM"];

#[test]
fn no_code_outside_a_hosts_folder_has_its_name() {
    let own = repository().join("client/core/src/hosts");
    let folders: Vec<_> = HOSTS.iter().map(|host| own.join(host.name.replace('-', "_"))).collect();
    assert!(folders.iter().all(|folder| folder.is_dir()), "{folders:?}");
    let names = HOSTS.iter().flat_map(|host| [host.name, host.origin, host.label]);
    let literals: Vec<_> = names.map(|name| format!("\"{name}\"")).collect();

    let mut files = ["client/cli/src", "client/core/src", "daemon/src", "hook-shim/src"]
        .map(|folder| files_under(&repository().join(folder)))
        .concat();
    files.retain(|file| {
        // Another tool's data is found within the folders of the one host that it was made for.
        let is_exempt = ["tests.rs", "fuzz.rs"].iter().any(|name| file.ends_with(name))
            || file.parent().is_some_and(|folder| folder.ends_with("foreign"))
            || folders.iter().any(|folder| file.starts_with(folder));
        file.extension().is_some_and(|end| end == "rs") && !is_exempt
    });
    let mut found = Vec::new();
    for file in files {
        let text = std::fs::read_to_string(&file).unwrap();
        let is_test = |line: &&str| line.trim() == "#[test]" || line.starts_with("mod tests {");
        let lines = text.lines().take_while(|line| !is_test(line));
        let lines = lines.filter(|line| literals.iter().any(|literal| line.contains(literal)));
        let lines = lines.filter(|line| !NOT_A_CHOICE.iter().any(|text| line.contains(text)));
        found.extend(lines.map(|line| format!("{}: {}", file.display(), line.trim())));
    }
    assert!(found.is_empty(), "Declare the difference in `Host` instead: {found:#?}");
}

#[test]
fn every_file_of_a_plugin_is_embedded() {
    let repository = repository();
    for plugin in HOSTS.iter().flat_map(|host| host.install.plugins) {
        let mut on_disk = files_under(&repository.join(plugin.folder));
        let mut embedded: Vec<_> =
            plugin.files.iter().map(|file| repository.join(file.path)).collect();
        on_disk.sort();
        embedded.sort();
        assert_eq!(embedded, on_disk);
    }
}

#[test]
fn every_host_that_has_agents_gets_the_same_one() {
    let files = HOSTS.iter().flat_map(|host| host.install.plugins).flat_map(|it| it.files);
    let agents: Vec<_> = files.filter(|file| file.path.contains("/agents/orchestrate.")).collect();
    assert_eq!(agents.len(), 5);
    assert!(agents.iter().all(|agent| agent.text == agents[0].text));
}

#[test]
fn every_skill_carries_the_mark() {
    for skill in SKILLS.files.iter().filter(|file| file.role != Role::Manifest) {
        assert!(skill.text.contains(crate::text::SKILL_MARK), "{}", skill.path);
    }
}

#[test]
fn the_manifests_agree_with_the_declarations_and_the_crate_version() {
    for host in HOSTS {
        for plugin in host.install.plugins {
            for manifest in plugin.files.iter().filter(|file| file.role == Role::Manifest) {
                assert_eq!(manifest.json()["name"], plugin.name);
                assert_eq!(manifest.json()["version"], env!("CARGO_PKG_VERSION"));
            }
        }
        let Mechanism::Marketplace(commands) = &host.install.mechanism else { continue };
        let marketplace = commands.manifest.json();
        assert_eq!(marketplace["name"], MARKETPLACE);
        let listed = marketplace["plugins"].as_array().unwrap();
        assert_eq!(listed.len(), host.install.plugins.len());
        for (entry, plugin) in listed.iter().zip(host.install.plugins) {
            assert_eq!(entry["name"], plugin.name);
            let source = entry["source"].get("path").unwrap_or(&entry["source"]);
            assert_eq!(*source, format!("./{}", plugin.folder));
        }
    }
}

#[test]
fn the_commands_of_gemini_cli_say_what_the_skills_say() {
    let commands = named("gemini-cli").unwrap().install.plugins[0].files;
    for skill in SKILLS.files.iter().filter(|file| file.role != Role::Manifest) {
        let name = format!("/{}.toml", skill.path.rsplit('/').nth(1).unwrap());
        let command = commands.iter().find(|file| file.path.ends_with(&name)).unwrap();
        let command: toml_edit::DocumentMut = command.text.parse().unwrap();
        let [description, prompt] =
            ["description", "prompt"].map(|key| command[key].as_str().unwrap());
        assert!(skill.text.ends_with(&format!("{description}\n---\n\n{prompt}")), "{name}");
    }
}

#[test]
fn the_scripts_submit_the_nudge_that_the_daemon_knows() {
    assert!(install::FORWARDER.text.contains(&format!("NUDGE = \"{}\";", mail::NUDGE)));
}
