//! Moving the wall clock of the product's processes, and of nothing else, with libfaketime.

use std::path::{Path, PathBuf};

use ctxmgr_core::Home;
use ctxmgr_core::time::{self, DAY, HOUR, MINUTE};
use serde_json::json;

use super::{daemon, namespace, storm};
use crate::support::stored::{assert_mentions, column};
use crate::support::{CTXMGR, CTXMGRD, HOOK, Run, World};

#[test]
fn a_clock_that_jumps_either_way_loses_and_repeats_nothing() {
    storm::run(with_own_clock, |storm| {
        storm.weather("a moving clock", |scene| {
            let mut offsets = [400 * DAY, -400 * DAY, HOUR, -HOUR, 2 * MINUTE, -10_000];
            scene.dice.shuffle(&mut offsets);
            for offset in offsets {
                scene.serving_daemon();
                set_clock(scene.world, offset);
                scene.let_write(25);
                daemon::kills(scene, 1);
            }
            // Only a daemon on the moved clock would date a save so, whatever its sender says.
            set_clock(scene.world, -DAY);
            scene.serving_daemon();
            let id = scene.world.save_card(&scene.shop, "Date", "Yesterday.", json!({}));
            let card = scene.world.ctxmgr(&["card", "show", &id, "--json"]).dir(&scene.shop).json();
            let created = time::parse_stated(card["card"]["created"].to_string().trim_matches('"'));
            assert!(created.unwrap() < time::now() - 23 * HOUR, "{card}");
        });
    });
}

/// `before` runs a day ahead of `after`.
fn across_a_step_back(before: impl FnOnce(&World, &Path), after: impl FnOnce(&World, &Path)) {
    namespace::isolate(|| {
        let world = with_own_clock(World::new());
        let shop = world.repository("shop");
        set_clock(&world, DAY);
        world.start_daemon();
        before(&world, &shop);
        set_clock(&world, 0);
        after(&world, &shop);
    });
}

#[test]
fn after_a_step_back_a_new_save_is_still_the_current_one() {
    let save = |world: &World, shop: &Path, content| {
        let card = json!({"title": "Tax", "content": content});
        world.mcp(shop).call("contextmanager_save_card", card);
    };
    across_a_step_back(
        |world, shop| save(world, shop, "Seven percent."),
        |world, shop| {
            save(world, shop, "Nine percent.");
            assert_eq!(column(&world.records("card"), "content"), ["Nine percent."]);
        },
    );
}

#[test]
fn after_a_step_back_sessions_still_compact_end_and_stay_dismissed() {
    across_a_step_back(
        |world, shop| {
            let pinned = json!({"title": "Money", "content": "Integer cents.", "pinned": true});
            world.operate(shop, "save-card", pinned);
            let agent = world.agent("kept", shop);
            agent.start();
            agent.compact();
            world.agent("dismissed", shop).start();
            world.ctxmgr(&["session", "dismiss", "dismissed"]).dir(shop).ok();
        },
        |world, shop| {
            let agent = world.agent("kept", shop);
            assert_mentions(&agent.compact(), &["Integer cents."]);
            agent.end();
            let sessions = world.records("session");
            let kept = sessions.iter().find(|session| session["id"] == "kept").unwrap();
            assert!(!kept["endedAt"].is_null(), "{kept}");
            world.agent("dismissed", shop).prompt("not for the record");
            assert!(!column(&world.events(), "type").contains(&"prompt".to_owned()));
        },
    );
}

#[test]
fn after_a_step_back_forgetting_blocks_no_new_work_and_lets_nothing_return() {
    across_a_step_back(
        |world, shop| {
            world.agent("s", shop).prompt("the old plan");
            world.file("export.jsonl", world.ctxmgr(&["export"]).ok());
            world.ctxmgr(&["forget", "--session", "s", "--yes"]).dir(shop).ok();
        },
        |world, shop| {
            world.agent("s", shop).prompt("the new plan");
            world.ctxmgr(&["import"]).arg(world.path("export.jsonl")).ok();
            assert_eq!(column(&world.events(), "text"), ["the new plan"]);
        },
    );
}

/// The monotonic clock is left alone, as it is when a machine's clock is set.
fn with_own_clock(world: World) -> World {
    let variables = [
        ("LD_PRELOAD", library().display().to_string()),
        ("FAKETIME_TIMESTAMP_FILE", world.path("clock").display().to_string()),
        ("FAKETIME_NO_CACHE", "1".to_owned()),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1".to_owned()),
        ("FAKETIME_DISABLE_SHM", "1".to_owned()),
    ];
    set_clock(&world, 0);
    // Clients start the `ctxmgrd` beside them without these variables, so a script stands there.
    // Another process writes the files, as one that this one has open for writing cannot be run.
    let exports: String =
        variables.iter().map(|(name, value)| format!("export {name}='{value}'\n")).collect();
    let script =
        format!("#!/bin/sh\n{exports}exec '{}' \"$@\"\n", world.program(CTXMGRD).display());
    let install = r#"cp "$0" "$1" . && cat > ctxmgrd && chmod +x ctxmgrd"#;
    let bin = world.folder("bin");
    let shell = Run::new(world.command("sh")).args(["-c", install]).dir(&bin);
    shell.args([world.program(HOOK), world.program(CTXMGR)]).stdin(script).ok();
    let world = world.with_programs_in(bin);
    variables.iter().fold(world, |world, (name, value)| world.with_env(name, value))
}

fn set_clock(world: &World, ahead_millis: i64) {
    Home::write_file(&world.path("clock"), format!("{:+}\n", ahead_millis / 1000)).unwrap();
}

/// The build for programs with threads.
fn library() -> PathBuf {
    let own_machine = format!("/usr/lib/{}-linux-gnu", std::env::consts::ARCH);
    let folders = [own_machine.as_str(), "/usr/lib64", "/usr/lib", "/usr/local/lib"];
    let paths = folders.map(|folder| Path::new(folder).join("faketime/libfaketimeMT.so.1"));
    paths.into_iter().find(|path| path.exists()).expect("libfaketime (Debian: faketime)")
}
