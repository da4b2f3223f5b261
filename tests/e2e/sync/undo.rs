//! What is taken back on one machine is taken back on the others.

use super::{Machine, machines, sync_all};
use crate::support::stored::assert_mentions;

#[test]
fn an_undone_removal_survives_a_sync() {
    for has_spread in [false, true] {
        let (_remote, [desktop, laptop]) = machines();
        let id = desktop.save("Money", "Floats.");
        desktop.edit(&id, "Integer cents.");
        desktop.run(&["card", "pin", &id]).ok();
        sync_all([&desktop, &laptop]);
        desktop.run(&["card", "remove", &id]).ok();
        if has_spread {
            sync_all([&desktop, &laptop]);
            assert!(laptop.cards().is_empty());
        }
        desktop.run(&["card", "undo"]).ok();
        sync_all([&laptop, &desktop]);
        for machine in [&desktop, &laptop] {
            assert_eq!(machine.history(&id), ["Integer cents.", "Floats."]);
            assert_mentions(&machine.agent("s", &machine.shop).start(), &["Integer cents."]);
        }
    }
}

/// Lets both machines write concurrently, and tries each verdict and its undo on the conflict.
fn settle_and_reopen(write: impl Fn(&Machine, &str), read: impl Fn(&Machine) -> String) {
    let (_remote, [desktop, laptop]) = machines();
    write(&desktop, "Ten seconds.");
    sync_all([&desktop, &laptop]);
    laptop.go_offline();
    write(&laptop, "Twenty seconds.");
    write(&desktop, "Ninety seconds.");
    laptop.go_online();
    sync_all([&desktop, &laptop]);
    let decide = |verdict| {
        let [asked] = &laptop.review()[..] else { panic!("{:?}", laptop.review()) };
        assert_eq!(asked["question"]["older"]["content"], "Twenty seconds.");
        laptop.run(&["review", verdict, asked["id"].as_str().unwrap()]).ok();
        assert!(laptop.review().is_empty());
    };
    for (verdict, in_force) in [("approve", "Ninety seconds."), ("keep-older", "Twenty seconds.")] {
        decide(verdict);
        assert_eq!(read(&laptop), in_force);
        laptop.run(&["review", "undo"]).ok();
        sync_all([&laptop, &desktop]);
        assert_eq!([read(&laptop), read(&desktop)], ["Ninety seconds."; 2], "{verdict}");
    }
    decide("keep-older");
    sync_all([&laptop, &desktop]);
    assert_eq!(read(&desktop), "Twenty seconds.");
    assert!(desktop.review().is_empty());
}

#[test]
fn either_text_of_a_card_in_conflict_is_taken_and_that_is_undone() {
    settle_and_reopen(
        |machine, text| drop(machine.save("Timeout", text)),
        |it| it.cards().concat(),
    );
}

#[test]
fn either_text_of_a_project_in_conflict_is_taken_and_that_is_undone() {
    settle_and_reopen(
        |machine, text| drop(machine.run(&["project", "update", "--goals", text]).ok()),
        |machine| machine.records("project")[0]["goals"].as_str().unwrap().to_owned(),
    );
}
