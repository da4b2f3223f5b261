//! `--hooks-only`, and giving the files back.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::{assert_says, parsed, read, setup, uninstall, world};
use crate::support::{Run, World};

const SETTINGS: &str = "shop/.claude/settings.json";
const FILES: [(&str, &str); 6] = [
    ("claude-code", ".claude/settings.json"),
    ("copilot-cli", ".github/hooks/contextmanager-copilot-cli-hooks.json"),
    ("codex", ".codex/hooks.json"),
    ("gemini-cli", ".gemini/settings.json"),
    ("vscode", ".github/hooks/contextmanager-hooks.json"),
    ("cursor", ".cursor/hooks.json"),
];

fn hooks_only(world: &World, host: &str) -> Run {
    setup(world).args(["--hooks-only", "--host", host]).dir(world.folder("shop"))
}

#[test]
fn every_hosts_file_can_be_committed_reaches_the_daemon_and_goes_without_trace() {
    let world = world().with_autostart();
    let shop = world.folder("shop");
    for (host, file) in FILES {
        let report = hooks_only(&world, host).arg("--json").json();
        assert_eq!(report["hosts"][0]["hookReachedDaemon"], true, "{report}");
        let text = read(shop.join(file));
        assert!(!text.contains(world.path("").to_str().unwrap()) && !text.contains("target/"));
        assert_eq!(hooks_only(&world, host).arg("--json").json()["hosts"][0]["changes"], json!([]));
    }
    let nothing = json!({"projects": 0, "sessions": 0, "events": 0, "memories": 0});
    assert_eq!(world.status()["counts"], nothing);
    assert_eq!(world.files_containing("setup-probe"), [] as [std::path::PathBuf; 0]);

    let command = &parsed(shop.join(FILES[3].1))["hooks"]["BeforeAgent"][0]["hooks"][0]["command"];
    let shell = Run::new(world.command("/bin/sh")).args(["-c", command.as_str().unwrap()]);
    let teammate = shell.env("PATH", "/nonexistent").exits(0);
    assert_eq!((&*teammate.stdout, &*teammate.stderr), ("", ""));

    uninstall(&world).ok();
    assert_eq!(fs::read_dir(shop).unwrap().count(), 0);
    world.ctxmgr(&["status"]).exits(3);
}

#[test]
fn a_hook_that_cannot_find_the_shim_fails_setup() {
    let world = world().with_autostart();
    let ran = hooks_only(&world, "codex").env("PATH", "/nonexistent").exits(1);
    assert_says(&ran.stderr, &["Codex did not reach the daemon", "neither on PATH"]);
}

/// Settings as people type them: any mix of indentation, line ends, comments and other hooks.
fn settings() -> impl Strategy<Value = String> {
    let members = vec![
        r#""env": {"KEY": "plum-otter-41"}"#,
        r#""naïve": [1.50, 1e3, "\u00e9"]"#,
        "/* about */ \"model\" : \"opus\"",
    ];
    let hooks = prop::sample::select(vec![
        r#""other": 1"#,
        r#""hooks": {}"#,
        r#""hooks": null"#,
        r#""hooks": {"Stop": []}"#,
        "\"hooks\": { // none yet\n}",
        r#""hooks": {"Stop": [{"hooks": [{"type": "command", "command": "cargo fmt"}]} /* fmt */]}"#,
    ]);
    let gaps = prop::sample::select(vec!["", " ", "\n  ", "\n\t", " // note\n    "]);
    let members = prop::sample::subsequence(members, 0..=3);
    (members, hooks, gaps, any::<[bool; 4]>()).prop_map(
        |(mut members, hooks, gap, [bom, crlf, trailing_comma, last_newline])| {
            members.insert(members.len() / 2, hooks);
            let when = |flag, text| if flag { text } else { "" };
            let body = members.join(&format!(",{gap}")) + when(trailing_comma, ",");
            let text = format!(
                "{}{{{gap}{body}{gap}}}{}",
                when(bom, "\u{feff}"),
                when(last_newline, "\n")
            );
            if crlf { text.replace('\n', "\r\n") } else { text }
        },
    )
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn settings_keep_their_form_and_come_back(original in settings()) {
        let world = world();
        let path = world.file(SETTINGS, &original);
        let keeps_all = |text: &str| {
            let parts = ["\u{feff}", "// note", "// none yet", "/* about */", "/* fmt */", "cargo fmt", r#"1.50, 1e3, "\u00e9""#];
            parts.iter().all(|part| text.matches(part).count() == original.matches(part).count())
        };
        hooks_only(&world, "claude-code").ok();
        let connected = read(&path);
        prop_assert!(keeps_all(&connected), "{connected}");
        prop_assert_eq!(connected.matches("claude-code Stop ").count(), 1);
        let crlf = if original.contains('\r') { connected.matches('\n').count() } else { 0 };
        prop_assert_eq!(connected.matches("\r\n").count(), crlf);
        prop_assert!(world.files_containing("plum-otter").is_empty());
        hooks_only(&world, "claude-code").ok();
        prop_assert_eq!(&read(&path), &connected);
        uninstall(&world).ok();
        prop_assert_eq!(&read(&path), &original);

        hooks_only(&world, "claude-code").ok();
        fs::write(&path, connected.replacen('{', "{\"later\": 1,", 1)).unwrap();
        uninstall(&world).ok();
        let edited = read(&path);
        prop_assert!(keeps_all(&edited) && edited.contains("later") && !edited.contains("ctxmgr"), "{edited}");
    }
}

#[test]
fn a_link_stays_a_link_and_its_file_keeps_its_permissions_and_indentation() {
    let world = world();
    let original = "{\n\t\"model\": \"opus\"\n}\n";
    let real = world.file("dotfiles/settings.json", original);
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    let link = world.folder("shop/.claude").join("settings.json");
    symlink("../../dotfiles/settings.json", &link).unwrap();
    let text = || {
        assert!(link.is_symlink());
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
        read(&real)
    };
    hooks_only(&world, "claude-code").ok();
    assert_says(&text(), &["\"opus\",\n\t\"hooks\": {\n\t\t\"SessionStart\": [\n\t\t\t{\n"]);
    uninstall(&world).ok();
    assert_eq!(text(), original);
}

#[test]
fn a_file_that_cannot_be_edited_is_left_alone_and_the_other_hosts_are_served() {
    let cases: [(&[u8], &str); 5] = [
        (b"{\n\"hooks\": {", "line 2"),
        (b"[]", "JSON object"),
        (br#"{"hooks": []}"#, "not an object"),
        (br#"{"hooks": {"Stop": "x"}}"#, "not a list"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
    ];
    for (content, cause) in cases {
        let world = world();
        let path = world.file(SETTINGS, content);
        let ran = hooks_only(&world, "claude-code").args(["--host", "cursor"]).exits(1);
        assert_says(&ran.stderr, &[SETTINGS, cause, "left alone"]);
        assert_eq!(fs::read(path).unwrap(), content);
        assert_eq!(parsed(world.path("shop/.cursor/hooks.json"))["version"], 1);
    }
}

#[test]
fn the_old_tools_hooks_are_replaced_and_come_back() {
    let world = world();
    let handler = |command| json!({"type": "command", "command": command});
    let old = handler("bash \"/home/dev/.contextmanager/scripts/claude-code/capture.sh\"");
    let own = handler("make lint; ctxmgr-hook claude-code Stop");
    let original =
        json!({"hooks": {"Stop": [{"hooks": [old, own]}], "Notification": [{"hooks": [old]}]}});
    let path = world.file(SETTINGS, original.to_string());
    assert_says(
        &hooks_only(&world, "claude-code").exits(0).stderr,
        &["in place of the old tool's"],
    );
    assert!(!read(&path).contains("capture.sh"));
    assert_eq!(parsed(&path)["hooks"]["Stop"][0], json!({"hooks": [own]}));
    uninstall(&world).ok();
    assert_eq!(read(&path), original.to_string());
}

#[test]
fn hooks_that_a_teammate_committed_are_not_ours_to_remove() {
    let (teammate, world) = (world(), world());
    hooks_only(&teammate, "claude-code").ok();
    let committed = read(teammate.path(SETTINGS)).replace("\"timeout\": 10", "\"timeout\": 5");
    let path = world.file(SETTINGS, &committed);
    hooks_only(&world, "claude-code").ok();
    uninstall(&world).dir(world.path("shop")).ok();
    assert_eq!(read(path), committed);
}

#[test]
fn a_file_that_broke_after_setup_is_given_back_once_it_is_repaired() {
    let world = world();
    let path = world.file(SETTINGS, "{}");
    hooks_only(&world, "claude-code").ok();
    let connected = read(&path);
    fs::write(&path, format!("{connected},")).unwrap();
    assert_says(&uninstall(&world).arg("--purge").exits(1).stderr, &[SETTINGS, "left alone"]);
    fs::write(&path, connected).unwrap();
    uninstall(&world).ok();
    assert_eq!(read(path), "{}");
}

#[test]
fn the_home_folder_is_no_project_and_a_deleted_project_is_no_obstacle() {
    let world = world();
    let ran = hooks_only(&world, "codex").dir(world.user_home()).exits(1);
    assert_says(&ran.stderr, &["is not a project"]);
    hooks_only(&world, "codex").ok();
    fs::remove_dir_all(world.path("shop")).unwrap();
    uninstall(&world).ok();
    assert!(!world.path("shop").exists());
}
