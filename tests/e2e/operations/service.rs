//! The systemd unit. `systemctl` is scripted here; `tests/systemd` runs the real one.

use std::fs;
use std::os::unix::net::UnixDatagram;
use std::path::Path;

use serde_json::json;

use super::doctor::{check, report_of};
use super::{copy_programs, installed, path_in, run_doctor, write_script};
use crate::support::stored::{assert_fields, assert_mentions};
use crate::support::{CTXMGRD, PATIENCE, Run, World, wait_until};

const SYSTEMCTL: &str = r#"cd "$HOME" && echo "$2" >>calls && test ! -e "refuse-$2" || exit 1
case $2 in
  enable) touch enabled ;;
  disable) rm enabled ;;
  is-enabled) test -e enabled ;;
  is-active) "${DAEMON%d}" status ;;
  stop) "${DAEMON%d}" stop ;;
  start | restart) "${DAEMON%d}" status || { "$DAEMON" --service & until "${DAEMON%d}" status; do :; done; } ;;
esac >/dev/null 2>&1"#;

fn with_systemctl(world: World) -> World {
    let folder = world.folder("tools");
    write_script(&world, &folder.join("systemctl"), &format!("DAEMON='{CTXMGRD}'\n{SYSTEMCTL}"));
    world.with_env("PATH", format!("{}:{}", folder.display(), std::env::var("PATH").unwrap()))
}

fn calls(world: &World, verb: &str) -> usize {
    let calls = fs::read_to_string(world.path("user/calls")).unwrap();
    calls.lines().filter(|call| *call == verb).count()
}

/// systemd passes over a line that it cannot read, with only a warning.
#[track_caller]
pub fn verify(world: &World, unit: &Path) {
    let analyze = Run::new(world.command("systemd-analyze"));
    let analyze = analyze.env("XDG_RUNTIME_DIR", world.folder("run"));
    let said = analyze.args(["--user", "--man=no", "verify"]).arg(unit).exits(0).stderr;
    assert!(!said.contains("contextmanager"), "{said}");
}

#[test]
fn the_unit_is_valid_wherever_the_programs_and_the_home_are() {
    for place in ["plain", "dév 100%h", r#"o'test "a" \n $HOME"#] {
        let world = with_systemctl(World::new());
        let home = world.path(place).join("cm");
        let world = world.with_env("CONTEXTMANAGER_HOME", home);
        let folder = copy_programs(&world, place);
        let service = installed(&world, &folder, &["service", "install", "--json"]).json();
        verify(&world, &path_in(&service, "file"));
    }
}

#[test]
fn installing_and_uninstalling_can_be_repeated() {
    let world = with_systemctl(World::new());
    let service = |verb| world.ctxmgr(&["service", verb, "--json"]).json();
    assert_fields(&service("status"), json!({"available": true, "installed": false}));
    let first = service("install");
    assert_fields(&first, json!({"changed": true, "enabled": true, "running": true}));
    assert_fields(&service("install"), json!({"changed": false}));
    assert_eq!(calls(&world, "restart"), 1);

    fs::remove_file(path_in(&first, "file")).unwrap();
    let report = report_of(run_doctor(&world), &["service"]);
    assert_mentions(&check(&report, "service"), &["ctxmgr service install"]);
    report_of(run_doctor(&world).arg("--fix"), &[]);

    assert_fields(&service("uninstall"), json!({"changed": true, "installed": false}));
    assert_fields(&service("uninstall"), json!({"changed": false}));
    assert_eq!(world.daemon_pid(), None);
    assert!(!path_in(&first, "file").exists() && world.home().database().exists());
}

#[test]
fn a_service_that_cannot_be_installed_leaves_nothing_behind() {
    for (verb, cause) in [("show", "No service is needed"), ("restart", "restart contextmanager-")]
    {
        let world = with_systemctl(World::new());
        world.file(&format!("user/refuse-{verb}"), "");
        assert_mentions(&world.ctxmgr(&["service", "install"]).exits(1).stderr, &[cause]);
        assert!(!world.home().service().exists());
        assert!(
            ctxmgr_core::recovery::entries(&world.path("user/.config/systemd/user")).is_empty()
        );
    }
}

#[test]
fn hooks_start_the_daemon_through_the_manager_and_without_it_if_it_fails() {
    let world = with_systemctl(World::new().with_autostart());
    world.ctxmgr(&["service", "install"]).ok();
    for (sent, role) in [(1, "--service"), (2, "--on-demand")] {
        world.ctxmgr(&["stop"]).ok();
        world.agent("s", &world.user_home()).prompt(&format!("Prompt {sent}"));
        wait_until("a daemon", || world.client().is_listening());
        assert_eq!(world.events().len(), sent);
        let command = fs::read_to_string(format!("/proc/{}/cmdline", world.status()["pid"]));
        assert_mentions(&command.unwrap(), &[role]);
        let lock = fs::File::open(world.home().start_lock()).unwrap();
        if role == "--service" {
            wait_until("the go-between to exit", || lock.try_lock_shared().is_ok());
            lock.unlock().unwrap();
        }
        world.file("user/refuse-start", "");
    }
}

#[test]
fn the_service_takes_over_from_a_running_daemon_and_says_when_it_listens() {
    let world = World::running();
    let notices = UnixDatagram::bind(world.path("notify")).unwrap();
    notices.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut command = world.command(CTXMGRD);
    command.arg("--service").env("NOTIFY_SOCKET", world.path("notify"));
    let mut service = command.stderr(std::process::Stdio::null()).spawn().unwrap();
    let mut notice = [0; 64];
    let length = notices.recv(&mut notice).unwrap();
    assert_eq!(notice[..length].trim_ascii(), b"READY=1");
    assert_eq!(world.status()["pid"], service.id());
    world.ctxmgr(&["stop"]).ok();
    assert!(service.wait().unwrap().success());
}
