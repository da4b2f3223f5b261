//! Merging two homes by export and import, which takes the same path as sync.

use serde_json::{Value, json};

use super::{Machine, Remote};
use crate::support::stored::{assert_fields, sorted};

/// Returns the summary of importing one home's export into another.
fn import(from: &Machine, into: &Machine, as_of_first_release: bool) -> Value {
    let mut records = from.export();
    if as_of_first_release {
        records.retain(|record| {
            record["kind"] != "removal" && record["details"]["conflict"].is_null()
        });
        for record in &mut records {
            let is_known = |name: &str| !["lineage", "inLineage", "rivals"].contains(&name);
            record.as_object_mut().unwrap().retain(|name, _| is_known(name));
        }
    }
    let lines: String = records.iter().map(|record| format!("{record}\n")).collect();
    into.run(&["import", "-", "--json"]).stdin(lines).json()
}

/// Runs a test on two homes with one card, for the exports of this release and of the first.
fn for_both_formats(test: impl Fn(&Machine, &Machine, &str, bool)) {
    for is_old in [false, true] {
        let remote = Remote::new();
        let [desktop, laptop] = [remote.machine(), remote.machine()];
        let id = desktop.save("Timeout", "0");
        import(&desktop, &laptop, is_old);
        test(&desktop, &laptop, &id, is_old);
    }
}

#[test]
fn two_edits_on_each_side_are_all_kept() {
    for_both_formats(|desktop, laptop, id, is_old| {
        for (machine, text) in [(desktop, "1"), (laptop, "2"), (desktop, "3"), (laptop, "4")] {
            machine.edit(id, text);
        }
        for (from, into) in [(laptop, desktop), (desktop, laptop)] {
            import(from, into, is_old);
            assert_eq!(sorted(into.history(id)), ["0", "1", "2", "3", "4"], "{is_old}");
            assert_eq!(into.card(id)["content"], "4");
        }
        assert_eq!(desktop.review().len(), 1);
        assert_fields(&import(laptop, desktop, is_old), json!({"imported": 0, "merged": 0}));
    });
}

#[test]
fn edits_on_one_side_raise_no_question() {
    for_both_formats(|desktop, laptop, id, is_old| {
        ["1", "2"].iter().for_each(|text| desktop.edit(id, text));
        import(desktop, laptop, is_old);
        assert_eq!(laptop.history(id), ["2", "1", "0"]);
        assert!(laptop.review().is_empty(), "{is_old}");
    });
}

#[test]
fn differing_goals_are_both_kept_and_reported() {
    for_both_formats(|desktop, laptop, _, is_old| {
        desktop.run(&["project", "update", "--goals", "Ship refunds"]).ok();
        laptop.run(&["project", "update", "--goals", "Ship checkout"]).ok();
        assert_eq!(import(desktop, laptop, is_old)["merged"], 1);
        let project = laptop.records("project").remove(0);
        assert_eq!(
            [&project["goals"], &project["history"][0]["text"]],
            ["Ship checkout", "Ship refunds"]
        );
        assert_eq!(laptop.review().len(), 1);
    });
}

#[test]
fn a_removed_card_is_not_revived() {
    for_both_formats(|desktop, laptop, id, is_old| {
        desktop.edit(id, "1");
        import(desktop, laptop, is_old);
        laptop.run(&["card", "remove", id]).ok();
        let summary = import(desktop, laptop, is_old);
        assert_eq!(summary["skipped"]["a memory that has been removed here"], 2, "{summary}");
        assert!(laptop.cards().is_empty());
        import(laptop, desktop, is_old);
        assert_eq!(desktop.cards().is_empty(), !is_old);
    });
}

#[test]
fn an_imported_removal_lifts_no_rule() {
    let remote = Remote::new();
    let [desktop, laptop] = [remote.machine(), remote.machine()];
    let rule =
        desktop.run(&["rule", "add", "Use pnpm", "--command", "npm", "--block", "--json"]).json();
    import(&desktop, &laptop, false);
    laptop.run(&["rule", "remove", rule["id"].as_str().unwrap()]).ok();
    import(&laptop, &desktop, false);
    assert_eq!(desktop.records("convention").len(), 1);
}
