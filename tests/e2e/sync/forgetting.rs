//! What is forgotten on one machine goes from all of them, and from the remote.

use ctxmgr_core::time::DAY;
use serde_json::json;

use super::{Machine, Remote, machines, sync_all};
use crate::support::stored::{assert_mentions, assert_omits, column, sorted};

#[test]
fn a_machine_that_was_away_does_not_bring_it_back_and_loses_nothing_else() {
    let (remote, [desktop, laptop]) = machines();
    let id = desktop.save("Door", "The word is marmalade.");
    sync_all([&desktop, &laptop]);
    laptop.save("Sent before leaving", "On the remote alone.");
    laptop.sync();
    laptop.go_offline();

    desktop.forget(&["--id", &id]);
    assert!(!desktop.home().sync().join("mirror.git").exists());
    desktop.sync();
    assert_omits(&remote.plaintext(), &["marmalade"]);
    assert_mentions(&remote.plaintext(), &["On the remote alone."]);

    laptop.advance_clock(30 * DAY);
    laptop.edit(&id, "The word is still marmalade.");
    laptop.save("Made while away", "New.");
    laptop.run(&["backup"]).ok();
    laptop.go_online();
    sync_all([&laptop, &desktop]);
    assert_omits(&remote.plaintext(), &["marmalade"]);
    for machine in [&desktop, &laptop] {
        assert_eq!(machine.cards(), ["New.", "On the remote alone."]);
        assert_eq!(machine.files_containing("marmalade"), Vec::<std::path::PathBuf>::new());
    }
}

#[test]
fn a_phrase_goes_from_histories_profiles_and_the_other_machines_events() {
    let (remote, [desktop, laptop]) = machines();
    let id = desktop.save("Door", "The word is marmalade.");
    desktop.run(&["project", "update", "--goals", "Hide the marmalade"]).ok();
    sync_all([&desktop, &laptop]);
    laptop.go_offline();
    laptop.agent("s", &laptop.shop).turn("Is the word marmalade?", "It is.");
    laptop.save("Own", "Marmalade again.");
    desktop.edit(&id, "The word is in the vault.");
    desktop.forget(&["--matching", "marmalade"]);
    desktop.sync();
    laptop.go_online();
    sync_all([&laptop, &desktop]);
    assert_omits(&remote.plaintext().to_lowercase(), &["marmalade"]);
    for machine in [&desktop, &laptop] {
        assert_eq!(machine.history(&id), ["The word is in the vault."]);
        assert_eq!(machine.files_containing("marmalade"), Vec::<std::path::PathBuf>::new());
    }
}

#[test]
fn a_forgotten_project_goes_though_it_has_another_id_on_each_machine() {
    let remote = Remote::new();
    let [desktop, laptop] = ["Desktop's", "Laptop's"].map(|title| {
        let machine = remote.machine();
        machine.save(title, "Marmalade.");
        machine.joined(&remote)
    });
    sync_all([&desktop, &laptop]);
    laptop.agent("s", &laptop.shop).turn("Where is the marmalade?", "Here.");
    desktop.forget(&["--project", "shop"]);
    desktop.sync();
    assert_omits(&remote.plaintext(), &["Marmalade", "shop"]);
    sync_all([&laptop, &desktop]);
    for machine in [&desktop, &laptop] {
        assert!(machine.records("project").is_empty());
        assert!(machine.files_containing("marmalade").is_empty());
    }
}

#[test]
fn forgetting_by_a_clock_that_is_ahead_blocks_no_later_work() {
    let (_remote, [desktop, laptop, third]) = machines();
    desktop.save("Old", "Marmalade.");
    desktop.advance_clock(365 * DAY);
    desktop.forget(&["--matching", "marmalade"]);
    sync_all([&desktop, &laptop]);
    laptop.save("Recipe", "Marmalade needs oranges.");
    sync_all([&laptop, &desktop, &third]);
    assert_eq!([desktop.cards(), third.cards()], [["Marmalade needs oranges."]; 2]);
}

#[test]
fn clearing_one_machine_while_sync_is_off_erases_nothing_elsewhere() {
    let (_remote, [desktop, laptop]) = machines();
    desktop.save("Money", "Integer cents.");
    sync_all([&desktop, &laptop]);
    laptop.run(&["sync", "off"]).ok();
    laptop.forget(&["--project", "shop"]);
    laptop.run(&["sync", "init", &laptop.url()]).ok();
    sync_all([&laptop, &desktop]);
    assert_eq!([desktop.cards(), laptop.cards()], [["Integer cents."]; 2]);
}

#[test]
fn a_restored_backup_brings_nothing_forgotten_back_and_catches_up() {
    let (remote, [desktop, laptop]) = machines();
    let id = desktop.save("Door", "Marmalade.");
    sync_all([&desktop, &laptop]);
    let backup = laptop.path("outside.db");
    laptop.run(&["backup"]).arg(&backup).ok();
    desktop.forget(&["--id", &id]);
    desktop.save("Later", "After the backup.");
    sync_all([&desktop, &laptop]);
    laptop.stop_daemon();
    laptop.run(&["restore", "--yes"]).arg(&backup).ok();
    laptop.start_daemon();
    sync_all([&laptop, &desktop]);
    assert_eq!([desktop.cards(), laptop.cards()], [["After the backup."]; 2]);
    assert_omits(&remote.plaintext(), &["Marmalade"]);
}

/// Stores a card and a session in a project of that name, and lets 60 days pass.
fn fill(machine: &Machine, project: &str) {
    let folder = if project == "shop" { machine.shop.clone() } else { machine.repository(project) };
    machine.save_card(&folder, "Deploy", &format!("Staging first in {project}."), json!({}));
    machine.agent(project, &folder).turn("Where do we deploy?", "To staging.");
    machine.records("event");
    machine.advance_clock(60 * DAY);
}

fn tidy(machine: &Machine) {
    machine.forget(&["--older-than-days", "30", "--project", "*"]);
    machine.forget(&["--matching", "staging", "--project", "*"]);
}

#[test]
fn what_was_forgotten_before_two_machines_met_erases_nothing_of_the_other() {
    let (remote, [laptop]) = machines();
    laptop.save("Money", "Cents.");
    laptop.advance_clock(90 * DAY);
    tidy(&laptop);
    laptop.sync();
    let desktop = remote.machine();
    desktop.save("Own", "Tabs.");
    desktop.forget(&["--matching", "cents", "--project", "*"]);
    fill(&desktop, "shop");
    let events = desktop.records("event").len();
    let desktop = desktop.joined(&remote);
    sync_all([&desktop, &laptop]);
    assert_eq!(desktop.records("event").len(), events);
    assert_eq!(
        [desktop.cards(), laptop.cards()],
        [["Cents.", "Staging first in shop.", "Tabs."]; 2]
    );

    tidy(&laptop);
    sync_all([&laptop, &desktop]);
    assert_eq!(desktop.cards(), ["Cents.", "Tabs."]);
    assert!(desktop.records("event").is_empty());
}

#[test]
fn forgetting_in_all_projects_reaches_only_those_that_both_machines_sync() {
    let (remote, [laptop]) = machines();
    let desktop = remote.machine();
    laptop.run(&["config", "set", "sync.localProjects", "work"]).ok();
    ["shop", "work", "client"].into_iter().for_each(|project| fill(&desktop, project));
    let desktop = desktop.joined(&remote);
    sync_all([&desktop, &laptop]);
    desktop.run(&["config", "set", "sync.localProjects", "client"]).ok();
    laptop.advance_clock(365 * DAY);
    tidy(&laptop);
    // The desktop's ref holds a project that the laptop cannot take over, so it stays for now.
    laptop.run(&["sync"]).run();
    sync_all([&desktop, &laptop]);
    assert_eq!(desktop.cards(), ["Staging first in client.", "Staging first in work."]);
    let mut sessions = sorted(column(&desktop.records("event"), "sessionId"));
    sessions.dedup();
    assert_eq!(sessions, ["client", "work"]);
}

#[test]
fn a_card_that_only_a_backup_still_has_goes_from_that() {
    let (_remote, [desktop, laptop]) = machines();
    laptop.advance_clock(30 * DAY);
    let id = laptop.save("Door", "The word is marmalade.");
    sync_all([&laptop, &desktop]);
    laptop.go_offline();
    laptop.run(&["backup"]).ok();
    laptop.run(&["card", "remove", &id]).ok();
    desktop.forget(&["--id", &id]);
    desktop.sync();
    laptop.go_online();
    sync_all([&laptop, &desktop]);
    assert_eq!(laptop.files_containing("marmalade"), Vec::<std::path::PathBuf>::new());
}
