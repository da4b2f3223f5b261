//! Killing the daemon while it upgrades a large database of the first released format.

use ctxmgr_core::recovery;

use super::ledger::{Kind, Outcome, Write};
use super::storm::{self, Scene};
use super::worker::MARK;
use crate::support::{Database, World, wait_until};

const CARDS: usize = 2_000;
const EVENTS: usize = 10_000;

#[test]
fn an_interrupted_migration_loses_nothing_old_or_new_and_leaves_no_litter() {
    storm::run(with_old_database, |storm| {
        let old = |mark, kind| Write { mark, kind, outcome: Outcome::Acknowledged };
        let cards = (1..=CARDS).map(|n| old(format!("{MARK}card{n}"), Kind::Card));
        let tool = Kind::Event(super::dialect::Moment::Tool);
        let events = (1..=EVENTS).map(|n| old(format!("{MARK}event{n}"), tool));
        storm.scene.ledger.lock().unwrap().writes.extend(cards.chain(events));
        storm.weather("an interrupted migration", interruptions);

        let home = storm.scene.world.home();
        let backup = home.backups().join("format-13.db");
        assert_eq!(recovery::entries(&home.backups()), std::slice::from_ref(&backup));
        assert_eq!(Database::open(&backup).number("SELECT count(*) FROM events"), EVENTS);
    });
}

/// While it copies the old database, then ever later in the migration, then in what follows it.
fn interruptions(scene: &mut Scene) {
    let home = scene.world.home();
    let copy = || {
        let files = recovery::entries(&home.backups()).into_iter();
        let partial = files.filter(|file| file.extension().is_some_and(|kind| kind == "partial"));
        partial.filter_map(|file| file.metadata().ok()?.modified().ok()).max()
    };
    let backup =
        || home.backups().join("format-13.db").metadata().and_then(|it| it.modified()).ok();
    let (mut in_copy, mut in_migration) = (0, 0);
    while in_copy < 2 && format(scene.world) == 13 {
        let before = copy();
        spin_until(|| copy() > before || scene.world.client().is_listening());
        scene.kill_daemon();
        in_copy += u32::from(copy().is_some());
    }
    while format(scene.world) == 13 {
        let before = backup();
        spin_until(|| backup() > before || scene.world.client().is_listening());
        scene.pause(4 << in_migration);
        scene.kill_daemon();
        in_migration += u32::from(format(scene.world) == 13);
    }
    println!("  killed {in_copy} times in the copy and {in_migration} in the migration");
    assert!(in_copy + in_migration > 0, "no kill came in time");
    for _ in 0..4 {
        scene.pause(400);
        scene.kill_daemon();
    }
}

/// Finer than a plain wait, which could sleep through a whole step.
fn spin_until(mut condition: impl FnMut() -> bool) {
    wait_until("the migration to get on", || {
        (0..1000).any(|_| {
            std::thread::sleep(std::time::Duration::from_micros(500));
            condition()
        })
    });
}

fn format(world: &World) -> usize {
    Database::read_only(&world.home().database()).number("PRAGMA user_version")
}

fn with_old_database(world: World) -> World {
    let up_to = |last| {
        format!(
            "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT {last})"
        )
    };
    let (sessions, cards, events) = (up_to(100), up_to(CARDS), up_to(EVENTS));
    let filler = "the order is paid in integer cents and refunded within thirty days ".repeat(12);
    world.old_database(&format!(
        "{sessions} INSERT INTO sessions (seq, id, project_id, origin, label, cwd, branch, started_at,
             last_activity_at, snapshot_at, ended_at, dismissed_at, compacted_at, event_count)
         SELECT n, 's' || n, 'p1', 'claude-code-plugin', '', '/no/old',
             'main', 5, {EVENTS}, {EVENTS}, {EVENTS}, NULL, NULL, {EVENTS} / 100 FROM numbers;
         {events} INSERT INTO events SELECT n, 'e' || n, 1 + n % 100, 'p1', n, 'tool-end', 'h', 'f' || n, NULL,
             json_object('id', 'e' || n, 'at', n, 'origin', 'claude-code-plugin', 'hookSource', 'h',
                 'sessionId', 's' || (1 + n % 100), 'cwd', '/no/old', 'type', 'tool-end', 'tool', 'Bash',
                 'input', json_object('command', 'cargo test'), 'output', '{MARK}event' || n || ' {filler}')
             FROM numbers;
         INSERT INTO timeline
         SELECT seq, session, project_id, at, 'test_pass', '', '', '', '[]', '[]' FROM events;
         {cards} INSERT INTO memories (id, project_id, kind, title_key, fields, content)
             SELECT 'c' || n, 'p1', 'card', '{MARK}card' || n,
             json_object('id', 'c' || n, 'kind', 'card', 'title', '{MARK}card' || n, 'content', '', 'created', 5,
                 'updated', 5, 'archived', json('false'), 'isGlobal', json('false')), '{filler}'
             FROM numbers"
    ));
    world
}
