use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{assert_second_import_changes_nothing, import, record};
use crate::support::World;
use crate::support::fixtures::fixture;
use crate::support::stored::{assert_fields, assert_mentions};

/// Runs `test` while the database is open, with all of its rows still in the log.
fn while_in_use(file: &Path, more: &str, test: impl FnOnce()) {
    let mut db = crate::support::Database::open(file);
    db.run("PRAGMA journal_mode = WAL");
    db.run(&(fixture("compat/claude-mem.sql") + more));
    test();
}

fn contents(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let files = ctxmgr_core::recovery::entries(folder).into_iter();
    files.map(|file| (file.clone(), fs::read(file).unwrap())).collect()
}

#[test]
fn a_database_in_use_is_read_and_left_as_it_is() {
    let world = World::running();
    let (shop, folder) = (world.repository("shop"), world.folder("user/.claude-mem"));
    let transcript = "user/.claude/projects/x/5d1c7e0a-1111-4222-8333-444455556666.jsonl";
    world.file(transcript, json!({"cwd": shop}).to_string());
    while_in_use(&folder.join("claude-mem.db"), "", || {
        let before = contents(&folder);
        assert_eq!(before.len(), 3);
        let scratch = world.folder("scratch");
        assert_eq!(import(&world, &folder).env("TMPDIR", &scratch).json()["imported"], 7);
        assert_second_import_changes_nothing(&world, &folder);
        assert!(contents(&folder) == before && contents(&scratch).is_empty());
    });
    let fix = json!({"kind": "observation", "category": "bugfix", "files": ["tests/refund.rs"]});
    assert_fields(&record(&world, "title", "Refund rounding fixed"), fix);
    assert_eq!(record(&world, "title", "Keep money as integer cents")["kind"], "decision");
    assert_eq!(record(&world, "title", "Staging restarts")["kind"], "card");
    assert_eq!(world.titles_found(&shop, "half-even")[0], "Refund rounding fixed");
    assert_eq!(world.titles_found(&shop, "Ontario"), ["Fix the refund rounding"]);
}

#[test]
fn the_rows_on_both_sides_of_a_damaged_page_are_imported() {
    let world = World::running();
    let file = world.path("claude-mem.db");
    let more = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60)
        INSERT INTO observations (memory_session_id, project, type, title, narrative, created_at, created_at_epoch)
        SELECT 'manual-shop-claude', 'shop', 'change', 'Row ' || i || '.', printf('%.500c', '.'), '', 1798212860189 FROM n;
        PRAGMA wal_checkpoint(TRUNCATE);";
    while_in_use(&file, more, || {
        let mut bytes = fs::read(&file).unwrap();
        let at = bytes.windows(7).rposition(|text| text == b"Row 30.").unwrap() / 4096 * 4096;
        bytes[at..at + 4096].fill(0);
        let summary = import(&world, &world.file("damaged.db", bytes)).exits(1).json();
        assert_mentions(
            &summary["rejected"].to_string(),
            &["observations", "damaged between row "],
        );
    });
    let titles = json!(world.records("card")).to_string();
    assert_mentions(&titles, &["Row 1.", "Row 20.", "Row 40.", "Row 60."]);
    assert!(!titles.contains("Row 30."));
}

#[test]
fn another_database_is_refused_by_name() {
    let world = World::running();
    let refused = world.ctxmgr(&["import"]).arg(world.home().database()).exits(1);
    assert_mentions(&refused.stderr, &["no data of claude-mem", "ctxmgr restore"]);
}

#[test]
fn a_database_that_lost_its_list_of_tables_is_called_damaged() {
    let world = World::running();
    let file = world.path("claude-mem.db");
    let tables = (0..200).map(|n| format!("CREATE TABLE more_{n} (a_long_name, another_one);"));
    while_in_use(&file, &(tables.collect::<String>() + "PRAGMA wal_checkpoint(TRUNCATE);"), || {
        let cut = world.file("cut.db", &fs::read(&file).unwrap()[..16 * 4096]);
        let summary = import(&world, &cut).exits(1).json();
        assert_mentions(&summary["rejected"].to_string(), &["sqlite_schema", "damaged"]);
    });
}
