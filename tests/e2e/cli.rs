//! The `ctxmgr` command.

mod cards;
mod config;
mod continuity;
mod forget;
mod lifecycle;
mod manual;
mod model;
mod projects;
pub mod review;
mod transfer;

use crate::support::World;

#[test]
fn wrong_usage_exits_2_and_tells_scripts_in_json() {
    let world = World::new();
    let wrong: [&[&str]; 14] = [
        &["frobnicate"],
        &["search"],
        &["search", "--limit", "0", "x"],
        &["card", "edit", "x"],
        &["card", "add", "x", "y", "--file", "z"],
        &["project", "update"],
        &["session", "list", "--status", "asleep"],
        &["search", "--kind", "poem", "x"],
        &["snapshot", "--done", "x"],
        &["decisions", "add", "x"],
        &["review", "edit", "x"],
        &["review", "merge", "x"],
        &["forget", "--dry-run"],
        &["mcp", "--host", "emacs"],
    ];
    for args in wrong {
        assert_eq!(world.ctxmgr(args).exits(2).stdout, "", "{args:?}");
        let ran = world.ctxmgr(args).arg("--json").exits(2);
        assert_eq!(ran.json()["error"]["kind"], "invalid-input", "{args:?}");
        assert!(ran.stderr.starts_with("error: "), "{ran:?}");
    }
    assert!(world.ctxmgr(&[]).exits(2).stderr.contains("Usage:"));
    assert_eq!(world.ctxmgr(&["--version"]).ok(), format!("ctxmgr {}\n", ctxmgr_core::VERSION));
}

#[test]
fn commands_that_need_the_daemon_exit_3_without_it() {
    let world = World::new();
    let commands: [&[&str]; 17] = [
        &["status"],
        &["search", "x"],
        &["context", "x"],
        &["project", "list"],
        &["card", "list"],
        &["card", "pin", "x"],
        &["session", "list"],
        &["resume"],
        &["snapshot"],
        &["decisions"],
        &["timeline"],
        &["pulse"],
        &["review"],
        &["forget", "--id", "x"],
        &["set-aside"],
        &["export"],
        &["import", "-"],
    ];
    for args in commands {
        let ran = world.ctxmgr(args).arg("--json").stdin("{\"kind\":\"card\"}").exits(3);
        assert_eq!(ran.json()["error"]["kind"], "daemon-down", "{args:?}");
        assert!(ran.stderr.contains("ctxmgr start"), "{ran:?}");
    }
    assert!(!world.home().root().exists());
}

#[test]
fn completions_name_the_commands() {
    let world = World::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(world.ctxmgr(&["completions", shell]).ok().contains("set-aside"), "{shell}");
    }
}

#[test]
fn a_reader_that_has_left_is_no_failure() {
    let world = World::running();
    world.ctxmgr(&["card", "add", "Title", "Text"]).dir(world.repository("shop")).ok();
    for args in [&["export"][..], &["status"], &["completions", "bash"], &["--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let ran = world.ctxmgr(args).into_command().stdout(writer).output().unwrap();
        assert_eq!((ran.status.code(), &ran.stderr[..]), (Some(0), &b""[..]), "{args:?}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_a_failure() {
    let world = World::new();
    let full = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let mut command = world.ctxmgr(&["config", "list"]).into_command();
    let ran = command.stdout(full).output().unwrap();
    assert_eq!(ran.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&ran.stderr).contains("cannot write to standard output"));
}
