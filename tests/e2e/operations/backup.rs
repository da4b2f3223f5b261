//! `backup`, `restore`, `reindex`, and what becomes of a damaged database.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use ctxmgr_core::recovery;
use serde_json::json;

use super::{page_of_memories, path_in, run_doctor, spoil, stocked, titles};
use crate::support::World;
use crate::support::stored::{assert_mentions, assert_omits, column};

fn back_up(world: &World) -> PathBuf {
    path_in(&world.ctxmgr(&["backup", "--json"]).json(), "path")
}

#[test]
fn a_restore_goes_back_and_can_itself_be_undone() {
    let (world, shop) = stocked();
    let backup = back_up(&world);
    let before = fs::read(&backup).unwrap();
    world.save_card(&shop, "Tax", "Rounded last.", json!({"pinned": true}));

    let name = backup.file_name().unwrap();
    let restored = world.ctxmgr(&["restore", "--json"]).arg(name).json();
    assert_eq!(restored["counts"]["memories"], 1);
    assert_eq!(titles(&world), ["Money"]);
    assert_eq!(world.titles_found(&shop, "cents"), ["Money"]);
    assert!(fs::read(&backup).unwrap() == before);

    world.ctxmgr(&["stop"]).ok();
    assert_omits(&world.agent("a", &shop).start(), &["Rounded"]);
    world.ctxmgr(&["restore"]).arg(path_in(&restored, "kept")).ok();
    assert_eq!(world.daemon_pid(), None);
    assert_mentions(&world.agent("b", &shop).start(), &["Rounded"]);
    world.start_daemon();
    assert_eq!(titles(&world), ["Money", "Tax"]);
    assert_eq!(world.events().len(), 2);
    let listed = world.ctxmgr(&["backup", "--list", "--json"]).json();
    let paths = column(listed["backups"].as_array().unwrap(), "path");
    assert_eq!(paths.iter().filter(|path| !path.contains("knowledge-")).count(), 3);
}

#[test]
fn a_backup_of_a_killed_daemon_moves_the_store_to_another_home() {
    let (world, _) = stocked();
    world.kill_daemon();
    let file = path_in(&world.ctxmgr(&["backup", "--json", "o'clock 50%?.db"]).json(), "path");
    assert_eq!(file, world.user_home().join("o'clock 50%?.db"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(recovery::entries(&world.home().backups()), [] as [PathBuf; 0]);
    assert_mentions(&world.ctxmgr(&["backup"]).arg(&file).exits(1).stderr, &["exists"]);
    world.ctxmgr(&["backup", "no/such/folder.db"]).exits(1);

    // The live file is whole only with the log beside it.
    for source in [file, world.home().database()] {
        let other = World::new();
        assert_mentions(&other.ctxmgr(&["backup"]).exits(1).stderr, &["no database"]);
        assert!(other.ctxmgr(&["restore", "--json"]).arg(source).json()["kept"].is_null());
        other.start_daemon();
        assert_eq!(titles(&other), ["Money"]);
    }
}

#[test]
fn a_damaged_newer_or_foreign_backup_is_refused_and_nothing_changes() {
    let (world, _) = stocked();
    let good = fs::read(back_up(&world)).unwrap();
    let mut newer = good.clone();
    newer[60..64].copy_from_slice(&999u32.to_be_bytes());
    let mut spoilt = good.clone();
    spoilt[good.len() / 4096 / 2 * 4096..].fill(0xa5);
    let foreign = World::new();
    foreign.file("cm/contextmanager.db", "");
    foreign.sql("CREATE TABLE recipes (name); PRAGMA user_version = 2");
    let pid = world.daemon_pid();
    for (bytes, cause) in [
        (newer, "format 999"),
        (spoilt, "is damaged"),
        (good[..good.len() / 2].to_vec(), "is damaged"),
        (b"{\"kind\": \"card\"}\n".repeat(50), "ctxmgr import"),
        (fs::read(foreign.home().database()).unwrap(), "lacks ContextManager's tables"),
        (Vec::new(), "not a ContextManager backup"),
    ] {
        let refused = world.ctxmgr(&["restore"]).arg(world.file("bad.db", bytes)).exits(1);
        assert_mentions(&refused.stderr, &[cause, "nothing was changed"]);
    }
    assert_mentions(&world.ctxmgr(&["restore", "none.db"]).exits(1).stderr, &["is not a file"]);
    assert_eq!(world.daemon_pid(), pid);
    assert_eq!(titles(&world), ["Money"]);
    assert_eq!(recovery::entries(&world.home().backups()).len(), 1);
}

#[test]
fn backups_lose_what_is_forgotten_and_nothing_else() {
    let (world, shop) = stocked();
    let id = world.save_card(&shop, "Client", "Zanzibar pays late.", json!({}));
    world.agent("s", &shop).turn("Who is Zanzibar?", "A client.");
    let inside = back_up(&world);
    let made = inside.metadata().unwrap().modified().unwrap();
    world.ctxmgr(&["backup", "outside.db"]).ok();
    // By now only the backups have the card.
    world.ctxmgr(&["card", "remove", &id]).dir(&shop).ok();
    world.file("cm/backups/crashed.partial/copy.db", "Zanzibar");
    let unreadable = world.file("cm/backups/unreadable.db", "No database. ".repeat(100));

    let forgotten = world.ctxmgr(&["forget", "--json", "--matching", "zanzibar"]).dir(&shop).json();
    assert_eq!((&forgotten["backups"], &forgotten["unreached"]), (&json!(1), &json!([unreadable])));
    assert_eq!(world.files_containing("zanzibar"), [] as [PathBuf; 0]);
    assert_eq!(inside.metadata().unwrap().modified().unwrap(), made);
    for backup in [inside, world.user_home().join("outside.db")] {
        world.ctxmgr(&["restore"]).arg(backup).ok();
        assert_eq!(titles(&world), ["Money"]);
        assert_eq!(world.files_containing("zanzibar"), [] as [PathBuf; 0]);
    }
}

#[test]
fn a_database_that_cannot_be_opened_is_set_aside_and_the_way_back_is_shown() {
    let (world, shop) = stocked();
    let name = back_up(&world).file_name().unwrap().to_str().unwrap().to_owned();
    world.stop_daemon();
    let whole = fs::read(world.home().database()).unwrap();
    let ruins = [b"No database. ".repeat(500), whole[..whole.len() / 2].to_vec(), Vec::new()];
    for ruin in &ruins {
        fs::write(world.home().database(), ruin).unwrap();
        world.start_daemon();
        let reply = world.agent("s", &shop).send("SessionStart", json!({"source": "startup"}));
        let command = format!("`ctxmgr restore {name}`");
        assert_mentions(&reply["systemMessage"].to_string(), &["set aside", &command]);
        assert_mentions(&world.ctxmgr(&["status"]).exits(0).stderr, &[&command]);
        assert_mentions(&run_doctor(&world).arg("--fix").exits(1).stdout, &[&command]);
        assert_eq!(world.events().len(), 1);
        world.stop_daemon();
    }
    world.ctxmgr(&["restore", &name]).ok();
    run_doctor(&world).arg("--fix").ok();
    assert_eq!(titles(&world), ["Money"]);
    let folders = recovery::entries(&world.home().damaged());
    let kept = folders.iter().map(|folder| fs::read(folder.join("contextmanager.db")).unwrap());
    assert!(kept.eq(ruins));
    let forgotten = world.ctxmgr(&["forget", "--matching", "cents"]).dir(&shop).ok();
    assert_mentions(&forgotten, &["cannot be edited", folders[0].to_str().unwrap()]);
}

#[test]
fn the_log_of_an_emptied_database_is_kept() {
    let (world, _) = stocked();
    world.kill_daemon();
    let log = fs::read(world.path("cm/contextmanager.db-wal")).unwrap();
    fs::write(world.home().database(), "").unwrap();
    assert_mentions(&run_doctor(&world).arg("--fix").exits(1).stdout, &["set aside"]);
    let folder = recovery::entries(&world.home().damaged()).remove(0);
    assert!(fs::read(folder.join("contextmanager.db-wal")).unwrap() == log);
}

#[test]
fn an_emptied_database_does_not_pass_for_a_new_one_even_without_a_backup() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(&shop, "Money", "Integer cents.", json!({}));
    world.stop_daemon();
    fs::remove_dir_all(world.home().backups()).unwrap();
    fs::write(world.home().database(), "").unwrap();
    let _ = fs::remove_file(world.path("cm/contextmanager.db-wal"));
    assert_mentions(&run_doctor(&world).exits(1).stdout, &["emptied"]);
    world.start_daemon();
    let start = world.agent("s", &shop).send("SessionStart", json!({"source": "startup"}));
    assert_mentions(
        start["systemMessage"].as_str().unwrap(),
        &["set aside", "if you have a backup"],
    );
}

#[test]
fn damage_deep_inside_is_found_never_backed_up_and_kept_by_a_restore() {
    let (world, _) = stocked();
    world.stop_daemon();
    spoil(&world.home().database(), &page_of_memories(&world));
    let ruin = fs::read(world.home().database()).unwrap();
    assert_mentions(&run_doctor(&world).exits(1).stdout, &["damaged", "restore knowledge-"]);
    assert_mentions(&world.ctxmgr(&["backup"]).exits(1).stderr, &["damaged", "ctxmgr doctor"]);

    let kept = path_in(&world.ctxmgr(&["restore", "--empty", "--json"]).json(), "kept");
    assert!(fs::read(kept.join("contextmanager.db")).unwrap() == ruin);
    run_doctor(&world).arg("--fix").ok();
    assert_eq!(world.status()["counts"]["memories"], 0);
}

#[test]
fn reindexing_rebuilds_words_and_embeddings_from_the_records() {
    let world = World::new().with_env("CONTEXTMANAGER_MODEL_DIR", crate::support::model::folder());
    world.start_daemon();
    let shop = world.repository("shop");
    world.save_card(&shop, "Money", "Always integer cents.", json!({"files": ["pay.rs"]}));
    world.wait_until_drained();
    world.stop_daemon();
    let derived = "SELECT cue FROM cues
                   UNION ALL SELECT digest || hex(parts) FROM embeddings";
    let before = world.sql(derived);
    world.sql("DELETE FROM unindexed; DELETE FROM cues; UPDATE embeddings SET parts = x''");
    world.start_daemon();
    assert_eq!(world.ctxmgr(&["reindex", "--json"]).json(), json!({"memories": 1}));
    assert_eq!(world.titles_found(&shop, "cents"), ["Money"]);
    world.wait_until_drained();
    world.stop_daemon();
    assert_eq!(world.sql(derived), before);
}
