//! Three homes that edit and forget at random, with skewed clocks and kills during a push.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Stdio;

use ctxmgr_core::time::DAY;
use serde_json::{Value, json};

use super::{Machine, Remote, machines, sync_all};
use crate::support::stored::column;
use crate::support::wait_until;

const STEPS: usize = 60;
/// While `hold` exists a push waits, and is then taken or refused as `verdict` says.
const HOLDING: &str = "[ -e hold ] || exit 0; touch entered
    while [ -e hold ]; do sleep 0.02; done; exit $(cat verdict)";

/// Kills a machine's daemon while the remote holds its push, which may still go through.
fn kill_during_push(remote: &Remote, machine: &Machine, goes_through: bool) {
    let file = |name| remote.folder.join(name);
    fs::write(file("verdict"), if goes_through { "0" } else { "1" }).unwrap();
    fs::write(file("hold"), "").unwrap();
    let mut sync = machine.run(&["sync"]).into_command();
    let mut sync = sync.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until("the push", || file("entered").exists() || sync.try_wait().unwrap().is_some());
    machine.kill_daemon();
    fs::remove_file(file("hold")).unwrap();
    sync.wait().unwrap();
    let _ = fs::remove_file(file("entered"));
    machine.start_daemon();
}

/// Returns all that a machine has of its cards.
fn state(machine: &Machine) -> BTreeSet<String> {
    let mut records = machine.export();
    records.retain(|record| record["kind"] == "card" || record["kind"] == "revision");
    let shown = |mut record: Value| {
        record.as_object_mut().unwrap().remove("projectId");
        record.sort_all_objects();
        record.to_string()
    };
    records.into_iter().map(shown).collect()
}

fn play(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (remote, homes) = machines::<3>();
    remote.before_push(HOLDING);
    homes.iter().for_each(|home| home.advance_clock(random.i64(-400..400) * DAY));
    let mut written: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let (mut forgotten, mut removed) = (BTreeSet::new(), BTreeSet::new());
    for step in 0..STEPS {
        let (home, text) = (&homes[random.usize(..3)], format!("text-{seed}-{step}."));
        let mut cards = home.records("card");
        cards.sort_by_key(|card| card["title"].to_string());
        let id = random.choice(column(&cards, "id"));
        match (random.u8(..20), id) {
            (0..6, Some(id)) => {
                home.edit(&id, &text);
                written.get_mut(&id).unwrap().push(text);
            }
            (6, Some(id)) => {
                let marks = json!({"id": id, "pinned": random.bool(), "tags": [step.to_string()]});
                home.operate(&home.shop, "edit-memory", marks);
            }
            (7, Some(id)) => {
                home.forget(&["--id", &id]);
                forgotten.insert(id);
            }
            (8, Some(id)) => {
                home.run(&["card", "remove", &id]).ok();
                removed.insert(id);
            }
            (9, _) => home.advance_clock(random.i64(-40..40) * DAY),
            (10, _) => {
                written.insert(home.save(&format!("card {step}"), &text), vec![text]);
                kill_during_push(&remote, home, random.bool());
            }
            // A push that outlived its daemon may make this one fail.
            (11..18, _) => drop(home.run(&["sync"]).run()),
            _ => drop(written.insert(home.save(&format!("card {step}"), &text), vec![text])),
        }
    }
    wait_until("every sync to work", || {
        homes.iter().all(|it| it.run(&["sync"]).run().code == Some(0))
    });
    sync_all(&homes);

    let (states, on_remote) = (homes.each_ref().map(state), remote.plaintext());
    assert!(states[0] == states[1] && states[1] == states[2], "seed {seed}: {states:#?}");
    let kept: String = states[0].iter().cloned().collect();
    for (id, texts) in &written {
        for text in texts {
            if forgotten.contains(id) {
                assert!(!on_remote.contains(text), "seed {seed}: the remote has {text}");
                let holders: Vec<_> =
                    homes.iter().flat_map(|it| it.files_containing(text)).collect();
                assert!(holders.is_empty(), "seed {seed}: {text} is in {holders:?}");
            } else if !removed.contains(id) {
                assert!(kept.contains(text), "seed {seed}: {text} is lost");
            }
        }
    }
}

#[test]
fn three_homes_converge_keep_every_text_and_lose_what_is_forgotten() {
    let chosen = std::env::var("CONTEXTMANAGER_TEST_SEED").map(|seed| seed.parse().unwrap());
    chosen.map_or(1..4, |seed: u64| seed..seed + 1).for_each(play);
}
