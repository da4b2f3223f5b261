//! VS Code and Cursor, whose plugins are files and a setting.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{assert_says, parsed, read, setup, uninstall, world};
use crate::support::Run;

const VS_CODE: &str = if cfg!(target_os = "macos") {
    "user/Library/Application Support/Code/User/settings.json"
} else {
    "user/.config/Code/User/settings.json"
};
const CURSOR: &str = "user/.cursor/plugins/local/contextmanager";

#[test]
fn both_are_found_by_their_folders_connected_and_disconnected() {
    let world = world().with_autostart();
    let original = "// Mine\n{\n    \"chat.useHooks\": false,\n    \"chat.pluginLocations\": {\"/mine\": true},\n}";
    let settings = world.file(VS_CODE, original);
    let cursor = world.folder("user/.cursor");
    let said = setup(&world).ok();
    assert_says(&said, &["Codex: not found", "Reload Window", "Set chat.useHooks to true"]);
    assert_eq!(said.matches("a test hook reached the daemon").count(), 2, "{said}");

    for (plugin, file) in [("vscode", "hooks.json"), ("copilot-skills", "skills/resume/SKILL.md")] {
        let folder = world.home().root().join("marketplace/plugins").join(plugin);
        assert!(folder.join(file).is_file());
        assert_says(&read(&settings), &["// Mine", "/mine", &format!("{}: true", json!(folder))]);
    }
    assert!(cursor.join("plugins/local/copilot/skills/pulse/SKILL.md").is_file());
    let again = setup(&world).args(["--json", "--host", "vscode", "--host", "cursor"]).json();
    assert!(again["hosts"].as_array().unwrap().iter().all(|host| host["outcome"] == "unchanged"));

    uninstall(&world).ok();
    assert_eq!(read(settings), original);
    assert_eq!(fs::read_dir(cursor).unwrap().count(), 0);
    assert!(!world.home().root().join("marketplace").exists());
    assert!(world.home().database().exists());
}

#[test]
fn a_home_with_awkward_characters_reaches_the_hook_and_the_server_without_the_variable() {
    let world = world().with_autostart();
    let home = world.path(r#"o'my "home" $HOME `id`"#);
    let world = world.with_env("CONTEXTMANAGER_HOME", &home);
    world.folder("user/.cursor");
    setup(&world).ok();
    let in_editor = |program: &str| Run::new(world.command(program)).env("CONTEXTMANAGER_HOME", "");

    let hook =
        &parsed(world.path(CURSOR).join("hooks/hooks.json"))["hooks"]["beforeSubmitPrompt"][0];
    let prompt = json!({"conversation_id": "c1", "prompt": "Fix the cart."}).to_string();
    in_editor("/bin/sh").args(["-c", hook["command"].as_str().unwrap()]).stdin(prompt).ok();
    world.wait_until_drained();
    assert_eq!(world.records("event").len(), 1);

    let server = &parsed(world.path(CURSOR).join("mcp.json"))["mcpServers"]["cm"];
    let arguments = server["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap());
    let server = in_editor(server["command"].as_str().unwrap()).args(arguments);
    let info =
        crate::support::McpClient::connect(server).call("contextmanager_storage_info", json!({}));
    assert_eq!(info["storageDir"], json!(home));
}

#[test]
fn another_plugin_of_the_same_name_and_a_linked_checkout_are_not_written_to() {
    let world = world();
    let theirs = world.file("user/.cursor/plugins/local/copilot/rules/theirs.mdc", "Be brief.");
    assert_says(&setup(&world).exits(1).stderr, &["local/copilot holds another plugin"]);
    uninstall(&world).ok();
    fs::remove_file(theirs).unwrap();

    let hooks = include_str!("../../../plugins/cursor/hooks/hooks.json");
    let checkout = world.file("checkout/hooks/hooks.json", hooks);
    symlink(world.path("checkout"), world.path(CURSOR)).unwrap();
    setup(&world).ok();
    assert!(!world.path(CURSOR).is_symlink());
    assert_eq!(read(checkout), hooks);
}

#[test]
fn each_profile_of_vs_code_gets_the_plugin() {
    let world = world();
    let profile = world.file(&VS_CODE.replace("User/", "User/profiles/-5f3a/"), "{}");
    setup(&world).ok();
    assert_says(&read(&profile), &["chat.pluginLocations"]);
    uninstall(&world).ok();
    assert_eq!(read(profile), "{}");
}

#[test]
fn cursors_hooks_get_a_payload_that_follows_them_as_a_here_document() {
    let world = world().with_autostart();
    let shop = world.folder("shop");
    world.folder("user/.cursor");
    setup(&world).ok();
    setup(&world).args(["--hooks-only", "--host", "cursor"]).dir(&shop).ok();
    let files = [world.path(CURSOR).join("hooks/hooks.json"), shop.join(".cursor/hooks.json")];
    for (earlier, file) in files.into_iter().enumerate() {
        let command = parsed(file)["hooks"]["beforeSubmitPrompt"][0]["command"].clone();
        let payload = json!({"conversation_id": format!("c{earlier}"), "prompt": "Fix the cart."});
        let line = format!("{} <<'END'\n{payload}\nEND", command.as_str().unwrap());
        Run::new(world.command("/bin/sh")).args(["-c", &line]).ok();
        world.wait_until_drained();
        assert_eq!(world.records("event").len(), earlier + 1);
    }
}
