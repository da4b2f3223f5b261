//! The recorded events and database rows of both versions of OpenCode.

use serde_json::{Value, json};

use super::recorded::{assert_turn_is_stored, history, replay};
use super::shop;
use crate::support::stored::assert_mentions;
use crate::support::{Database, json_lines};

const HOST: &str = "opencode";
const VERSIONS: [&str; 2] = ["opencode-1", "opencode-2"];

#[test]
fn a_recorded_turn_is_stored() {
    for version in VERSIONS {
        let (world, shop) = shop();
        world.save_card(&shop, "Money", "Amounts are integer cents.", json!({"pinned": true}));
        let send = |names: &[&str]| replay(&world, &shop, HOST, version, names);
        let started = send(&["start", "prompt", "before.shell-ok"]);
        assert_mentions(started[0]["context"].as_str().unwrap(), &["integer cents"]);
        for call in ["shell-ok", "shell-exit-3", "write", "edit", "read-missing", "mcp-error"] {
            send(&[&format!("after.{call}")]);
        }
        send(&["idle", "end"]);
        assert_turn_is_stored(&world, &shop, HOST);
        assert_eq!(world.events().last().unwrap()["type"], "session-end");
    }
}

/// Adds a row to the table that it names, which is made for the first of its rows.
fn insert(database: &mut Database, mut row: Value) {
    let row = row.as_object_mut().unwrap();
    let table = row.shift_remove("table").unwrap();
    // The recording leaves out the columns that were null.
    row.entry("parent_id").or_insert(Value::Null);
    let literal = |value: &Value| match value {
        Value::Null | Value::Number(_) => value.to_string(),
        Value::String(text) => format!("'{}'", text.replace('\'', "''")),
        json => format!("'{}'", json.to_string().replace('\'', "''")),
    };
    let columns = Vec::from_iter(row.keys().map(|name| format!("[{name}]"))).join(",");
    let values = Vec::from_iter(row.values().map(literal)).join(",");
    database.run(&format!(
        "CREATE TABLE IF NOT EXISTS {table} ({columns});
         INSERT INTO {table} ({columns}) VALUES ({values})"
    ));
}

#[test]
fn a_recorded_database_gives_the_same_turn() {
    for version in VERSIONS {
        let (world, shop) = shop();
        let file = world.folder("user/.local/share/opencode").join("opencode.db");
        let mut database = Database::open(&file);
        // Version 2 stores a prompt with what a plugin has added to it.
        let recall = "<contextmanager-recall>A note.</contextmanager-recall>";
        let rows = json_lines(&history(version, &shop).replace("MARK-prompt", recall));
        rows.into_iter().for_each(|row| insert(&mut database, row));
        drop(database);
        world.ctxmgr(&["import", "--history"]).ok();
        assert_turn_is_stored(&world, &shop, HOST);
    }
}
