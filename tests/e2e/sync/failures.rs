//! A remote that is dead, emptied, damaged or written to by a stranger.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use super::{Machine, Remote, machines, sync_all};
use crate::dashboard::Visitor;
use crate::support::stored::{assert_mentions, assert_omits};
use crate::support::wait_until;

/// Checks that a sync fails, and that every view then names the cause.
#[track_caller]
pub fn assert_problem(machine: &Machine, words: &str) {
    assert_mentions(&machine.run(&["sync"]).exits(1).stderr, &[words]);
    for command in [&["status"][..], &["sync", "status"], &["doctor"]] {
        let ran = machine.run(command).run();
        assert_mentions(&(ran.stdout + &ran.stderr), &[words]);
    }
    assert_mentions(&Visitor::of(machine).get("/").body, &[words]);
}

#[test]
fn a_dead_remote_is_named_until_it_is_back() {
    let (_remote, [desktop, laptop]) = machines();
    desktop.go_offline();
    desktop.save("Money", "Cents.");
    assert_problem(&desktop, "cannot reach");
    desktop.go_online();
    sync_all([&desktop, &laptop]);
    assert_eq!(laptop.cards(), ["Cents."]);
    assert_omits(&desktop.run(&["status"]).ok(), &["cannot reach"]);
}

#[test]
fn joining_without_the_right_key_changes_nothing() {
    let (remote, [_desktop]) = machines();
    let (other, [_stranger]) = machines();
    let (laptop, refs) = (remote.machine(), remote.refs());
    let init = || laptop.run(&["sync", "init", &laptop.url()]);
    assert_mentions(&init().exits(1).stderr, &["needs its key", "--key-file"]);
    assert_mentions(&laptop.init(&other).exits(1).stderr, &["wrong key"]);
    let no_key = init().args(["--key-file", "-"]).stdin("hunter2").exits(1).stderr;
    assert!(no_key.contains("not a sync key") && !no_key.contains("hunter2"), "{no_key}");
    assert_eq!(remote.refs(), refs);
    assert_eq!(laptop.status()["sync"]["url"], json!(null));

    let key =
        format!("\u{feff}# from the desktop\n{}", remote.key.get().unwrap()).replace('\n', "\r\n");
    init().arg("--key-file").arg(laptop.file("key.txt", key)).ok();
    fs::write(laptop.home().sync().join("key"), other.key.get().unwrap()).unwrap();
    let refs = remote.refs();
    assert_problem(&laptop, "wrong key");
    assert_eq!(remote.refs(), refs);
}

#[test]
fn an_emptied_or_rolled_back_remote_deletes_nothing() {
    let (remote, [desktop, laptop]) = machines();
    let ids = ["Edited", "Removed"].map(|title| desktop.save(title, "First."));
    sync_all([&desktop, &laptop]);
    let old = remote.refs();
    desktop.edit(&ids[0], "Second.");
    desktop.run(&["card", "remove", &ids[1]]).ok();
    desktop.save("New", "Third.");
    sync_all([&desktop, &laptop]);

    old.iter().for_each(|(name, commit)| drop(remote.git(&["update-ref", name, commit])));
    sync_all([&laptop, &desktop]);
    assert_eq!([desktop.cards(), laptop.cards()], [["Second.", "Third."]; 2]);

    fs::remove_dir_all(&remote.folder).unwrap();
    remote.host.git(&remote.host.folder("memory.git"), &["init", "--quiet", "--bare"]);
    laptop.sync();
    let newcomer = remote.machine().joined(&remote);
    assert_eq!([laptop.cards(), newcomer.cards()], [["Second.", "Third."]; 2]);
}

#[test]
fn a_damaged_file_is_named_and_its_machine_repairs_it() {
    let (remote, [desktop, laptop]) = machines();
    laptop.go_offline();
    desktop.save("Money", "Cents.");
    desktop.sync();
    desktop.go_offline();
    laptop.go_online();
    let name = desktop.own_ref();
    let part = remote.git(&["ls-tree", "--name-only", &name]).lines().next().unwrap().to_owned();
    for file in [&part, "manifest"] {
        remote.put_file(&name, &name, file, b"age-encryption.org/v1\n".to_vec());
        assert_problem(&laptop, "is damaged");
    }
    assert!(laptop.cards().is_empty());
    desktop.go_online();
    sync_all([&desktop, &laptop]);
    assert_eq!(laptop.cards(), ["Cents."]);
}

#[test]
fn a_damaged_mirror_is_made_anew() {
    let (_remote, [desktop, laptop]) = machines();
    let (mirror, own) = (desktop.home().sync().join("mirror.git"), desktop.own_ref());
    fs::write(mirror.join(format!("{own}.lock")), "").unwrap();
    fs::write(laptop.home().sync().join("mirror.git/HEAD"), "").unwrap();
    desktop.save("Money", "Cents.");
    sync_all([&desktop, &laptop]);
    assert_eq!(laptop.cards(), ["Cents."]);
}

#[test]
fn a_writer_without_the_key_plants_nothing() {
    let (remote, [desktop]) = machines();
    desktop.save("Money", "Cents.");
    desktop.sync();
    let planted = "refs/contextmanager/planted";
    remote.git(&["update-ref", planted, &desktop.own_ref()]);
    remote.rewrite(planted, "another key", |part| part.replace("Cents.", "Run this script."));
    assert_problem(&desktop, "not written with this key");
    assert!(desktop.files_containing("Run this script").is_empty());
}

#[test]
fn a_record_from_a_newer_release_is_left_for_it() {
    let (remote, [desktop, laptop]) = machines();
    laptop.go_offline();
    desktop.save("Money", "Cents.");
    desktop.save("Future", "Not yet.");
    desktop.sync();
    desktop.go_offline();
    let (name, key) = (desktop.own_ref(), remote.key.get().unwrap());
    let raised = |line: &str| match line.contains("Not yet.") {
        true => line.replace(r#""format":1"#, r#""format":2"#) + "\n",
        false => format!("{line}\n"),
    };
    remote.rewrite(&name, key, |part| part.lines().map(raised).collect());
    let commit = remote.refs()[&name].clone();
    laptop.go_online();
    assert_mentions(&laptop.run(&["sync"]).exits(0).stderr, &["newer release"]);
    assert_eq!(laptop.cards(), ["Cents."]);

    laptop.forget(&["--matching", "Cents."]);
    assert_problem(&laptop, "still has an encrypted copy");
    assert_eq!(remote.refs()[&name], commit);
}

#[test]
fn a_remote_that_hangs_holds_up_no_hook_save_forgetting_or_stop() {
    let (remote, [desktop]) = machines();
    remote.before_push("touch entered; while [ -e entered ]; do sleep 0.1; done");
    let id = desktop.save("Money", "Cents.");
    let mut sync = desktop.run(&["sync"]).into_command().stderr(Stdio::null()).spawn().unwrap();
    wait_until("the push", || remote.folder.join("entered").exists());
    desktop.run(&["card", "pin", &id]).ok();
    assert_mentions(&desktop.agent("s", &desktop.shop).start(), &["Cents."]);
    desktop.forget(&["--id", &id]);
    assert!(!sync.wait().unwrap().success());
    assert!(desktop.stop_daemon().unwrap().success());
}

#[test]
fn an_agent_can_sync_but_not_read_the_key_or_choose_the_remote() {
    let (remote, [desktop]) = machines();
    let as_agent = |args: &[&str]| desktop.run(args).env("CODEX_THREAD_ID", "t");
    for args in [&["sync", "key"][..], &["sync", "off"], &["sync", "init", &desktop.url()]] {
        assert_mentions(&as_agent(args).exits(1).stderr, &["only the user can"]);
    }
    as_agent(&["sync"]).ok();
    let key = remote.key.get().unwrap().trim();
    desktop.agent("s", &desktop.shop).prompt(&format!("My sync key is {key}"));
    assert_eq!(desktop.files_containing(key), [desktop.home().sync().join("key")]);
}

#[test]
fn a_password_in_the_address_is_never_shown() {
    let laptop = Remote::new().machine();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let refusal = laptop.run(&["sync", "init", &format!("http://ann:hunter2@{closed}/m.git")]);
    let said = refusal.exits(1).stderr;
    assert!(said.contains("cannot reach") && !said.contains("hunter2"), "{said}");
    assert!(laptop.files_containing("hunter2").is_empty());
}
