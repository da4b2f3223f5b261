//! What is excluded on either side is captured on neither.

use std::path::PathBuf;

use serde_json::json;

use super::rig::{Agent, Container, USER_HOME, machine};
use super::{SHOP, repository};
use crate::support::stored::{assert_mentions, column};
use crate::support::{Run, World};

const WORD: &str = "marzipan";

/// Runs `work` with the daemon outside, down and inside. Only the session `kept` may be stored.
fn wherever_the_daemon_is(config: &str, name: &str, work: impl Fn(&World, &Container)) {
    let world = machine();
    world.write_config(format!(
        "[capture]\n{}",
        config.replace("$HOME", world.user_home().to_str().unwrap())
    ));
    world.start_daemon();
    let container = Container::of(&world, &repository(&world, name), SHOP);
    let other = Container::of(&world, &repository(&world, "open"), "/workspaces/open");
    for daemon in ["outside", "none", "inside"] {
        work(&world, &container);
        other.agent("kept").use_tool("Bash", json!({"command": format!("./{daemon}")}));
        assert_eq!(world.files_containing(WORD), [] as [PathBuf; 0], "{config} {daemon}");
        match daemon {
            "outside" => drop(world.stop_daemon()),
            _ => drop(other.ctxmgr(&["start"]).ok()),
        }
    }
    assert_eq!(column(&world.events(), "sessionId"), ["kept"; 3]);
}

#[test]
fn an_excluded_repository_leaves_nothing_by_whichever_name_it_is_excluded() {
    for config in [
        "excludePaths = ['~/code/clinic']",
        "excludePaths = ['$HOME/code/cl*']",
        "excludePaths = ['/workspaces/shop']",
        "excludeProjects = ['clinic']",
    ] {
        wherever_the_daemon_is(config, "clinic", |world, container| {
            let outside = Agent::outside(world, "outside", &world.path("user/code/clinic"));
            for mut agent in [container.agent("inside"), outside] {
                agent.prompt(&format!("Look up {WORD}"));
                agent.use_tool("Bash", json!({"command": format!("echo {WORD}")}));
            }
        });
    }
}

#[test]
fn a_call_that_names_an_excluded_file_leaves_nothing() {
    for name in ["shop", "my shop"] {
        let config = format!("excludePaths = ['~/code/{name}/keys', '~/.ssh']");
        wherever_the_daemon_is(&config, name, |_, container| {
            let mut agent = container.agent("inside");
            for folder in [format!("{SHOP}/keys"), "keys".to_owned(), format!("{USER_HOME}/.ssh")] {
                agent.use_tool("Read", json!({"file_path": format!("{folder}/{WORD}")}));
                agent.use_tool("Bash", json!({"command": format!("cat {folder}/{WORD}")}));
            }
        });
    }
}

#[test]
fn a_folder_whose_outside_path_is_unknown_counts_as_excluded() {
    let world = machine();
    world.write_config("[capture]\nexcludePaths = ['~/code/clinic']");
    let shop = repository(&world, "shop");
    let container = Container::of(&world, &shop, shop.to_str().unwrap());
    container.ctxmgr(&["start"]).ok();
    container.agent("early").prompt(WORD);
    assert_eq!(world.files_containing(WORD), [] as [PathBuf; 0]);
    assert_mentions(&container.ctxmgr(&["doctor"]).ok(), &["Run `ctxmgr start` outside"]);

    world.ctxmgr(&["start"]).ok();
    container.agent("late").prompt(WORD);
    assert_eq!(column(&world.events(), "sessionId"), ["late"]);
}

#[test]
fn a_container_that_cannot_leave_its_view_sends_nothing_and_says_so() {
    let world = machine();
    world.start_daemon();
    world.file("user/.contextmanager/containers/views", "");
    let container = Container::of(&world, &repository(&world, "shop"), SHOP);
    let start = json!({"session_id": "s", "cwd": SHOP, "source": "startup"}).to_string();
    let said = container.run(&["ctxmgr-hook", "claude-code", "SessionStart"]).stdin(start).ok();
    assert_mentions(&said, &["cannot capture this session", "containers/views"]);
    assert!(world.events().is_empty());
}

#[test]
fn old_notes_are_deleted_unless_a_container_still_uses_them() {
    let world = machine();
    world.start_daemon();
    let [used, left] =
        ["used", "left"].map(|it| Container::of(&world, &repository(&world, it), SHOP));
    let mut agent = used.agent("used");
    agent.begin();
    left.agent("left").begin();
    drop(left);
    world.stop_daemon();
    let find = |args: &[&str]| {
        let find = Run::new(world.command("find")).arg(world.home().containers());
        find.args(["-type", "f"]).args(args).ok()
    };
    find(&["-exec", "touch", "-d", "8 days ago", "{}", "+"]);
    assert_eq!(find(&[]).lines().count(), 7);
    agent.prompt("Go on");
    world.start_daemon();
    // The machine's mounts, and the view, repository and lock of one container.
    assert_eq!(find(&[]).lines().count(), 4);
    assert_eq!(super::entry(&world, "used")["status"], "active");
}
