//! Each fault is planted, found, and put right in the way that doctor says.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use super::{bare_path, copy_programs, installed, path_in, run_doctor, stocked, write_script};
use crate::support::stored::{assert_mentions, column};
use crate::support::{Run, Signal, World, wait_until};

/// Fails unless exactly these checks find a fault, each with a fix, and the exit code agrees.
#[track_caller]
pub fn report_of(doctor: Run, faults: &[&str]) -> Value {
    let report = doctor.arg("--json").exits(i32::from(!faults.is_empty())).json();
    let mut checks = report["checks"].as_array().unwrap().clone();
    checks.retain(|check| check["state"] == "fault");
    assert_eq!(column(&checks, "name"), faults, "{report:#}");
    assert!(column(&checks, "fix").iter().all(|fix| !fix.is_empty()), "{report:#}");
    assert_eq!(report["ok"], faults.is_empty());
    report
}

#[track_caller]
fn examined(world: &World, faults: &[&str]) -> Value {
    report_of(run_doctor(world), faults)
}

#[track_caller]
fn fixed(world: &World) -> Value {
    report_of(run_doctor(world).arg("--fix"), &[])["fixed"].clone()
}

#[track_caller]
pub fn check(report: &Value, name: &str) -> String {
    let checks = report["checks"].as_array().unwrap();
    checks.iter().find(|check| check["name"] == name).expect(name).to_string()
}

#[test]
fn a_sound_installation_passes_and_each_host_has_its_last_event() {
    let (world, shop) = stocked();
    world.agent("s", &shop).start();
    let report = examined(&world, &[]);
    for name in ["programs", "daemon", "socket", "permissions", "settings", "database", "backlog"] {
        assert_mentions(&check(&report, name), &[r#""state":"ok""#]);
    }
    assert_mentions(&check(&report, "disk"), &["B free"]);
    assert_mentions(&check(&report, "model"), &["warning", "ctxmgr model fetch"]);
    assert_mentions(&check(&report, "service"), &["CONTEXTMANAGER_AUTOSTART=0"]);
    assert_mentions(&check(&report, "claude-code"), &["last event"]);
    assert!(!check(&report, "copilot-cli").contains("last event"));
    assert_eq!(fixed(&world), json!([]));
}

#[test]
fn with_the_daemon_down_it_starts_nothing_until_asked_to_fix() {
    let world = World::new().with_autostart();
    examined(&world, &["daemon"]);
    assert!(!world.home().root().exists());

    let world = world.with_env("CONTEXTMANAGER_AUTOSTART", "0");
    world.agent("s", &world.user_home()).prompt("Hello");
    assert_mentions(&check(&examined(&world, &["daemon"]), "backlog"), &["1 line in the queue"]);
    assert_eq!(fixed(&world), json!(["started the daemon"]));
    assert_eq!(world.events().len(), 1);
}

#[test]
fn open_permissions_are_closed_without_following_links() {
    let (world, _) = stocked();
    let (home, outside) = (world.home(), world.file("outside", ""));
    symlink(&outside, home.root().join("link")).unwrap();
    let modes = [(home.root(), 0o700), (&home.database(), 0o600), (&outside, 0o755)];
    for (path, _) in modes {
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }
    examined(&world, &["permissions"]);
    assert_eq!(fixed(&world), json!(["set the permissions"]));
    for (path, mode) in modes {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o677, mode & 0o677);
    }
}

#[test]
fn a_damaged_or_incomplete_index_is_rebuilt() {
    let (world, shop) = stocked();
    for damage in ["DELETE FROM unindexed", "INSERT INTO postings VALUES (7, zeroblob(3))"] {
        world.ctxmgr(&["stop"]).ok();
        world.sql(damage);
        let report = examined(&world, &["daemon", "database"]);
        assert_mentions(&check(&report, "database"), &["ctxmgr reindex"]);
        assert_eq!(fixed(&world), json!(["started the daemon", "rebuilt the indexes"]));
        assert_eq!(world.titles_found(&shop, "cents"), ["Money"]);
    }
}

#[test]
fn a_lost_socket_and_a_frozen_daemon_are_named_by_their_process() {
    let world = World::running();
    let socket = path_in(&world.status(), "socket");
    let process = format!("process {}", world.signal_daemon(Signal::STOP));
    assert_mentions(&check(&examined(&world, &["daemon"]), "daemon"), &[&process]);
    fs::remove_file(socket).unwrap();
    assert_mentions(&check(&examined(&world, &["daemon", "socket"]), "socket"), &[&process]);
    world.signal_daemon(Signal::CONT);
}

#[test]
fn a_deleted_socket_is_made_again_by_the_same_daemon() {
    let world = World::running();
    let before = world.status();
    let socket = path_in(&before, "socket");
    fs::remove_file(&socket).unwrap();
    wait_until("a new socket", || ctxmgr_core::Client::new(world.home()).is_listening());
    assert_eq!(world.status()["pid"], before["pid"]);
    examined(&world, &[]);
}

#[test]
fn a_project_file_that_no_longer_parses_is_a_fault() {
    let (world, shop) = stocked();
    let setup =
        ["setup", "--yes", "--no-model", "--no-service", "--hooks-only", "--host", "cursor"];
    let path = std::env::join_paths([copy_programs(&world, "bin"), bare_path(&world)]).unwrap();
    world.ctxmgr(&setup).dir(&shop).env("PATH", path).ok();
    assert_mentions(&check(&examined(&world, &[]), "cursor"), &["connected by 1 project file"]);
    fs::write(shop.join(".cursor/hooks.json"), "<<<<<<< HEAD").unwrap();
    let report = examined(&world, &["cursor"]);
    assert_mentions(&check(&report, "cursor"), &["hooks.json is not valid JSON"]);
}

#[test]
fn what_only_a_person_can_mend_stays_a_fault() {
    let world = World::new();
    let world = {
        let folder = world.folder("model");
        world.with_env("CONTEXTMANAGER_MODEL_DIR", folder)
    };
    world.start_daemon();
    world.stop_daemon();
    world.sql("PRAGMA user_version = 999");
    world.write_config("maxKnowledgeCardsInContext = \"many\"\n");
    for file in ctxmgr_core::model::FILES {
        world.file(&format!("model/{}", file.name), "half a download");
    }
    let faults = ["daemon", "settings", "database", "model"];
    let report = report_of(run_doctor(&world).arg("--fix"), &faults);
    assert_mentions(&check(&report, "database"), &["newer ContextManager"]);
    assert_eq!(report["fixed"], json!([]));
}

#[test]
fn a_queue_that_cannot_be_stored_is_a_fault() {
    let world = World::running();
    world.stop_daemon();
    world.sql("ALTER TABLE merged_events RENAME TO hidden");
    world.start_daemon();
    world.agent("s", &world.user_home()).prompt("Hello");
    assert_mentions(&check(&examined(&world, &["backlog"]), "backlog"), &["database failed"]);
}

#[test]
fn programs_of_different_versions_are_a_fault() {
    let world = World::running();
    let folder = copy_programs(&world, "bin");
    write_script(&world, &folder.join("ctxmgr-hook"), "echo ctxmgr-hook 0.0.1");
    let report = report_of(
        installed(&world, &folder, &["doctor"]).env("PATH", bare_path(&world)),
        &["programs"],
    );
    assert_mentions(&check(&report, "programs"), &["version 0.0.1"]);
}

#[test]
fn a_host_is_followed_from_found_to_connected_and_its_plugin_is_kept_current() {
    let world = World::running();
    let cursor = |faults: &[&str]| check(&examined(&world, faults), "cursor");
    assert_mentions(&cursor(&[]), &["not installed"]);
    let plugin = world.folder("user/.cursor").join("plugins/local/contextmanager");
    assert_mentions(&cursor(&[]), &["warning", "ctxmgr setup --host cursor"]);
    assert_eq!(fixed(&world), json!([]));

    let setup = world.ctxmgr(&["setup", "--yes", "--no-model", "--no-service"]);
    setup.env("PATH", bare_path(&world)).ok();
    assert_mentions(&cursor(&[]), &["connected; no event yet"]);
    let prompt = json!({"conversation_id": "c1", "prompt": "Fix the cart."}).to_string();
    world.patient_hook("cursor", "beforeSubmitPrompt").stdin(prompt).ok();
    assert_mentions(&cursor(&[]), &[r#""state":"ok""#, "connected; last event"]);

    fs::write(plugin.join("hooks/hooks.json"), "{}").unwrap();
    assert_mentions(&cursor(&["cursor"]), &["out of date"]);
    assert_mentions(&fixed(&world).to_string(), &["updated the plugin of cursor"]);
}
