//! There is one daemon, which either side can reach, and no side is given the other's pid.

use std::fs;
use std::os::unix::net::UnixListener;

use ctxmgr_core::{VERSION, platform};
use serde_json::{Value, json};

use super::rig::{Agent, Container, machine};
use super::{SHOP, assert_untroubled, entry, pin, projects, repository};
use crate::support::stored::{assert_fields, assert_mentions, assert_omits};
use crate::support::{CTXMGR, Run, World, wait_until};

#[test]
fn a_pid_namespace_alone_does_not_keep_a_client_out() {
    let world = World::running();
    let unshared = |command: &str| {
        let user = (!rustix::process::geteuid().is_root()).then_some("--map-root-user");
        let unshare = Run::new(world.command("unshare")).args(user).args(["--pid", "--fork"]);
        unshare.arg(world.program(CTXMGR)).args([command, "--json"]).json()
    };
    assert_fields(&unshared("status"), json!({"version": VERSION, "pid": null}));
    assert_eq!(unshared("stop"), json!({"stopped": true, "pid": null}));
    assert_eq!(world.daemon_pid(), None);
}

#[test]
fn a_container_uses_the_daemon_outside_also_in_a_home_with_a_long_path() {
    let world = machine();
    let home = world.path(&"long ".repeat(24));
    let world = world.with_env("CONTEXTMANAGER_HOME", home);
    let pid = world.start_daemon();
    let container = Container::of(&world, &repository(&world, "shop"), SHOP);
    for command in ["status", "start", "doctor"] {
        assert_omits(&container.ctxmgr(&[command]).ok(), &["pid ", "FAULT"]);
    }
    assert_eq!(
        container.ctxmgr(&["start", "--json"]).json(),
        json!({"started": false, "pid": null})
    );
    assert_mentions(&container.run(&["ctxmgrd"]).exits(1).stderr, &["already running"]);
    assert_eq!(world.status()["pid"], pid);
    assert_mentions(&container.ctxmgr(&["stop"]).ok(), &["The daemon stopped"]);
    assert_eq!(world.daemon_pid(), None);
}

#[test]
fn advice_about_a_silent_daemon_names_no_pid_of_another_namespace() {
    let world = machine();
    let container = Container::of(&world, &repository(&world, "shop"), SHOP);
    container.ctxmgr(&["start"]).ok();
    let socket = platform::socket_address(&world.home());
    let spare = world.path("silent");
    let silent = UnixListener::bind(&spare).unwrap();
    fs::rename(spare, socket).unwrap();
    let hanging_up = std::thread::spawn(move || drop(silent.accept().unwrap()));
    let said = world.ctxmgr(&["status"]).run().stderr;
    assert_mentions(&said, &["end the `ctxmgrd` process in a container"]);
    hanging_up.join().unwrap();
}

#[test]
fn a_daemon_inside_serves_the_machine_and_dies_with_its_container() {
    let world = machine();
    let (shop, bakery) = (repository(&world, "shop"), repository(&world, "bakery"));
    world.start_daemon();
    pin(&world, &shop, "Prices are whole cents.");
    world.stop_daemon();
    let container = Container::of(&world, &shop, SHOP).with_env("CONTEXTMANAGER_AUTOSTART", "1");
    let mut inside = container.agent("inside");
    assert_mentions(&inside.begin(), &["whole cents"]);
    wait_until("the daemon", || world.client().is_listening());
    assert_eq!(world.status()["pid"], Value::Null);
    assert_mentions(&world.ctxmgr(&["status"]).ok(), &["in a container"]);

    assert_mentions(&Agent::outside(&world, "known", &shop).begin(), &["whole cents"]);
    let mut new = Agent::outside(&world, "new", &bakery.join("src"));
    assert_omits(&new.prompt("Fix the rounding of tax"), &["whole cents"]);
    new.use_tool("Edit", json!({"file_path": bakery.join("src/tax.rs")}));
    new.send("Stop", json!({"last_assistant_message": "I changed round_tax to round half up."}));
    let expected = json!({"projectName": "bakery", "branch": "main", "files": ["src/tax.rs"]});
    assert_fields(&entry(&world, "new"), expected);
    assert_eq!(entry(&world, "inside")["projectName"], "shop");
    assert_untroubled(&world);

    drop((container, inside));
    new.prompt("Carry on with the marzipan");
    world.start_daemon();
    assert_mentions(&json!(world.events()).to_string(), &["marzipan"]);
    assert_eq!(entry(&world, "inside")["status"], "stopped");
    let roots = [("bakery".to_owned(), json!([bakery])), ("shop".to_owned(), json!([shop]))];
    assert_eq!(projects(&world), roots);
}

#[test]
fn a_session_outside_brings_the_daemon_out_once_and_only_of_the_same_version() {
    let world = machine().with_autostart();
    let shop = repository(&world, "shop");
    let container = Container::of(&world, &shop, SHOP).with_env("CONTEXTMANAGER_AUTOSTART", "1");
    container.ctxmgr(&["start"]).ok();
    assert_mentions(&world.ctxmgr(&["doctor"]).ok(), &["cannot read this machine's folders"]);

    let note = fs::read_to_string(world.home().daemon_note()).unwrap();
    fs::write(world.home().daemon_note(), note.replace(VERSION, "99.0.0")).unwrap();
    assert_eq!(world.ctxmgr(&["start", "--json"]).json(), json!({"started": false, "pid": null}));
    fs::write(world.home().daemon_note(), note).unwrap();

    Agent::outside(&world, "outside", &shop).begin();
    wait_until("a daemon outside", || {
        world.daemon_pid().is_some() && world.client().is_listening()
    });
    let pid = world.daemon_pid();
    container.agent("inside").begin();
    assert_eq!(container.ctxmgr(&["start", "--json"]).json()["started"], false);
    assert_eq!(world.daemon_pid(), pid);
}
