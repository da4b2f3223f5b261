//! Hooks are answered while the writer or git is busy, and their events are stored afterwards.

use std::os::unix::fs::PermissionsExt;
use std::{env, fs};

use serde_json::json;

use crate::support::agent::context_in;
use crate::support::stored::{assert_mentions, column};
use crate::support::{CTXMGRD, Database, World, wait_until};

const WAIT: &str = "CONTEXTMANAGER_HOOK_WAIT_MS";

#[test]
fn a_prompt_gets_its_memory_while_another_holds_the_writer() {
    let world = World::running();
    let shop = world.repository("shop");
    world.save_card(
        &shop,
        "Refund rounding",
        "Refund rounding is always down, to the cent.",
        json!({}),
    );
    let mut other = Database::open(&world.home().database());
    other.run("BEGIN IMMEDIATE");
    let (agent, prompt) =
        (world.agent("new", &shop), json!({"prompt": "How does refund rounding work?"}));
    let reply = agent.hook("UserPromptSubmit", prompt.clone()).env(WAIT, "4000").json();
    assert_mentions(&context_in(&reply), &["always down"]);
    drop(other);

    world.wait_until_drained();
    assert_eq!(column(&world.events(), "text"), ["How does refund rounding work?"]);
    assert_eq!(context_in(&agent.send("UserPromptSubmit", prompt)), "");
}

#[test]
fn slow_git_delays_no_start_and_raises_no_warning() {
    let world = World::new();
    let (shop, blog) = (world.repository("shop"), world.repository("blog"));
    let (path, slow) = (env::var("PATH").unwrap(), world.path("slow"));
    let script = format!(
        "#!/bin/sh\n[ -e '{}' ] && sleep 30\nPATH='{path}' exec git \"$@\"\n",
        slow.display()
    );
    let git = world.file("bin/git", script);
    fs::set_permissions(&git, fs::Permissions::from_mode(0o755)).unwrap();
    let mut daemon = world.command(CTXMGRD);
    daemon.env("PATH", format!("{}:{path}", world.path("bin").display()));
    world.start_daemon_by(daemon);
    world.save_card(&shop, "Money", "Prices are integer cents.", json!({"pinned": true}));
    fs::write(slow, "").unwrap();

    // Git gets a second, which is longer than these hooks wait.
    let start = |id, folder| {
        let hook = world.agent(id, folder).hook("SessionStart", json!({"source": "startup"}));
        hook.env(WAIT, "950").json()
    };
    assert_mentions(start("known", &shop)["systemMessage"].as_str().unwrap(), &["recalled"]);
    assert_eq!(start("new", &blog), json!({}));
    let is_bound = || world.records("session").iter().any(|session| session["project"] == "blog");
    wait_until("the new repository's project", is_bound);
}
