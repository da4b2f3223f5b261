//! Which project another machine's memory belongs to, and which projects never leave.

use serde_json::json;

use super::{Remote, machines, sync_all};
use crate::support::stored::{assert_mentions, assert_omits, column, sorted};

#[test]
fn projects_are_matched_by_remote_or_first_commit_and_not_by_name() {
    let remote = Remote::new();
    let [desktop, laptop] = [remote.machine(), remote.machine()];
    let mut folders = Vec::new();
    for (machine, name, url) in [
        (&desktop, "api", "git@example.com:acme/api.git"),
        (&laptop, "backend", "https://example.com/acme/api"),
        (&desktop, "site", "https://example.com/acme/site"),
        (&laptop, "site", "https://example.com/other/site"),
    ] {
        folders.push((machine, machine.repository(name)));
        machine.git(&machine.path(name), &["remote", "add", "origin", url]);
    }
    folders.push((&desktop, desktop.repository("tools")));
    let source = desktop.path("tools");
    laptop.git(&laptop.path(""), &["clone", "--quiet", source.to_str().unwrap(), "kit"]);
    folders.push((&laptop, laptop.path("kit")));
    for (place, (machine, folder)) in folders.iter().enumerate() {
        machine.save_card(folder, &format!("note {place}"), "Common words.", json!({}));
    }
    let folders: Vec<_> = folders.into_iter().map(|(_, folder)| folder).collect();
    let machines = [desktop, laptop].map(|machine| machine.joined(&remote));
    sync_all(&machines);
    let expected: [&[u8]; 6] = [&[0, 1], &[0, 1], &[2], &[3], &[4, 5], &[4, 5]];
    for (place, (folder, notes)) in folders.iter().zip(expected).enumerate() {
        let titles: Vec<_> = notes.iter().map(|note| format!("note {note}")).collect();
        assert_eq!(sorted(machines[place % 2].titles_found(folder, "common")), titles);
    }
}

#[test]
fn a_name_that_a_person_gives_travels() {
    let (_remote, [desktop, laptop]) = machines();
    for machine in [&desktop, &laptop] {
        machine.save("Money", "Cents.");
    }
    for (machine, old, new) in [(&desktop, "shop", "Webshop"), (&laptop, "Webshop", "Bazaar")] {
        machine.run(&["project", "rename", old, new]).ok();
        sync_all([&desktop, &laptop, &desktop]);
        for machine in [&desktop, &laptop] {
            assert_eq!(column(&machine.records("project"), "name"), [new]);
        }
    }
}

#[test]
fn excluded_and_local_projects_neither_leave_nor_change() {
    for (key, value) in [
        ("sync.localProjects", "shop"),
        ("sync.localProjects", "~/shop/"),
        ("capture.excludeProjects", "SHOP"),
        ("capture.excludePaths", "~/shop"),
    ] {
        let (remote, [desktop, laptop]) = machines();
        laptop.run(&["config", "set", key, value]).ok();
        laptop.save_card(&laptop.shop, "Client", "Confidential.", json!({"isGlobal": true}));
        laptop.sync();
        assert_omits(&remote.plaintext(), &["Confidential", "shop"]);
        assert_mentions(&laptop.run(&["sync", "status"]).ok(), &["Kept local", "shop"]);

        desktop.save("Money", "Cents.");
        sync_all([&desktop, &laptop]);
        assert_eq!([desktop.cards(), laptop.cards()], [["Cents."], ["Confidential."]], "{key}");
        laptop.forget(&["--project", "shop"]);
        sync_all([&laptop, &desktop]);
        assert_eq!(desktop.cards(), ["Cents."]);
    }
}

#[test]
fn a_project_that_is_kept_local_survives_being_forgotten_elsewhere() {
    let (_remote, [desktop, laptop]) = machines();
    desktop.save("Money", "Cents.");
    sync_all([&desktop, &laptop]);
    laptop.run(&["config", "set", "sync.localProjects", "shop"]).ok();
    assert_mentions(&laptop.run(&["project", "rename", "shop", "x"]).exits(1).stderr, &["sync"]);
    desktop.forget(&["--project", "shop"]);
    sync_all([&desktop, &laptop]);
    assert_eq!((desktop.cards().len(), laptop.cards().len()), (0, 1));
}

#[test]
fn a_faulty_settings_file_pauses_sync() {
    let (remote, [desktop]) = machines();
    desktop.write_config("[sync]\nlocalProject = ['shop']\n");
    desktop.save("Client", "Confidential.");
    assert_mentions(&desktop.run(&["sync"]).exits(1).stderr, &["sync is paused", "localProject"]);
    assert_omits(&remote.plaintext(), &["Confidential"]);
}

#[test]
fn a_card_that_is_shared_with_a_team_travels_with_its_repository_alone() {
    let (remote, [desktop]) = machines();
    let id = desktop.save("Money", "Integer cents.");
    desktop.run(&["team", "share", &id]).ok();
    desktop.sync();
    assert_omits(&remote.plaintext(), &["Integer cents"]);
}

#[test]
fn a_card_travels_again_once_it_is_unshared() {
    let (_remote, [desktop, laptop]) = machines();
    let id = desktop.save("Money", "Integer cents.");
    sync_all([&desktop, &laptop]);
    for machine in [&desktop, &laptop] {
        machine.run(&["team", "share", &id]).ok();
    }
    desktop.run(&["team", "unshare", &id]).ok();
    desktop.edit(&id, "Decimal cents.");
    std::fs::remove_dir_all(laptop.shop.join(".contextmanager/cards")).unwrap();
    laptop.run(&["team", "status"]).ok();
    sync_all([&desktop, &laptop]);
    for card in [desktop.card(&id), laptop.card(&id)] {
        assert_eq!(card["content"], "Decimal cents.");
        assert_ne!(card["archived"], true);
    }
    desktop.run(&["card", "remove", &id]).ok();
    sync_all([&desktop, &laptop]);
    assert!(laptop.cards().is_empty());
}

#[test]
fn a_misspelt_local_project_keeps_sync_from_starting() {
    let remote = Remote::new();
    let desktop = remote.machine();
    desktop.save("Client", "Confidential.");
    desktop.run(&["config", "set", "sync.localProjects", "shpo"]).ok();
    assert_mentions(&desktop.init(&remote).exits(1).stderr, &["shpo", "no project"]);
    assert!(remote.refs().is_empty());
    desktop.run(&["project", "create", "shpo"]).ok();
    desktop.init(&remote).ok();
}
