//! Exactly once, whenever the daemon dies.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;

use serde_json::json;

use crate::support::stored::{column, sorted};
use crate::support::{World, wait_until};

const KILLS: usize = 8;
const IMPORTED: usize = 600;

/// Lets the writers end when the test fails too.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
fn repeated_kills_under_eight_writers_and_an_import_lose_and_repeat_nothing() {
    let world = &World::running();
    let shop = &world.repository("shop");
    let notes = (0..IMPORTED).map(|n| {
        let note = json!({"kind": "working-note", "project": "archive", "title": format!("note {n}"), "content": "old"});
        format!("{note}\n")
    });
    let file = &world.file("notes.jsonl", notes.collect::<String>());
    let (finished, writes) = (&AtomicBool::new(false), &AtomicUsize::new(0));
    let keep_writing = |writer: usize, write: &mut dyn FnMut(&str)| {
        let mut acknowledged = Vec::new();
        while acknowledged.is_empty() || !finished.load(SeqCst) {
            let name = format!("{writer}-{}", acknowledged.len());
            write(&name);
            acknowledged.push(name);
            writes.fetch_add(1, SeqCst);
        }
        acknowledged
    };
    let send_hooks = |writer| {
        let agent = world.agent(&format!("session-{writer}"), shop).hurried();
        keep_writing(writer, &mut |name| agent.run_command("make", name))
    };
    let save_cards = |writer| {
        let mut mcp = world.mcp(shop);
        keep_writing(writer, &mut |name| {
            mcp.call("contextmanager_save_card", json!({"title": name, "content": "saved"}));
            // Queueing is so quick that a restart would otherwise face thousands of saves.
            thread::sleep(std::time::Duration::from_millis(20));
        })
    };

    let (sent, saved) = thread::scope(|scope| {
        let hooks = [0, 1, 2, 3].map(|writer| scope.spawn(move || send_hooks(writer)));
        let saves = [4, 5, 6, 7].map(|writer| scope.spawn(move || save_cards(writer)));
        scope.spawn(|| {
            while !finished.load(SeqCst) {
                world.ctxmgr(&["import"]).arg(file).run();
            }
        });
        let finish = SetOnDrop(finished);
        for kill in 0..KILLS {
            let enough = writes.load(SeqCst) + 10 + 3 * kill;
            wait_until("more writes", || writes.load(SeqCst) >= enough);
            world.kill_daemon();
            world.start_daemon();
        }
        drop(finish);
        let names = |writer: thread::ScopedJoinHandle<Vec<String>>| writer.join().unwrap();
        (hooks.map(names).concat(), saves.map(names).concat())
    });
    world.ctxmgr(&["import"]).arg(file).ok();

    assert_eq!(sorted(column(&world.events(), "output")), sorted(sent));
    assert_eq!(world.status()["counts"]["memories"], saved.len() + IMPORTED);
    let cards = world.records("card");
    assert_eq!(sorted(column(&cards, "title")), sorted(saved));
    // A save applied twice would merge by title, and show only in its count.
    assert!(cards.iter().all(|card| card["useCount"] == 1));
    assert!(world.lines_set_aside().is_empty());
    world.kill_daemon();
    assert_eq!(world.sql("PRAGMA integrity_check"), ["ok"]);
    let inspection =
        world.command(env!("CARGO_BIN_EXE_ctxmgrd")).args(["--maintain", "inspect"]).output();
    let inspection: serde_json::Value =
        serde_json::from_slice(&inspection.unwrap().stdout).unwrap();
    assert_eq!(inspection["problems"], json!([]));
}
