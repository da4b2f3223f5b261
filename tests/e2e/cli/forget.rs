//! `ctxmgr forget`.

use crate::support::World;

fn world_with_cards() -> World {
    let world = World::running();
    let shop = world.repository("shop");
    for (title, content) in [("Deploy", "Use plum-otter"), ("Tax", "In cents")] {
        world.ctxmgr(&["card", "add", title, content]).dir(&shop).ok();
    }
    world
}

#[test]
fn without_a_usable_selector_or_in_a_dry_run_nothing_is_erased() {
    let world = world_with_cards();
    let forget = |args: &[&str]| world.ctxmgr(&["forget"]).args(args).dir(world.path("shop"));
    for args in [&[][..], &["--yes"], &["--project", "shop", "--older-than-days", "inf"]] {
        forget(args).exits(2);
    }
    forget(&["--project", ""]).exits(1);
    assert_eq!(forget(&["--older-than-days", "1", "--json"]).json()["removedCount"], 0);
    assert_eq!(forget(&["--acknowledged", "--json"]).json()["removedCount"], 0);
    assert!(forget(&["--matching", "plum-otter", "--dry-run"]).ok().contains("Deploy"));
    assert_eq!(world.records("card").len(), 2);
}

#[test]
fn without_a_terminal_it_erases_and_an_import_says_what_stays_out() {
    let world = world_with_cards();
    let export = world.ctxmgr(&["export"]).ok();
    let forget = |args: &[&str]| world.ctxmgr(&["forget"]).args(args).dir(world.path("shop"));
    assert_eq!(forget(&["--matching", "plum-otter", "--json"]).json()["memories"], 1);
    let summary = world.ctxmgr(&["import", "-"]).stdin(export).ok();
    assert!(summary.contains("Left out 1 record forgotten earlier"), "{summary}");

    forget(&["--id", world.records("card")[0]["id"].as_str().unwrap()]).ok();
    assert_eq!(world.records("card").len(), 0);
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_terminal_it_shows_the_dry_run_and_asks() {
    use crate::support::{CTXMGR, Run};

    let world = world_with_cards();
    let on_terminal = |options: &str, answer: &str| {
        let command = format!("\"$CTXMGR\" forget {options}");
        let script = Run::new(world.command("script")).args(["-qec", &command, "/dev/null"]);
        script.env("CTXMGR", CTXMGR).dir(world.path("shop")).stdin(answer)
    };
    let declined = on_terminal("--matching plum-otter", "\n").exits(1).stdout;
    assert!(declined.contains("Deploy") && declined.contains("[y/N]"), "{declined}");
    assert_eq!(world.records("card").len(), 2);
    on_terminal("--matching plum-otter", "y\n").ok();
    assert_eq!(world.records("card").len(), 1);
    assert!(!on_terminal("--project shop --yes", "").ok().contains("[y/N]"));
    assert_eq!(world.records("card").len(), 0);
}
