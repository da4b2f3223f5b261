//! Plugins that setup puts in a host's own folder, as a folder or as one script.

use std::fs;
use std::path::Path;

use super::{pretend_installed, read, setup, uninstall, world};
use crate::support::World;
use crate::support::stored::sorted;

/// Each host's program, the variable that names its folder, and its plugin within that.
const HOSTS: [(&str, &str, &str); 4] = [
    ("qwen", "QWEN_HOME", "extensions/contextmanager"),
    ("gemini", "GEMINI_CLI_HOME", ".gemini/extensions/contextmanager"),
    ("opencode", "XDG_CONFIG_HOME", "opencode/plugins/contextmanager.js"),
    ("pi", "PI_CODING_AGENT_DIR", "extensions/contextmanager.js"),
];

fn world_with_hosts() -> World {
    let world = world();
    HOSTS.iter().for_each(|(program, ..)| pretend_installed(&world, program));
    world
}

fn names_in(folder: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    sorted(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()))
}

#[test]
fn they_go_with_the_folders_made_for_them_wherever_a_variable_has_put_them() {
    let world = world_with_hosts();
    setup(&world).ok();
    assert_eq!(names_in(world.user_home()), [".config", ".gemini", ".local", ".pi", ".qwen"]);
    let place = |program: &str| world.path("user/made/for").join(program);
    let moved = HOSTS.iter().fold(setup(&world), |run, (it, name, _)| run.env(name, place(it)));
    moved.ok();
    for (program, _, plugin) in HOSTS {
        assert!(place(program).join(plugin).exists(), "{program}");
    }

    uninstall(&world).ok();
    assert_eq!(names_in(world.user_home()), [".local"]);
    assert!(!world.home().root().join("setup-edits.json").exists());
}

#[test]
fn an_empty_folder_that_was_there_before_stays_even_after_an_update() {
    let world = world_with_hosts();
    let folders = ["user/.qwen/extensions", "user/.gemini", "user/.pi/agent/extensions"];
    let folders = folders.map(|folder| world.folder(folder));
    setup(&world).ok();
    world.file("user/.gemini/extensions/contextmanager/retired.md", "");
    setup(&world).ok();
    uninstall(&world).ok();
    folders.iter().for_each(|folder| assert_eq!(names_in(folder), [""; 0], "{folder:?}"));
}

#[test]
fn a_recorded_folder_that_is_gone_or_has_another_plugin_is_only_forgotten() {
    let world = world_with_hosts();
    setup(&world).ok();
    for host in ["user/.qwen", "user/.gemini"] {
        fs::remove_dir_all(world.path(host).join("extensions/contextmanager")).unwrap();
    }
    let other = world.file("user/.qwen/extensions/contextmanager/qwen-extension.json", "{}");
    let report = uninstall(&world).arg("--json").json();
    assert!(!report["changes"].to_string().contains(": remove "), "{report}");
    assert_eq!(read(other), "{}");
    assert_eq!(names_in(world.user_home()), [".local", ".qwen"]);
    assert!(!world.home().root().join("setup-edits.json").exists());
}

#[test]
fn a_folder_without_a_record_is_still_removed() {
    let world = world_with_hosts();
    setup(&world).args(["--host", "gemini-cli"]).ok();
    fs::remove_file(world.home().root().join("setup-edits.json")).unwrap();
    uninstall(&world).ok();
    assert_eq!(names_in(world.path("user/.gemini")), [""; 0]);
}
